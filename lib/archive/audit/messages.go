package audit

import (
	"database/sql"
	"hash/maphash"
	"slices"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/text"
)

// checkMessages makes three checks in one reading of the table. A result is nil if its check is not wanted.
func checkMessages(tx *db.Tx, columns, parts, index *Result) error {
	terms := indexCheck{Result: index, seed: maphash.MakeSeed(), hashed: map[int64]bool{}}
	var row message.Row
	var size []byte
	fields := append(messages.Fields(&row), &size)
	err := tx.Get(`SELECT ` + messages.Columns + `,
		(SELECT sz FROM guildpipe_search_docsize WHERE id = CAST(messages.id AS INTEGER)) FROM messages`).Each(func(rows *sql.Rows) error {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if index != nil {
			if err := terms.row(tx, &row, size); err != nil {
				return err
			}
		}
		if !projected(&row) {
			return nil
		}
		wrong := wrongColumn(&row)
		if wrong != "" && columns != nil {
			columns.faultf("message %s: %s", row.ID, wrong)
		}
		if wrong == "" && parts != nil && !textFollows(&row) {
			parts.faultf("message %s has text that its JSON does not give", row.ID)
		}
		return nil
	})
	if err == nil && index != nil {
		err = terms.finish(tx)
	}
	return err
}

// projected reports whether a row claims to follow from its JSON. Older rows
// are for repair text to judge, and a published tombstone has nothing in it.
func projected(row *message.Row) bool {
	blank := row.DeletedAt != "" && row.Content == "" && row.Normalized == ""
	return row.TextVersion == text.Version && row.ID.Valid() && !blank
}

// wrongColumn says how a row departs from its JSON, or returns "".
func wrongColumn(row *message.Row) string {
	if jsontext.Check(row.Raw) != nil {
		return "raw_json is not valid JSON"
	}
	m, err := message.Parse(row.Raw)
	switch column := row.Departure(&m.Row); {
	case err != nil:
		return "raw_json is not a message"
	case column == "id", column == "channel_id":
		return "raw_json is another message's"
	case row.GuildID == "", row.InOtherGuild(&m.Row):
		return "guild_id is not the message's guild"
	case column == "content":
		return "content is not what raw_json says"
	case m.AuthorID != row.AuthorID:
		return "author_id is not what raw_json says"
	}
	return ""
}

func textFollows(row *message.Row) bool {
	stored, err := text.ParseParts(row.Parts)
	fresh := text.AppendParts(nil, jsontext.Value{Raw: row.Raw}, text.Extracted(stored))
	return err == nil && slices.Equal(stored, fresh) && text.Join(fresh).Normalized == row.Normalized
}
