package public

import (
	"slices"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// quote is the members of a message that name or repeat another.
type quote struct {
	reference, replied, snapshots gjson.Result
	embeds                        gjson.Result // a quote only in a poll's result
}

func (q *quote) take(name string, value gjson.Result) {
	switch name {
	case "message_reference":
		q.reference = value
	case "referenced_message":
		q.replied = value
	case "message_snapshots":
		q.snapshots = value
	}
}

func (q *quote) messageID() snowflake.ID { return message.IDOf(q.reference.Get("message_id")) }
func (q *quote) channelID() snowflake.ID { return message.IDOf(q.reference.Get("channel_id")) }

// quotesWithheld reports whether the source, its channel or its author is withheld.
func (c *cutter) quotesWithheld(q *quote) bool {
	if !c.withholding() {
		return false
	}
	source := c.bundle.Source
	for _, id := range []snowflake.ID{q.channelID(), message.IDOf(q.replied.Get("channel_id")), source.ChannelID} {
		if c.standing(id) == Denied || c.withholds(id) {
			return true
		}
	}
	return c.catalog.withholdsGuild(message.IDOf(q.reference.Get("guild_id"))) || slices.ContainsFunc([]snowflake.ID{
		q.messageID(), source.AuthorID, message.IDOf(q.replied.Get("id")), message.IDOf(q.replied.Get("author.id")),
	}, c.withholds)
}

// appendQuote adds to an open object what the quote rule leaves of q. The
// reference, which is only ids, outlasts the words: it stays when the source is
// deleted or edited, as it does on Discord.
func (c *cutter) appendQuote(dst []byte, m *message.Row, q *quote) []byte {
	source := c.bundle.Source
	// Source was looked up by the column, so it says nothing of any other message.
	if !q.reference.IsObject() || q.messageID() != m.ReplyTo || !c.standing(q.channelID()).Open() ||
		source.Stored && !c.standing(source.ChannelID).Open() || source.Missing || c.quotesWithheld(q) {
		m.ReplyTo = ""
		return dst
	}
	dst = c.appendMember(dst, "message_reference", q.reference, referenceFields)
	if m.ReplyTo == "" || source.Deleted {
		return dst
	}
	if q.replied.IsObject() && message.IDOf(q.replied.Get("id")) == m.ReplyTo && current(q.replied, source) {
		if from := message.IDOf(q.replied.Get("channel_id")); from == "" || from == q.channelID() {
			dst = c.appendMember(dst, "referenced_message", q.replied, repliedFields)
		}
	}
	stale := func(snapshot gjson.Result) bool { return source.Forward || !current(snapshot.Get("message"), source) }
	if snapshots := jsontext.Elements(q.snapshots); len(snapshots) > 0 && !slices.ContainsFunc(snapshots, stale) {
		dst = c.appendMember(dst, "message_snapshots", q.snapshots, snapshotFields)
	}
	if m.Type == typePollResult && q.embeds.Exists() {
		dst = c.appendMember(dst, "embeds", q.embeds, embedFields)
	}
	return dst
}

// current reports whether the archive knows of no later form of a quoted copy.
// Different words under one edit time mean that the stored ones were redacted.
func current(quoted gjson.Result, source Source) bool {
	if kind := quoted.Get("type").Int(); kind == typeThreadCreated || kind == typePollResult {
		return false // Its words are those of a third thing, which may have gone.
	}
	if !source.Stored {
		return true
	}
	order := stamp.Parse(quoted.Get("edited_timestamp").Str).Compare(stamp.Parse(source.EditedAt))
	return order > 0 || order == 0 && quoted.Get("content").Str == source.Content
}
