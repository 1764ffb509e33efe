// Package ledger keeps the failure ledger: one row for each piece of work that
// has failed, pending until it is settled for a stated reason.
//
// Each failure of the same work is a new generation, named by its time.
package ledger

import (
	"database/sql"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// retention is how long a settled row is kept.
const retention = 90 * 24 * time.Hour

// Entry is a row of the ledger.
type Entry struct {
	ID int64
	failure.Failure
	FirstSeen, LastSeen time.Time
	Retries             int
}

const (
	selectEntries = `SELECT failure_id, operation, source, guild_id, channel_id, message_id, related_kind, related_id,
		error_class, error_message, first_seen_at, last_seen_at, retry_count FROM failure_ledger WHERE `
	isWork = `operation = ? AND source = ? AND guild_id = ? AND channel_id = ? AND message_id = ? AND related_kind = ? AND related_id = ?`
)

func identity(w failure.Work) []any {
	return []any{w.Operation, w.Source, w.GuildID, w.ChannelID, w.MessageID, w.RelatedKind, w.RelatedID}
}

func entries(tx *db.Tx, where string, args ...any) ([]Entry, error) {
	var list []Entry
	err := tx.Get(selectEntries+where, args...).Each(func(rows *sql.Rows) error {
		var e Entry
		var first, last string
		w := &e.Work
		err := rows.Scan(&e.ID, &w.Operation, &w.Source, &w.GuildID, &w.ChannelID, &w.MessageID, &w.RelatedKind, &w.RelatedID,
			&e.Class, &e.Message, &first, &last, &e.Retries)
		e.FirstSeen, e.LastSeen = stamp.Parse(first), stamp.Parse(last)
		list = append(list, e)
		return err
	})
	return list, err
}

// Pending returns up to limit pending entries with ids above afterID, in order.
// A negative limit means all.
func Pending(tx *db.Tx, afterID int64, limit int) ([]Entry, error) {
	return entries(tx, `resolved_at IS NULL AND failure_id > ? ORDER BY failure_id LIMIT ?`, afterID, limit)
}

// PendingIn returns the pending entries of one channel.
func PendingIn(tx *db.Tx, channel snowflake.ID) ([]Entry, error) {
	return entries(tx, `resolved_at IS NULL AND channel_id = ?`, string(channel))
}

// Record notes a failure that happened at a time, and reopens its row if it was
// settled. One that is no newer than the row's last changes nothing.
func Record(tx *db.Tx, f *failure.Failure, at time.Time) error {
	known, err := entries(tx, isWork, identity(f.Work)...)
	if err != nil || len(known) > 0 && !at.After(known[0].LastSeen) {
		return err
	}
	return tx.Do(`INSERT INTO failure_ledger (operation, source, guild_id, channel_id, message_id, related_kind, related_id,
			error_class, error_message, first_seen_at, last_seen_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?10)
		ON CONFLICT DO UPDATE SET error_class = ?8, error_message = ?9, last_seen_at = ?10,
			retry_count = retry_count + 1, resolved_at = NULL, resolution_reason = ''`,
		append(identity(f.Work), f.Class, failure.Redact(f.Message), stamp.Format(at))...)
}

// Resolve settles the work's pending failure, unless it has failed again since generation.
func Resolve(tx *db.Tx, work failure.Work, generation time.Time, reason failure.Reason, now time.Time) error {
	pending, err := entries(tx, `resolved_at IS NULL AND `+isWork, identity(work)...)
	if err != nil || len(pending) == 0 || pending[0].LastSeen.After(generation) {
		return err
	}
	return tx.Do(`UPDATE failure_ledger SET resolved_at = ?, resolution_reason = ? WHERE failure_id = ?`,
		stamp.Format(now), reason, pending[0].ID)
}

// ResolveIn is Resolve for each piece of a channel's pending work that match accepts.
func ResolveIn(tx *db.Tx, channel snowflake.ID, match func(failure.Work) bool, generation time.Time, reason failure.Reason, now time.Time) error {
	pending, err := PendingIn(tx, channel)
	for _, e := range pending {
		if err == nil && match(e.Work) {
			err = Resolve(tx, e.Work, generation, reason, now)
		}
	}
	return err
}

// Prune drops rows that were settled long ago.
func Prune(tx *db.Tx, now time.Time) error {
	return tx.Do(`DELETE FROM failure_ledger WHERE resolved_at < ?`, stamp.Format(now.Add(-retention)))
}

// PendingOf returns the pending entries of one operation.
func PendingOf(tx *db.Tx, operation failure.Operation) ([]Entry, error) {
	return entries(tx, `resolved_at IS NULL AND operation = ?`, string(operation))
}

// Page returns up to limit pending entries of one source: those with ids above
// afterID, and then, wrapping around, those from the start.
func Page(tx *db.Tx, source failure.Source, afterID int64, limit int) ([]Entry, error) {
	return entries(tx, `resolved_at IS NULL AND source = ? ORDER BY failure_id <= ?, failure_id LIMIT ?`, source, afterID, limit)
}
