package messages

import (
	"strconv"

	"guildpipe/lib/archive/state"
	"guildpipe/lib/jsontext"
)

// Remove withdraws a message with its search terms, vectors, job, checks and
// origin. It writes no history, and leaves attachments, mentions and events to
// the caller.
func (w *Writer) Remove(old *Stored) error {
	if old.pending || len(w.checks)+len(w.firstSeen) > 0 { // Or they would be written after it.
		if err := w.FlushRows(); err != nil {
			return err
		}
	}
	w.touched[old.ID], w.removed = nil, append(w.removed, old.ID)
	if old.DeletedAt == "" {
		w.index = append(w.index, keyed[string]{key: Key(old.ID)})
	}
	return nil
}

// flushRemoved takes them all in one statement for each table, since a statement
// that fires triggers journals every page that it touches.
func (w *Writer) flushRemoved() error {
	if len(w.removed) == 0 {
		return nil
	}
	keys, rows := make([]string, len(w.removed)), make([]string, len(w.removed))
	for i, id := range w.removed {
		keys[i], rows[i] = strconv.FormatInt(Key(id), 10), state.RowOf(state.Messages, id).Key
	}
	ids := jsontext.Strings(w.removed)
	w.removed = nil
	for _, from := range [...]struct{ where, list string }{
		{`messages WHERE id`, ids},
		{`message_embeddings WHERE message_id`, ids},
		{`embedding_jobs WHERE message_id`, ids},
		{`guildpipe_message_origins WHERE id`, jsontext.Array(keys)},
		{`guildpipe_first_sightings WHERE id`, jsontext.Array(keys)},
		{`entity_checks WHERE table_name = 'messages' AND row_key`, jsontext.Strings(rows)},
	} {
		if err := w.tx.Do(`DELETE FROM `+from.where+` IN (SELECT value FROM json_each(?))`, from.list); err != nil {
			return err
		}
	}
	return nil
}
