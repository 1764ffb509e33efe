package vectors

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/snowflake"
)

// Rank calls fn with the messages that have a vector of the model, the nearest
// to query first, until fn returns db.ErrStop. A score is a cosine, from -1 to 1.
// It fails if the model has no vectors. It holds a score for each.
func Rank(tx *db.Tx, model Model, query Vector, fn func(id snowflake.ID, score float64) error) error {
	if found, err := model.checkSize(tx, query); err != nil {
		return err
	} else if !found {
		return noVectors(tx, model)
	}
	all, err := scoreAll(tx, model, query.unit().blob())
	if err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b scored) int {
		if a.score == b.score {
			return cmp.Compare(b.id, a.id)
		}
		return cmp.Compare(b.score, a.score)
	})
	for _, s := range all {
		if s.score == unlike {
			break
		}
		if err := fn(snowflake.FromInt(s.id), s.score); errors.Is(err, db.ErrStop) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

type scored struct {
	id    int64
	score float64
}

const (
	// Reading the vectors takes longer than comparing them, so each core reads a share.
	maxShares = 4
	minShare  = 2000 // rows; fewer are not worth a connection
)

// scoreAll reads all shares but the first through connections of their own,
// which may see a later state of the archive than tx does.
func scoreAll(tx *db.Tx, model Model, unit []byte) ([]scored, error) {
	var low, high int64
	if _, err := tx.Get(`SELECT (SELECT min(rowid) FROM message_embeddings), (SELECT max(rowid) FROM message_embeddings)`).Scan(&low, &high); err != nil {
		return nil, err
	}
	shares := make([][]scored, max(min((high-low)/minShare, maxShares, int64(runtime.GOMAXPROCS(0))), 1))
	size := (high-low)/int64(len(shares)) + 1
	read := func(tx *db.Tx, i int) (err error) {
		// Each page is read once, and is read faster into memory that the processor has cached.
		var cacheSize int
		if _, err := tx.Get(`PRAGMA cache_size`).Scan(&cacheSize); err != nil {
			return err
		}
		if err := tx.Script(`PRAGMA cache_size = 10`); err != nil {
			return err
		}
		first := low + int64(i)*size
		shares[i], err = db.Collect(tx.Get(`SELECT CAST(message_id AS INTEGER), guildpipe_cosine(embedding_blob, ?3)
			FROM message_embeddings NOT INDEXED WHERE rowid >= ?4 AND rowid < ?5 AND `+isModel, model.Provider, model.Name, unit, first, first+size),
			func(s *scored) []any { return []any{&s.id, &s.score} })
		return cmp.Or(err, tx.Script(fmt.Sprint(`PRAGMA cache_size = `, cacheSize)))
	}
	var others errgroup.Group
	for i := 1; i < len(shares); i++ {
		others.Go(func() error { return tx.ReadBeside(func(tx *db.Tx) error { return read(tx, i) }) })
	}
	err := cmp.Or(read(tx, 0), others.Wait())
	return slices.Concat(shares...), err
}

func noVectors(tx *db.Tx, model Model) error {
	others, err := db.Column[string](tx.Get(`SELECT DISTINCT '--provider ' || provider || ' --model ' || model
		FROM message_embeddings WHERE input_version = ? ORDER BY 1`, inputVersion))
	if err != nil {
		return err
	}
	advice := "make them with `repair embeddings`"
	if len(others) > 0 {
		advice += ", or use those that it has: " + strings.Join(others, "; ")
	}
	return fmt.Errorf("the archive has no vectors of %s; %s", model, advice)
}
