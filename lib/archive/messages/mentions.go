package messages

import (
	"slices"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/message"
)

type mentionRow struct {
	of *message.Row
	message.Mention
}

func (w *Writer) flushMentions() error {
	rows := w.mentions
	w.mentions = nil
	return w.tx.Insert(`INSERT OR FAIL INTO mention_events (message_id, guild_id, channel_id, author_id, target_type, target_id, target_name, event_at)`,
		len(rows), func(args []any, i int) []any {
			m, of := rows[i].Mention, rows[i].of
			return append(args, string(of.ID), string(of.GuildID), string(of.ChannelID), db.Null(of.AuthorID),
				string(m.Target), string(m.ID), m.Name, of.CreatedAt)
		})
}

// reconcileMentions makes a stored message's mentions those of m. Rows that
// still hold keep their event ids.
func (w *Writer) reconcileMentions(old *message.Row, m *message.Message) error {
	if old.GuildID != m.GuildID || old.ChannelID != m.ChannelID || old.AuthorID != m.AuthorID || old.CreatedAt != m.CreatedAt {
		if err := w.tx.Do(`UPDATE mention_events SET (guild_id, channel_id, author_id, event_at) = (?, ?, ?, ?) WHERE message_id = ?`,
			m.GuildID, m.ChannelID, db.Null(m.AuthorID), m.CreatedAt, m.ID); err != nil {
			return err
		}
	}
	type storedMention struct {
		id int64
		message.Mention
	}
	stored, err := db.Collect(w.tx.Get(`SELECT event_id, target_type, target_id, target_name FROM mention_events
		WHERE message_id = ? ORDER BY event_id`, string(m.ID)),
		func(s *storedMention) []any { return []any{&s.id, &s.Target, &s.ID, &s.Name} })
	wanted := slices.Clone(m.Mentions)
	for _, s := range stored {
		i := slices.IndexFunc(wanted, func(o message.Mention) bool { return o.Target == s.Target && o.ID == s.ID })
		switch {
		case err != nil:
			return err
		case i < 0:
			err = w.tx.Do(`DELETE FROM mention_events WHERE event_id = ?`, s.id)
			continue
		case wanted[i].Name != s.Name:
			err = w.tx.Do(`UPDATE mention_events SET target_name = ? WHERE event_id = ?`, wanted[i].Name, s.id)
		}
		wanted = slices.Delete(wanted, i, i+1)
	}
	if err != nil {
		return err
	}
	for _, mention := range wanted {
		w.mentions = append(w.mentions, mentionRow{&m.Row, mention})
	}
	return w.flushMentions()
}
