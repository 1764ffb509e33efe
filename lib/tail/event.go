package tail

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/gateway"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// subject is what a type of dispatch is about.
type subject int

const (
	ofNothing subject = iota // that the archive keeps
	ofSession
	ofGuild
	ofGuildPart // roles, members and lists of threads
	ofChannel
	ofMessage
)

func subjectOf(kind stream.EventType) subject {
	switch kind {
	case gateway.Ready:
		return ofSession
	case stream.GuildCreate, stream.GuildUpdate, stream.GuildDelete:
		return ofGuild
	case stream.RoleCreate, stream.RoleUpdate, stream.RoleDelete, stream.ThreadListSync,
		stream.MemberAdd, stream.MemberUpdate, stream.MemberRemove:
		return ofGuildPart
	case stream.ChannelCreate, stream.ChannelUpdate, stream.ChannelDelete,
		stream.ThreadCreate, stream.ThreadUpdate, stream.ThreadDelete:
		return ofChannel
	}
	if kind.ConcernsMessages() {
		return ofMessage
	}
	return ofNothing
}

// event is a dispatch, and the ids in it. Reading the rest is left to load.
type event struct {
	kind stream.EventType
	at   time.Time
	data string

	subject        subject
	guild, channel snowflake.ID
	messages       []snowflake.ID
	files          []message.Attachment // the eligible ones
	partial        bool                 // an update that is not the whole message
}

func parseEvent(kind stream.EventType, at time.Time, data string) event {
	e := event{kind: kind, at: at, data: data, subject: subjectOf(kind)}
	object := gjson.Parse(data)
	var id snowflake.ID
	for key, value := range object.All() {
		switch key.Str {
		case "id":
			id = message.IDOf(value)
		case "guild_id":
			e.guild = message.IDOf(value)
		case "channel_id":
			e.channel = message.IDOf(value)
		}
	}
	switch {
	case e.subject == ofGuild:
		e.guild, e.channel = id, ""
	case e.subject == ofChannel:
		e.channel = id
	case e.subject != ofMessage:
		e.channel = ""
	case e.carriesContent():
		e.messages = []snowflake.ID{id}
	default:
		e.messages = e.record().Deleted()
	}
	e.messages = slices.DeleteFunc(e.messages, func(id snowflake.ID) bool { return id == "" })
	if kind == stream.MessageUpdate {
		m, _ := message.Parse(data) // load records one that cannot be read.
		e.partial = m.Partial
	}
	if e.carriesContent() && strings.Contains(data, `url"`) { // Few have one, and every eligible file does.
		e.files = message.EligibleFiles(jsontext.Value{Raw: object.Raw})
	}
	return e
}

func (e event) carriesContent() bool {
	return e.kind == stream.MessageCreate || e.kind == stream.MessageUpdate
}

func (e event) deletesChannel() bool {
	return e.kind == stream.ChannelDelete || e.kind == stream.ThreadDelete
}

// identified reports whether the event says what it is about. One that does not
// could be neither applied nor replayed.
func (e event) identified() bool {
	switch e.subject {
	case ofMessage:
		return e.channel != "" && len(e.messages) > 0
	case ofChannel:
		return e.channel != ""
	default:
		return e.guild != ""
	}
}

func (e event) record() *stream.Record {
	return &stream.Record{Kind: stream.Event, At: e.at, Event: e.kind, GuildID: e.guild, ChannelID: e.channel, Raw: e.data}
}
