package feed

import (
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/stamp"
)

// snapshotImport is the reason for a generation that began with a bulk write.
const snapshotImport reason = "snapshot_import"

// BulkRows is how many messages an archive's first filling logs one by one.
// Past that, a reader does better to copy the tables than to follow the log,
// which would add 3% to the archive and a tenth to the time.
const BulkRows = 10000

// Bulk runs write without logging the messages, attachments and mentions that it
// adds. Their tables begin a new generation, so every reader starts over.
func Bulk(tx *db.Tx, now time.Time, write func() error) error {
	for _, table := range []Table{Messages, Attachments, Mentions} {
		if err := tx.Script("DROP TRIGGER IF EXISTS change_feed_" + string(table) + "_ai"); err != nil {
			return err
		}
	}
	if err := write(); err != nil {
		return err
	}
	if err := Install(tx, now); err != nil {
		return err
	}
	return tx.Do(`UPDATE change_feed_tables SET reason = ? WHERE reason = ? AND updated_at = ?`, snapshotImport, triggersRestored, stamp.Format(now))
}
