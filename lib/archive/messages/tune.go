package messages

import (
	"context"

	"guildpipe/lib/archive/db"
)

// Tune sets a connection up for a Writer alone. Its statements are small, so
// their journals need not go to disk, and its commits are large, so each is checkpointed.
func Tune(ctx context.Context, d *db.DB) error {
	return d.Pragma(ctx, `PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 1000`)
}

// SparingIndex runs write, which replaces the search terms of many messages, while
// the index is slower to merge its segments. A pass would otherwise rewrite each
// several times; later commits do it once, a little at a time.
func SparingIndex(tx *db.Tx, write func() error) error {
	set := func(segments, deadPercent int) error {
		return tx.Do(`INSERT INTO guildpipe_search (guildpipe_search, rank) VALUES ('automerge', ?), ('deletemerge', ?)`, segments, deadPercent)
	}
	segments, deadPercent := 0, 10 // FTS5's default
	if _, err := tx.Get(`SELECT v FROM guildpipe_search_config WHERE k = 'automerge'`).Scan(&segments); err != nil {
		return err
	}
	if err := set(2*segments, 0); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	return set(segments, deadPercent)
}
