package stream

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// ConcernsMessages reports whether the dispatch is subject to the collection scope.
func (e EventType) ConcernsMessages() bool {
	return e == MessageCreate || e == MessageUpdate || e == MessageDelete || e == MessageDeleteBulk
}

// Content reports whether the record needs its channel to be in scope.
func (r *Record) Content() bool {
	return r.Kind == Page || r.Kind == Message || r.Kind == Attachment || r.Kind == Event && r.Event.ConcernsMessages()
}

// Messages returns the JSON of each message that the record holds. For bare
// data, one may also be a messages row.
func (r *Record) Messages() []jsontext.Value {
	value := r.raw.For(r.Raw)
	switch {
	case (r.Kind == Page || r.Kind == Bare) && value.IsArray():
		return value.Elements()
	case r.Kind == Event && r.Event == MessageUpdate && gjson.Parse(r.Refetched).IsObject():
		return []jsontext.Value{{Raw: r.Refetched}}
	case r.Kind == Message || r.Kind == Bare || r.Kind == Event && (r.Event == MessageCreate || r.Event == MessageUpdate):
		return []jsontext.Value{value}
	}
	return nil
}

// DigestOf returns a page's digest: the hex SHA-256 of its message ids in
// ascending order, each followed by a line feed.
func DigestOf(ids []snowflake.ID) string {
	text := make([]byte, 0, 20*len(ids))
	for _, id := range slices.SortedFunc(slices.Values(ids), snowflake.Compare) {
		text = append(append(text, id...), '\n')
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// ChannelChange is what a record says about one channel.
type ChannelChange struct {
	channel.Channel
	Deleted bool
}

// Channels returns the record's observations of channels. The error is that of
// an entry that could not be read; the others are still returned.
func (r *Record) Channels() (changes []ChannelChange, err error) {
	guild, deleted := r.GuildID, false
	var objects []gjson.Result
	switch data := gjson.Parse(r.Raw); {
	case r.Kind == Channel:
		objects = append(objects, data)
	case r.Kind != Event:
	case r.Event == ChannelCreate || r.Event == ChannelUpdate || r.Event == ThreadCreate || r.Event == ThreadUpdate:
		objects = append(objects, data)
	case r.Event == ChannelDelete || r.Event == ThreadDelete:
		objects, deleted = append(objects, data), true
	case r.Event == ThreadListSync:
		objects = jsontext.Elements(data.Get("threads"))
	case r.Event == GuildCreate:
		guild = message.IDOf(data.Get("id"))
		objects = append(jsontext.Elements(data.Get("channels")), jsontext.Elements(data.Get("threads"))...)
	}
	for _, object := range objects {
		// A copy, since channels are remembered, and would keep a whole chunk of input alive.
		if c, parseErr := channel.Parse(strings.Clone(object.Raw), guild); parseErr != nil {
			err = parseErr
		} else {
			changes = append(changes, ChannelChange{c, deleted})
		}
	}
	return changes, err
}

// Deleted returns the ids that a deletion event names. One that is not valid is "".
func (r *Record) Deleted() []snowflake.ID {
	var ids []snowflake.ID
	if r.Kind == Event && r.Event == MessageDelete {
		ids = append(ids, message.IDOf(gjson.Get(r.Raw, "id")))
	} else if r.Kind == Event && r.Event == MessageDeleteBulk {
		for _, id := range jsontext.Elements(gjson.Get(r.Raw, "ids")) {
			ids = append(ids, message.IDOf(id))
		}
	}
	return ids
}

// Size returns the number of messages that a content record concerns.
func (r *Record) Size() int {
	if r.Kind == Attachment {
		return 1
	}
	return len(r.Messages()) + len(r.Deleted())
}
