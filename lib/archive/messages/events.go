package messages

import (
	"slices"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/message"
	"guildpipe/lib/stamp"
)

// EventType is a value of message_events.event_type.
type EventType string

// The types that we write.
const (
	Created  EventType = "create"
	Updated  EventType = "update"
	Deleted  EventType = "delete"
	Snapshot EventType = "snapshot" // a version that REST showed, dated when it was obtained
)

// AppendEvent records an observation of a message, unless the same one is there.
func (w *Writer) AppendEvent(of *message.Row, kind EventType, at time.Time, payload string) error {
	var known bool
	when := stamp.Format(at)
	_, err := w.tx.Get(`SELECT EXISTS (SELECT 1 FROM message_events WHERE message_id = ? AND event_type = ? AND event_at = ? AND payload_json = ?)`,
		string(of.ID), string(kind), when, payload).Scan(&known)
	if err != nil || known {
		return err
	}
	return w.tx.Do(`INSERT INTO message_events (guild_id, channel_id, message_id, event_type, event_at, payload_json) VALUES (?, ?, ?, ?, ?, ?)`,
		string(of.GuildID), string(of.ChannelID), string(of.ID), string(kind), when, payload)
}

// keepVersion appends a snapshot of a row's JSON, unless an event of one of the
// given types already holds that version.
func (w *Writer) keepVersion(of *message.Row, at time.Time, holders ...EventType) error {
	held, err := w.anyEvent(of, holders, func(payload string) bool { return message.Same(payload, of.Raw) })
	if err != nil || held {
		return err
	}
	return w.AppendEvent(of, Snapshot, at, of.Raw)
}

// holdsEdit reports whether an event holds the whole message as of the row's edit.
func (w *Writer) holdsEdit(of *message.Row) (bool, error) {
	return w.anyEvent(of, []EventType{Snapshot, Created, Updated}, func(payload string) bool {
		m, err := message.Parse(payload)
		return err == nil && !m.Partial && m.EditedAt == of.EditedAt
	})
}

func (w *Writer) anyEvent(of *message.Row, kinds []EventType, match func(payload string) bool) (bool, error) {
	type event struct {
		kind    EventType
		payload string
	}
	events, err := db.Collect(w.tx.Get(`SELECT event_type, payload_json FROM message_events WHERE message_id = ?`, string(of.ID)),
		func(e *event) []any { return []any{&e.kind, &e.payload} })
	return slices.ContainsFunc(events, func(e event) bool { return slices.Contains(kinds, e.kind) && match(e.payload) }), err
}
