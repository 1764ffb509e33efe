package find

import (
	"slices"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/stamp"
	"guildpipe/lib/text"
)

// Versions returns a message as it stood after each edit that the archive saw,
// oldest first. The last is row itself. An earlier one is rebuilt from its
// event: its updated_at is when it was seen, and it has no attachment text,
// since the archive does not know what the files said then.
func Versions(tx *db.Tx, row *message.Row) ([]*message.Row, error) {
	type event struct{ at, payload string }
	events, err := db.Collect(tx.Get(`SELECT event_at, payload_json FROM message_events
		WHERE message_id = ? AND event_type IN ('create', 'update', 'snapshot') ORDER BY event_id`, string(row.ID)),
		func(e *event) []any { return []any{&e.at, &e.payload} })
	if err != nil {
		return nil, err
	}
	var versions []*message.Row
	for _, e := range events {
		if jsontext.Check(e.payload) != nil {
			continue
		}
		m, err := message.Parse(e.payload)
		same := func(v *message.Row) bool {
			return v.Content == m.Content && stamp.Parse(v.EditedAt).Equal(stamp.Parse(m.EditedAt))
		}
		if err != nil || m.Partial || m.ID != row.ID || same(row) || slices.ContainsFunc(versions, same) {
			continue // A late link preview or a new reaction is no edit.
		}
		old := &m.Row
		old.GuildID, old.UpdatedAt = row.GuildID, e.at
		old.SetText(text.Project(e.payload, nil))
		versions = append(versions, old)
	}
	slices.SortStableFunc(versions, func(a, b *message.Row) int { return stamp.Parse(a.EditedAt).Compare(stamp.Parse(b.EditedAt)) })
	return append(versions, row), nil
}
