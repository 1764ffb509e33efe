package vectors

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"guildpipe/lib/archive/db"
)

const (
	// Reading the vectors takes longer than comparing them, so several cores read.
	maxReaders    = 4
	rowsPerReader = 2000 // fewer are not worth a connection
	// The readers take stretches of the table in turn, and so finish together.
	stretches = 64
)

// scan is one comparison of all of a model's vectors.
type scan struct {
	model     Model
	query     Query
	low, high int64 // rowids
	taken     atomic.Int64
}

// scoreAll reads through connections of its own beside tx, which may see a later
// state of the archive than tx does.
func scoreAll(tx *db.Tx, model Model, query Query) (ranking, error) {
	s := &scan{model: model, query: query}
	if _, err := tx.Get(`SELECT coalesce((SELECT min(rowid) FROM message_embeddings), 0),
		coalesce((SELECT max(rowid) FROM message_embeddings), 0)`).Scan(&s.low, &s.high); err != nil {
		return nil, err
	}
	shares := make([]ranking, max(min((s.high-s.low)/rowsPerReader, maxReaders, int64(runtime.GOMAXPROCS(0))), 1))
	var others errgroup.Group
	for i := 1; i < len(shares); i++ {
		others.Go(func() error { return tx.ReadBeside(func(tx *db.Tx) error { return s.read(tx, &shares[i]) }) })
	}
	err := cmp.Or(s.read(tx, &shares[0]), others.Wait())
	return slices.Concat(shares...), err
}

func (s *scan) read(tx *db.Tx, share *ranking) error {
	var cacheSize int
	if _, err := tx.Get(`PRAGMA cache_size`).Scan(&cacheSize); err != nil {
		return err
	}
	unit, err := s.unit(tx)
	if err != nil {
		return err
	}
	// Each page is read once, and is read faster into memory that the processor has cached.
	err = tx.Script(`PRAGMA cache_size = 10`)
	*share = make(ranking, 0, min(s.high-s.low+1, 1<<14))
	size := (s.high-s.low)/stretches + 1
	for n := s.taken.Add(1); n <= stretches && err == nil; n = s.taken.Add(1) {
		err = tx.Get(`SELECT message_id, embedding_blob FROM message_embeddings NOT INDEXED WHERE rowid >= ?3 AND rowid < ?4 AND `+isModel,
			s.model.Provider, s.model.Name, s.low+(n-1)*size, s.low+n*size).
			EachBlob(func(id int64, blob []byte) { *share = append(*share, scored{id, cosine(blob, unit)}) })
	}
	return cmp.Or(err, tx.Script(fmt.Sprint(`PRAGMA cache_size = `, cacheSize)))
}

// unit returns the query at length 1, if the archive has vectors to compare it with.
func (s *scan) unit(tx *db.Tx) (Vector, error) {
	query, err := s.query()
	if err != nil {
		return nil, err
	}
	found, err := s.model.checkSize(tx, query)
	if err == nil && !found {
		err = noVectors(tx, s.model)
	}
	return query.unit(), err
}
