package message

import (
	"errors"
	"fmt"

	"guildpipe/lib/jsontext"
)

// Blank reports whether the row is a tombstone with no text or author, as a
// public-only publication has for a deleted message.
func (r *Row) Blank() bool { return r.DeletedAt != "" && r.Content == "" && r.AuthorID == "" }

// Source parses the row's raw_json, and checks that it is this row's message.
// It fails for a receipt, and may for a blank tombstone.
func (r *Row) Source() (Message, error) {
	object, err := jsontext.Outline(r.Raw, jsontext.MaxDepth, 1)
	if err != nil {
		return Message{}, fmt.Errorf("raw_json is %w", err)
	}
	m, err := ParseValue(object)
	if err == nil && r.Departure(&m.Row) != "" {
		err = errors.New("raw_json has another id, channel or content than its row")
	}
	return m, err
}

// Departure names the first of id, channel_id and content in which the row
// differs from what was read out of its raw_json, or returns "".
func (r *Row) Departure(source *Row) (column string) {
	switch {
	case source.ID != r.ID:
		return "id"
	case source.ChannelID != r.ChannelID:
		return "channel_id"
	case source.Content != r.Content:
		return "content"
	}
	return ""
}

// InOtherGuild reports whether what was read out of the row's raw_json names
// another guild. Discord leaves the guild out of most messages.
func (r *Row) InOtherGuild(source *Row) bool {
	return source.GuildID != "" && source.GuildID != r.GuildID
}
