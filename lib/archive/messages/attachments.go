package messages

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// attachmentRow is a row of message_attachments, less the media cache's columns.
type attachmentRow struct {
	of *message.Row
	message.Attachment
	text, reason             string
	status                   message.TextStatus
	attemptedAt, succeededAt string
}

// newAttachment returns the row of an attachment that no one has tried to read.
func newAttachment(of *message.Row, a message.Attachment, origin message.Origin) *attachmentRow {
	row := &attachmentRow{of: of, Attachment: a, status: message.TextUnknown}
	if origin == message.Collected && !a.Eligible() {
		row.status, row.reason = message.TextSkipped, message.NotEligible
	}
	return row
}

// attempt applies the attachment's receipt, if attempts holds one that is new.
// Earlier text outlasts an attempt that read nothing.
func (w *Writer) attempt(row *attachmentRow, attempts []message.Extraction) {
	for _, a := range attempts {
		if a.AttachmentID != row.ID || !a.At.After(stamp.Parse(row.attemptedAt)) || a.Error == message.NotEligible {
			continue
		}
		read := a.Status == message.TextSucceeded || a.Status == message.TextEmpty
		row.status, row.reason, row.attemptedAt = a.Status, a.Error, a.At.UTC().Format(time.RFC3339Nano)
		if read {
			row.text, row.succeededAt = a.Text, row.attemptedAt
		}
		w.checks = append(w.checks, state.Check{
			Row: state.RowOf(state.Attachments, row.ID), Kind: state.AttachmentText, At: a.At, Outcome: state.Outcome(a.Status), Failed: !read,
		})
	}
}

// flushAttachments never takes a row from another message that lists the same id.
func (w *Writer) flushAttachments() error {
	rows, now := w.attachments, stamp.Format(w.now)
	w.attachments = nil
	return w.tx.Upsert(`INSERT OR FAIL INTO message_attachments (attachment_id, message_id, guild_id, channel_id, author_id, filename,
			content_type, size, url, proxy_url, text_content, updated_at, text_attempted_at, text_error, text_status, text_succeeded_at)`,
		`ON CONFLICT DO UPDATE SET (guild_id, channel_id, author_id, filename, content_type, size, url, proxy_url, text_content,
			updated_at, text_attempted_at, text_error, text_status, text_succeeded_at)
		= (excluded.guild_id, excluded.channel_id, excluded.author_id, excluded.filename, excluded.content_type, excluded.size,
			excluded.url, excluded.proxy_url, excluded.text_content, excluded.updated_at, excluded.text_attempted_at,
			excluded.text_error, excluded.text_status, excluded.text_succeeded_at)
		WHERE message_id = excluded.message_id`,
		len(rows), func(args []any, i int) []any {
			a, of := rows[i], rows[i].of
			return append(args, string(a.ID), string(of.ID), string(of.GuildID), string(of.ChannelID), db.Null(of.AuthorID), a.Filename,
				db.Null(a.ContentType), a.Size, db.Null(a.URL), db.Null(a.ProxyURL), a.text, now, db.Null(a.attemptedAt), a.reason,
				string(a.status), db.Null(a.succeededAt))
		})
}

// storedAttachments returns the rows that match the message's id, guild and channel.
func storedAttachments(tx *db.Tx, of *message.Row) ([]attachmentRow, error) {
	return db.Collect(tx.Get(`SELECT attachment_id, filename, content_type, size, url, proxy_url, text_content, text_error,
			text_status, text_attempted_at, text_succeeded_at
		FROM message_attachments WHERE message_id = ? AND guild_id = ? AND channel_id = ?`,
		string(of.ID), string(of.GuildID), string(of.ChannelID)),
		func(a *attachmentRow) []any {
			a.of = of
			return []any{
				&a.ID, &a.Filename, db.Text(&a.ContentType), &a.Size, db.Text(&a.URL), db.Text(&a.ProxyURL), &a.text, &a.reason,
				&a.status, db.Text(&a.attemptedAt), db.Text(&a.succeededAt),
			}
		})
}

// Extracted returns the stored text of a message's attachments, as text.Project takes it.
func Extracted(tx *db.Tx, of *message.Row) (map[snowflake.ID]string, error) {
	stored, err := storedAttachments(tx, of)
	texts := map[snowflake.ID]string{}
	for _, a := range stored {
		texts[a.ID] = a.text
	}
	return texts, err
}

// reconcileAttachments applies attempts to a stored message's attachments and,
// if m is a new version, makes their rows those that m lists. It reports whether
// a status or a text changed.
func (w *Writer) reconcileAttachments(old *Stored, m *message.Message, replaced bool, o *Observation) (changed bool, err error) {
	stored, err := storedAttachments(w.tx, &old.Row)
	if err != nil {
		return false, err
	}
	for _, a := range m.Attachments {
		row := newAttachment(&m.Row, a, o.Origin)
		before := *row
		i := slices.IndexFunc(stored, func(s attachmentRow) bool { return s.ID == a.ID })
		if i >= 0 {
			before = stored[i]
			stored = slices.Delete(stored, i, i+1)
			// A row from an import or a publication holds no receipt of ours.
			if old.Origin == message.Collected || before.text != "" || !replaced {
				*row = before
			}
			if row.of = &m.Row; replaced {
				row.Attachment = a
			}
		}
		w.attempt(row, o.Attempts)
		if row.text != before.text && before.text != "" {
			if err := w.retainText(&before); err != nil {
				return false, err
			}
		}
		changed = changed || row.text != before.text || row.status != before.status || row.reason != before.reason
		if replaced || row.attemptedAt != before.attemptedAt {
			w.attachments = append(w.attachments, row)
		}
	}
	for i := 0; replaced && i < len(stored); i++ {
		if err := w.retainText(&stored[i]); err != nil {
			return false, err
		}
		if err := w.tx.Do(`DELETE FROM message_attachments WHERE attachment_id = ?`, string(stored[i].ID)); err != nil {
			return false, err
		}
	}
	return changed, w.flushAttachments()
}

func (w *Writer) retainText(a *attachmentRow) error {
	return RetainText(w.tx, a.of, a.ID, a.text, a.succeededAt, w.now)
}

// RetainText keeps an attachment's text in history before it is replaced or removed.
func RetainText(tx *db.Tx, of *message.Row, attachment snowflake.ID, text, succeededAt string, now time.Time) error {
	if text == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(text))
	return tx.Do(`INSERT OR IGNORE INTO attachment_text_history (attachment_id, message_id, guild_id, channel_id, text_sha256,
		text_content, text_succeeded_at, retained_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		attachment, of.ID, of.GuildID, of.ChannelID, hex.EncodeToString(sum[:]), text, db.Null(succeededAt), stamp.Format(now))
}
