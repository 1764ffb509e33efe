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
	if err := jsontext.Check(r.Raw); err != nil {
		return Message{}, fmt.Errorf("raw_json is %w", err)
	}
	m, err := Parse(r.Raw)
	if err == nil && (m.ID != r.ID || m.ChannelID != r.ChannelID || m.Content != r.Content) {
		err = errors.New("raw_json has another id, channel or content than its row")
	}
	return m, err
}
