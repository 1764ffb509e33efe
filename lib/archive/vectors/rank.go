package vectors

import (
	"container/heap"
	"errors"
	"fmt"
	"strings"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/snowflake"
)

// Query gives the vector to compare with. It may have to wait for it, and is called more than once.
type Query func() (Vector, error)

// Rank calls fn with the messages that have a vector of the model, the nearest
// to query first, until fn returns db.ErrStop. A score is a cosine, from -1 to 1.
// It fails if the model has no vectors. It holds a score for each.
func Rank(tx *db.Tx, model Model, query Query, fn func(id snowflake.ID, score float64) error) error {
	all, err := scoreAll(tx, model, query)
	if err != nil {
		return err
	}
	// Few are asked for, so a heap spares most of a sort.
	for heap.Init(&all); len(all) > 0 && all[0].score != unlike; heap.Pop(&all) {
		if err := fn(snowflake.FromInt(all[0].id), all[0].score); errors.Is(err, db.ErrStop) {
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

// ranking is a heap with the best score on top, and of equal ones the newest.
type ranking []scored

func (r *ranking) Len() int      { return len(*r) }
func (r *ranking) Swap(i, j int) { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *ranking) Push(any)      { panic("a ranking only shrinks") }

func (r *ranking) Less(i, j int) bool {
	a, b := (*r)[i], (*r)[j]
	return a.score > b.score || a.score == b.score && a.id > b.id
}

func (r *ranking) Pop() any {
	*r = (*r)[:len(*r)-1]
	return nil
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
