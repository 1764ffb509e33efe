package messages

import (
	"slices"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// Delete applies a deletion that the Gateway reported, and records its event. of
// names the message. If it is not stored, the deletion waits for it. Delete
// reports whether the deletion was news.
func (w *Writer) Delete(of *message.Row, at time.Time, payload string) (bool, error) {
	if err := w.AppendEvent(of, Deleted, at, payload); err != nil {
		return false, err
	}
	old, err := w.Get(of.ID)
	switch {
	case err != nil || old != nil && old.DeletedAt != "":
		return false, err
	case old == nil:
		w.early = new(true)
		n, err := w.tx.Exec(`INSERT OR IGNORE INTO guildpipe_early_deletions (message_id, deleted_at) VALUES (?, ?)`, of.ID, stamp.Format(at))
		return n > 0, err
	}
	row := old.Row
	row.DeletedAt = stamp.Format(at)
	return true, w.Update(old, &row, old.Origin)
}

// deletedEarly returns when a message that is not stored was deleted, or "".
// The entry stays, in case the row is later withdrawn and arrives again.
func (w *Writer) deletedEarly(id snowflake.ID) (deletedAt string, err error) {
	if w.early == nil {
		w.early = new(bool)
		_, err = w.tx.Get(`SELECT EXISTS (SELECT 1 FROM guildpipe_early_deletions)`).Scan(w.early)
	}
	if err == nil && *w.early {
		_, err = w.tx.Get(`SELECT deleted_at FROM guildpipe_early_deletions WHERE message_id = ?`, string(id)).Scan(&deletedAt)
	}
	return deletedAt, err
}

// MarkAbsent marks as missing each stored message of a channel that lies in a
// range and was not among those present when it was read. That is no deletion,
// but the message is no longer proven public.
func (w *Writer) MarkAbsent(channel snowflake.ID, r snowflake.Range, present []snowflake.ID, at time.Time) error {
	stored, err := db.Column[int64](w.tx.Get(`SELECT CAST(id AS INTEGER) FROM messages
		WHERE channel_id = ? AND CAST(id AS INTEGER) BETWEEN ? AND ?`, string(channel), max(r.Low, 1), r.High))
	if err != nil {
		return err
	}
	for _, key := range w.freshIn[channel] {
		if r.Contains(key) {
			stored = append(stored, key)
		}
	}
	seen := make([]int64, len(present))
	for i, id := range present {
		seen[i] = id.Int()
	}
	slices.Sort(seen)
	var absent []snowflake.ID
	for _, key := range stored {
		if _, found := slices.BinarySearch(seen, key); !found {
			absent = append(absent, snowflake.FromInt(key))
		}
	}
	found, err := w.Lookup(absent)
	for _, s := range found {
		w.MarkMissing(s, at)
	}
	return err
}

// MarkMissing records that a message was absent at a time, unless it has been seen since.
func (w *Writer) MarkMissing(s *Stored, at time.Time) {
	if s.DeletedAt != "" || !at.After(s.checkedAt) || !at.After(s.seenAt()) {
		return
	}
	if s.checkedAt.IsZero() && s.Seen() {
		w.sighted(s, s.seenAt(), true) // Keeps when it was last seen, as succeeded_at.
	}
	w.missed(s, at)
}

// sightedBehind is sighted for a sighting that a later absence may have overtaken. That stands.
func (w *Writer) sightedBehind(s *Stored, at time.Time, changed bool) {
	missing, since := s.Missing, s.checkedAt
	if w.sighted(s, at, changed); missing && !at.After(since) {
		w.missed(s, since)
	}
}

func (w *Writer) missed(s *Stored, at time.Time) {
	s.checkedAt, s.Missing, w.touched[s.ID] = at, true, s
	w.checks = append(w.checks, state.Check{Row: s.row(), Kind: state.Observed, At: at, Outcome: state.Missing, Failed: true})
}
