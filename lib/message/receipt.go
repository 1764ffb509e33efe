package message

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/snowflake"
)

const receiptNote = "raw desktop cache payload intentionally not stored"

var receiptKeys = []string{"attachment_count", "author", "author_id", "channel_id", "desktop_cache_note",
	"edited_timestamp", "guild_id", "id", "mention_count", "message_reference", "source", "timestamp", "type"}

// receipt is a Desktop metadata receipt. Its fields are in key order.
type receipt struct {
	AttachmentCount int            `json:"attachment_count"`
	Author          *receiptAuthor `json:"author,omitempty"`
	AuthorID        snowflake.ID   `json:"author_id"`
	ChannelID       snowflake.ID   `json:"channel_id"`
	Note            string         `json:"desktop_cache_note"`
	Edited          string         `json:"edited_timestamp"`
	GuildID         snowflake.ID   `json:"guild_id"`
	ID              snowflake.ID   `json:"id"`
	MentionCount    int            `json:"mention_count"`
	Reference       snowflake.ID   `json:"message_reference"`
	Source          Format         `json:"source"`
	Timestamp       string         `json:"timestamp"`
	Type            int64          `json:"type"`
}

type receiptAuthor struct {
	DisplayName string       `json:"display_name,omitempty"`
	GlobalName  string       `json:"global_name,omitempty"`
	ID          snowflake.ID `json:"id"`
	Username    string       `json:"username,omitempty"`
}

// Receipt returns what raw_json holds in place of a message from the Desktop cache.
func (m *Message) Receipt() string {
	r := receipt{
		AttachmentCount: len(m.Attachments), AuthorID: m.AuthorID, ChannelID: m.ChannelID, Note: receiptNote,
		Edited: m.EditedAt, GuildID: m.GuildID, ID: m.ID, MentionCount: len(m.Mentions), Reference: m.ReplyTo,
		Source: Desktop, Timestamp: m.CreatedAt, Type: m.Type,
	}
	if m.AuthorID != "" {
		author := gjson.Get(m.Raw, "author")
		global, name := author.Get("global_name").Str, author.Get("username").Str
		r.Author = &receiptAuthor{cmp.Or(global, name), global, m.AuthorID, name}
	}
	text, _ := json.Marshal(r) //nolint:errchkjson // Strings and integers always encode.
	return string(text)
}

// IsReceipt reports whether a row's raw_json is exactly a Desktop receipt for that row.
func IsReceipt(row *Row) bool {
	object := gjson.Parse(row.Raw)
	if !object.IsObject() || object.Get("desktop_cache_note").Str != receiptNote {
		return false
	}
	fields := map[string]string{}
	for key, value := range object.All() {
		if _, repeated := fields[key.Str]; repeated || !slices.Contains(receiptKeys, key.Str) {
			return false
		}
		fields[key.Str] = value.Str
	}
	return fields["source"] == string(Desktop) && fields["id"] == string(row.ID) &&
		fields["channel_id"] == string(row.ChannelID) && fields["guild_id"] == string(row.GuildID) && gjson.Valid(row.Raw)
}

// FormatOf returns the import format that a row's raw_json is marked with, or
// "" if it is not marked, as Discord's own JSON is not. Marked JSON is not the
// provider's, so its text is never projected again.
func FormatOf(row *Row) Format {
	if !strings.Contains(row.Raw, `source"`) { // Much the quicker test, and the usual answer.
		return ""
	}
	switch format := Format(gjson.Get(row.Raw, "source").Str); {
	case format == Desktop && IsReceipt(row):
		return Desktop
	case format == ChatExporter || format == DataPackage:
		return format
	}
	return ""
}
