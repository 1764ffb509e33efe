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
