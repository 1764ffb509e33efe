package find

import (
	"cmp"
	"errors"
	"slices"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/snowflake"
)

// RankWindow is how many of the newest matches Rank compares. Each score costs
// a look-up, so a word in half of a large archive would take many seconds.
const RankWindow = 20000

// Scored is a message and how well it matches. Higher is better.
type Scored struct {
	ID    snowflake.ID
	Score float64
}

// Rank returns the live messages that best match f's words by BM25, best first,
// and whether older matches may lie beyond RankWindow. A limit of 0 means all
// of the window, and a higher one widens it.
func Rank(tx *db.Tx, f *Filter, limit int) (best []Scored, cut bool, err error) {
	m, err := newMatch(tx, f)
	if err != nil {
		return nil, false, err
	}
	window := max(RankWindow, limit)
	all, err := db.Collect(tx.Get(`SELECT `+m.id+`, -bm25(guildpipe_search) FROM guildpipe_search s WHERE `+m.where+`
		ORDER BY s.rowid DESC LIMIT ?7`, append(m.args, window+1)...), func(s *Scored) []any { return []any{&s.ID, &s.Score} })
	if cut = len(all) > window; cut {
		all = all[:window]
	}
	slices.SortStableFunc(all, func(a, b Scored) int { return cmp.Compare(b.Score, a.Score) })
	if limit > 0 && len(all) > limit {
		all = all[:limit]
	}
	return all, cut, err
}

// Nearest returns the messages that pass f and whose vectors are nearest to one,
// nearest first. A score is a cosine. A limit of 0 means all.
func Nearest(tx *db.Tx, f *Filter, model vectors.Model, query vectors.Query, limit int) (best []Scored, err error) {
	err = vectors.Rank(tx, model, query, func(id snowflake.ID, score float64) error {
		if !f.IDs.Contains(id.Int()) {
			return nil
		}
		switch row, err := Message(tx, id); {
		case errors.Is(err, ErrNoMessage):
		case err != nil:
			return err
		case f.Admits(row):
			if best = append(best, Scored{id, score}); len(best) == limit {
				return db.ErrStop
			}
		}
		return nil
	})
	return best, err
}
