package messages

import (
	"guildpipe/lib/message"
	"guildpipe/lib/stamp"
)

// Replace is Update for a row that another archive dated: updated_at is stored
// as given, even if it has not moved. If the old text is being withdrawn, its
// vectors go without a trace, since history would keep that text.
func (w *Writer) Replace(old *Stored, row *message.Row, origin message.Origin, withdrawn bool) error {
	if withdrawn && (old.Normalized != row.Normalized || row.DeletedAt != "") {
		if err := w.tx.Do(`DELETE FROM message_embeddings WHERE message_id = ?`, string(old.ID)); err != nil {
			return err
		}
	}
	if err := w.Update(old, row, origin); err != nil || old.UpdatedAt == row.UpdatedAt || stamp.Parse(row.UpdatedAt).IsZero() {
		return err
	}
	old.UpdatedAt = row.UpdatedAt
	return w.tx.Do(`UPDATE messages SET updated_at = ? WHERE id = ?`, row.UpdatedAt, string(old.ID))
}
