package messages

import (
	"guildpipe/lib/message"
	"guildpipe/lib/stamp"
)

// retireVectors moves a message's vectors into history, with the text that they
// were made from, when that text changes or the message is deleted. Raising the
// job's revision keeps a lease in flight from publishing the old text's vector.
func (w *Writer) retireVectors(old, next *message.Row) error {
	if old.Normalized == next.Normalized && (next.DeletedAt == "" || old.DeletedAt != "") {
		return nil
	}
	if w.embedded == nil {
		w.embedded = new(bool)
		if _, err := w.tx.Get(`SELECT EXISTS (SELECT 1 FROM message_embeddings) OR EXISTS (SELECT 1 FROM embedding_jobs)`).Scan(w.embedded); err != nil {
			return err
		}
	}
	if !*w.embedded {
		return nil
	}
	id, now := string(old.ID), stamp.Format(w.now)
	var vectors, job bool
	if _, err := w.tx.Get(`SELECT EXISTS (SELECT 1 FROM message_embeddings WHERE message_id = ?1),
		EXISTS (SELECT 1 FROM embedding_jobs WHERE message_id = ?1)`, id).Scan(&vectors, &job); err != nil {
		return err
	}
	if vectors {
		if err := w.tx.Do(`INSERT OR IGNORE INTO message_embedding_history (message_id, provider, model, input_version,
				guild_id, channel_id, dimensions, embedding_blob, embedded_at, normalized_content, retained_at)
			SELECT message_id, provider, model, input_version, ?, ?, dimensions, embedding_blob, embedded_at, ?, ?
			FROM message_embeddings WHERE message_id = ?`, old.GuildID, old.ChannelID, old.Normalized, now, id); err != nil {
			return err
		}
		if err := w.tx.Do(`DELETE FROM message_embeddings WHERE message_id = ?`, id); err != nil {
			return err
		}
	}
	switch {
	case !job:
		return nil
	case next.DeletedAt != "":
		return w.tx.Do(`DELETE FROM embedding_jobs WHERE message_id = ?`, id)
	}
	return w.tx.Do(`UPDATE embedding_jobs SET state = 'pending', revision = revision + 1, attempts = 0, last_error = '',
		locked_at = NULL, lease_token = '', lease_until = '', available_at = '', enqueued_at = ?1, updated_at = ?1
		WHERE message_id = ?2`, now, id)
}
