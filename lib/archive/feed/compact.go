package feed

import (
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/stamp"
)

// expiredThrough returns the number of the last entry that is past the
// retention, or 0. An entry dated far ahead, by a clock that was wrong, counts
// as past it too; otherwise it would hold back all that follow.
func expiredThrough(tx *db.Tx, now time.Time, limit int) (seq int64, err error) {
	_, err = tx.Get(`SELECT coalesce(max(seq), 0) FROM (SELECT seq FROM change_log ORDER BY seq LIMIT ?2) WHERE seq < coalesce(
		(SELECT seq FROM (SELECT seq, recorded_at_ms FROM change_log ORDER BY seq LIMIT ?2)
			WHERE abs(recorded_at_ms - ?1) <= (SELECT retention_seconds * 1000 FROM change_feed_meta) LIMIT 1), seq + 1)`,
		now.UnixMilli(), limit).Scan(&seq)
	return seq, err
}

// Overdue reports whether Compact has anything to do.
func Overdue(tx *db.Tx, now time.Time) (bool, error) {
	seq, err := expiredThrough(tx, now, 1)
	return seq > 0, err
}

// Compact removes the entries that are older than the retention. A reader that
// had seen them all can go on; one that had not must start over.
func Compact(tx *db.Tx, now time.Time) error {
	const step = 10000
	for {
		if due, err := Overdue(tx, now); err != nil || !due {
			return err
		}
		through, err := expiredThrough(tx, now, step)
		if err != nil {
			return err
		}
		if err := tx.Do(`UPDATE change_feed_meta SET compacted_through = ?1, compacted_at = ?2,
			compacted_entry = (SELECT `+entryJSON+` FROM change_log WHERE seq = ?1)`, through, stamp.Format(now)); err != nil {
			return err
		}
		if err := tx.Do(`DELETE FROM change_log WHERE seq <= ?`, through); err != nil {
			return err
		}
	}
}
