package messages

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
	"guildpipe/lib/text"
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
// if m is a new version, makes their rows those that m lists. It returns their
// text, as text.Project takes it, and whether a row's status or text changed.
func (w *Writer) reconcileAttachments(old *Stored, m *message.Message, replaced bool, o *Observation) (
	texts map[snowflake.ID]string, changed bool, err error,
) {
	stored, err := storedAttachments(w.tx, &old.Row)
	if err == nil {
		texts, err = w.sharedTexts(old, m, stored, o)
	}
	if err != nil {
		return nil, false, err
	}
	for _, a := range m.Attachments {
		if _, settled := texts[a.ID]; settled {
			continue
		}
		row := newAttachment(&m.Row, a, o.Origin)
		before := *row
		if i := slices.IndexFunc(stored, func(s attachmentRow) bool { return s.ID == a.ID }); i >= 0 {
			before = stored[i]
			stored = slices.Delete(stored, i, i+1)
			row.inherit(&before, old.Origin, replaced)
		}
		if replaced {
			row.text = cmp.Or(row.text, o.Carried[a.ID])
		}
		w.attempt(row, o.Attempts)
		if texts[a.ID] = row.text; row.text != before.text {
			if err := w.retainText(&before); err != nil {
				return nil, false, err
			}
		}
		changed = changed || row.text != before.text || row.status != before.status || row.reason != before.reason
		if replaced || row.attemptedAt != before.attemptedAt {
			w.attachments = append(w.attachments, row)
		}
	}
	if replaced {
		err = w.dropAttachments(stored)
	}
	return texts, changed, cmp.Or(err, w.flushAttachments())
}

// inherit gives a fresh row what the stored one knows. One from an import or a
// publication holds no receipt of ours.
func (a *attachmentRow) inherit(stored *attachmentRow, origin message.Origin, replaced bool) {
	of, listed := a.of, a.Attachment
	if origin == message.Collected || stored.text != "" || !replaced {
		*a = *stored
	}
	if a.of = of; replaced {
		a.Attachment = listed
	}
}

// sharedTexts returns the text of those of m's attachments whose row belongs to
// another message that lists the same id. m's own parts are all that keeps it,
// and since a file's bytes do not change, the first text stands.
func (w *Writer) sharedTexts(old *Stored, m *message.Message, own []attachmentRow, o *Observation) (map[snowflake.ID]string, error) {
	texts := map[snowflake.ID]string{}
	if err := w.flushAttachments(); err != nil {
		return nil, err
	}
	for _, a := range m.Attachments {
		if slices.ContainsFunc(own, func(s attachmentRow) bool { return s.ID == a.ID }) {
			continue
		}
		shared, err := w.tx.Get(`SELECT 1 FROM message_attachments WHERE attachment_id = ? AND message_id != ?`, string(a.ID), string(m.ID)).Scan(new(int))
		if err != nil {
			return nil, err
		}
		if shared {
			parts, _ := text.ParseParts(old.Parts) // Parts that cannot be read hold no text.
			texts[a.ID] = cmp.Or(text.Extracted(parts)[a.ID], message.Texts(o.Attempts)[a.ID])
		}
	}
	return texts, nil
}

func (w *Writer) dropAttachments(rows []attachmentRow) error {
	for i := range rows {
		if err := w.retainText(&rows[i]); err != nil {
			return err
		}
		if err := w.tx.Do(`DELETE FROM message_attachments WHERE attachment_id = ?`, string(rows[i].ID)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) retainText(a *attachmentRow) error {
	return RetainText(w.tx, a.of, a.ID, a.text, a.succeededAt, w.now)
}

// RetainText keeps an attachment's text in history before it is replaced or removed.
func RetainText(tx *db.Tx, of *message.Row, attachment snowflake.ID, content, succeededAt string, now time.Time) error {
	if content == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(content))
	return tx.Do(`INSERT OR IGNORE INTO attachment_text_history (attachment_id, message_id, guild_id, channel_id, text_sha256,
		text_content, text_succeeded_at, retained_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		attachment, of.ID, of.GuildID, of.ChannelID, hex.EncodeToString(sum[:]), content, db.Null(succeededAt), stamp.Format(now))
}
