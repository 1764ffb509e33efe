package stream

import (
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// Work returns the ledger's identity for handling an event record. id names the
// message, for an event about messages.
func (r *Record) Work(id snowflake.ID) failure.Work {
	work := failure.Work{Source: failure.Discord, GuildID: r.GuildID, ChannelID: r.ChannelID}
	if r.Event.ConcernsMessages() {
		verb := strings.TrimSuffix(strings.TrimPrefix(string(r.Event), "MESSAGE_"), "_BULK")
		work.Operation, work.MessageID = failure.TailMessage, id
		work.RelatedKind, work.RelatedID = failure.MessageEvent, strings.ToLower(verb)
		return work
	}
	user := message.IDOf(gjson.Get(r.Raw, "user.id"))
	work.Operation, work.RelatedKind, work.RelatedID = failure.TailMetadata, failure.GatewayEvent, string(r.Event)+":"+string(user)
	return work
}

// EventOf takes apart what Work made of an event that is not about messages.
func EventOf(work failure.Work) (event EventType, user snowflake.ID) {
	name, id, _ := strings.Cut(work.RelatedID, ":")
	return EventType(name), snowflake.ID(id)
}

// IsDeletion reports whether Work made this of a message's deletion.
func IsDeletion(work failure.Work) bool { return work.RelatedID == "delete" }
