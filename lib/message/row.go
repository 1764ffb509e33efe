package message

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/snowflake"
)

// NoParts is text_parts_json for a message that has none, or is not projected.
const NoParts = "[]"

// Row is a row of the messages table. In the columns that may be NULL, the
// empty string stands for NULL. Times are text, as stored: see package stamp.
type Row struct {
	ID, GuildID, ChannelID, AuthorID snowflake.ID
	Type                             int64
	CreatedAt, EditedAt, DeletedAt   string
	Content, Normalized              string
	ReplyTo                          snowflake.ID
	Pinned, HasAttachments           bool
	Raw                              string
	UpdatedAt                        string
	Parts                            string
	TextVersion                      int64
}

// AppendJSON appends the row as a publication encodes it, with no line break.
func (r *Row) AppendJSON(dst []byte) []byte {
	text := func(key, value string) { dst = jsontext.AppendString(append(dst, key...), value) }
	number := func(key string, value int64) { dst = strconv.AppendInt(append(dst, key...), value, 10) }
	optional := func(key, value string) {
		if value == "" {
			dst = append(append(dst, key...), "null"...)
		} else {
			text(key, value)
		}
	}
	flag := func(key string, set bool) {
		if set {
			number(key, 1)
		} else {
			number(key, 0)
		}
	}
	optional(`{"author_id":`, string(r.AuthorID))
	text(`,"channel_id":`, string(r.ChannelID))
	text(`,"content":`, r.Content)
	text(`,"created_at":`, r.CreatedAt)
	optional(`,"deleted_at":`, r.DeletedAt)
	optional(`,"edited_at":`, r.EditedAt)
	text(`,"guild_id":`, string(r.GuildID))
	flag(`,"has_attachments":`, r.HasAttachments)
	text(`,"id":`, string(r.ID))
	number(`,"message_type":`, r.Type)
	text(`,"normalized_content":`, r.Normalized)
	flag(`,"pinned":`, r.Pinned)
	text(`,"raw_json":`, r.Raw)
	optional(`,"reply_to_message_id":`, string(r.ReplyTo))
	text(`,"text_parts_json":`, r.Parts)
	number(`,"text_version":`, r.TextVersion)
	text(`,"updated_at":`, r.UpdatedAt)
	return append(dst, '}')
}

// IsRow reports whether a JSON object is a messages row, not Discord's message.
func IsRow(object jsontext.Value) bool { return object.Get("raw_json").Raw != "" }

// ParseRow reads what AppendJSON writes, from valid JSON. It does not look
// inside raw_json. Absent columns get their defaults; unknown keys are ignored.
func ParseRow(object string) (Row, error) {
	r := Row{Parts: NoParts}
	var err error
	for key, value := range gjson.Parse(object).All() {
		want := gjson.String
		switch key.Str {
		case "id":
			r.ID = snowflake.ID(value.Str)
		case "guild_id":
			r.GuildID = snowflake.ID(value.Str)
		case "channel_id":
			r.ChannelID = snowflake.ID(value.Str)
		case "author_id":
			r.AuthorID = snowflake.ID(value.Str)
		case "reply_to_message_id":
			r.ReplyTo = snowflake.ID(value.Str)
		case "created_at":
			r.CreatedAt = value.Str
		case "edited_at":
			r.EditedAt = value.Str
		case "deleted_at":
			r.DeletedAt = value.Str
		case "updated_at":
			r.UpdatedAt = value.Str
		case "content":
			r.Content = value.Str
		case "normalized_content":
			r.Normalized = value.Str
		case "raw_json":
			r.Raw = value.Str
		case "text_parts_json":
			if value.Str != "" {
				r.Parts = value.Str
			}
		case "message_type":
			r.Type, want = value.Int(), gjson.Number
		case "text_version":
			r.TextVersion, want = value.Int(), gjson.Number
		case "pinned":
			r.Pinned, want = value.Int() != 0, gjson.Number
		case "has_attachments":
			r.HasAttachments, want = value.Int() != 0, gjson.Number
		default:
			continue
		}
		if value.Type != want && value.Type != gjson.Null {
			err = fmt.Errorf("column %s is a JSON %s, not a %s", key.Str, value.Type, want)
		}
	}
	if err == nil && (r.ID == "" || r.ChannelID == "") {
		err = errors.New("a messages row needs an id and a channel_id")
	}
	return r, err
}
