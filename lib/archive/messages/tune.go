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

// FlushSparingly is Flush for a pass over many messages: the index is slower to merge
// its segments meanwhile. The pass would otherwise rewrite each several times; later
// commits do it once, a little at a time.
func (w *Writer) FlushSparingly() error {
	if len(w.index) == 0 {
		return w.Flush()
	}
	set := func(segments, deadPercent int) error {
		return w.tx.Do(`INSERT INTO guildpipe_search (guildpipe_search, rank) VALUES ('automerge', ?), ('deletemerge', ?)`, segments, deadPercent)
	}
	const deadPercent = 10 // FTS5's default
	var segments int
	if _, err := w.tx.Get(`SELECT v FROM guildpipe_search_config WHERE k = 'automerge'`).Scan(&segments); err != nil {
		return err
	}
	if err := set(2*segments, 0); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return set(segments, deadPercent)
}
