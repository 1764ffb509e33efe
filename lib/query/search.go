package query

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/find"
	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/display"
	"guildpipe/lib/search"
)

// A Search is a request for the messages that match some words.
type Search struct {
	Selection
	Words   search.Query
	Limit   int // 0 for all
	Context int // how many messages to show on either side of a hit
	// Ranker puts the hits in order. Without one the newest come first.
	Ranker Ranker
}

// A Ranker returns up to limit of the messages that pass a filter, best first.
type Ranker func(tx *db.Tx, f *find.Filter, limit int) ([]find.Scored, error)

// ByRelevance is the Ranker that prefers rare words, repeated words and short messages.
func (r *Reader) ByRelevance(tx *db.Tx, f *find.Filter, limit int) ([]find.Scored, error) {
	best, cut, err := find.Rank(tx, f, limit)
	if cut {
		r.Notef("only the newest %s matches were ranked; add a word, a filter or --until to reach older ones",
			display.Count(max(find.RankWindow, limit)))
	}
	return best, err
}

// ByMeaning returns the Ranker that prefers the messages whose vectors are nearest to one.
func ByMeaning(model vectors.Model, query vectors.Query) Ranker {
	return func(tx *db.Tx, f *find.Filter, limit int) ([]find.Scored, error) {
		return find.Nearest(tx, f, model, query, limit)
	}
}

// Search writes the hits.
func (r *Reader) Search(ctx context.Context, s Search) error {
	return r.DB.Read(ctx, func(tx *db.Tx) error {
		f, err := s.filter(tx)
		if err != nil {
			return err
		}
		f.Words = s.Words
		w := r.newHitWriter(find.NewNames(tx), s.Words)
		count := 0
		err = s.each(tx, f, func(h hit) (err error) {
			if s.Context > 0 {
				if err := h.addContext(tx, s.Context, s.Deleted != find.HideDeleted); err != nil {
					return err
				}
			}
			count++
			return w.write(h)
		})
		if err = cmp.Or(err, w.close()); err != nil {
			return err
		}
		switch count {
		case 0:
			r.hintf("no message matches")
		case s.Limit:
			r.hintf("stopped at %s; --limit shows more", display.Plural(count, "hit"))
		}
		return nil
	})
}

func (s *Search) each(tx *db.Tx, f *find.Filter, fn func(hit) error) error {
	if s.Ranker == nil {
		count := 0
		for row, err := range find.Messages(tx, f, find.NewestFirst) {
			if err == nil {
				err = fn(hit{row: row})
			}
			if count++; err != nil || count == s.Limit {
				return err
			}
		}
		return nil
	}
	best, err := s.Ranker(tx, f, s.Limit)
	if err != nil {
		return err
	}
	for _, scored := range best {
		row, err := find.Message(tx, scored.ID)
		if errors.Is(err, find.ErrNoMessage) || err == nil && row.DeletedAt != "" {
			continue // Another program changed the row, and verify reports it.
		}
		if err == nil {
			err = fn(hit{row: row, score: display.Float(scored.Score)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *hit) addContext(tx *db.Tx, n int, withDeleted bool) (err error) {
	if h.before, err = find.Beside(tx, h.row, find.NewestFirst, n, withDeleted); err != nil {
		return err
	}
	slices.Reverse(h.before)
	h.after, err = find.Beside(tx, h.row, find.OldestFirst, n, withDeleted)
	return err
}
