package public

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/text"
)

// full cuts a bundle for a full publication: rows go as they are stored, less
// what the filter leaves out and what is withheld.
func (c *cutter) full() {
	b, m := c.bundle, c.bundle.Message
	if c.withholds(b.ID) || m != nil && (!c.inFull(m.GuildID, m.ChannelID) || c.withholds(m.AuthorID)) {
		b.empty()
		return
	}
	out := func(row publication.Row) bool {
		return !c.inFull(row.ID("guild_id"), row.ID("channel_id")) || row.Table != publication.Events && c.withholds(row.ID("author_id"))
	}
	b.Events = slices.DeleteFunc(b.Events, out)
	b.Attachments = slices.DeleteFunc(b.Attachments, out)
	b.Mentions = slices.DeleteFunc(b.Mentions, out)
	if !c.withholding() {
		return
	}
	if m != nil && !c.withholdFromMessage(m) {
		b.empty()
		return
	}
	b.Mentions = slices.DeleteFunc(b.Mentions, func(row publication.Row) bool { return c.withholds(row.ID("target_id")) })
	b.Events = slices.DeleteFunc(b.Events, func(row publication.Row) bool {
		payload, _, ok := c.withholdFromJSON(row.Text("payload_json"))
		row.SetText("payload_json", payload)
		return !ok
	})
}

// inFull reports whether a row of the bundle, in that channel, is published.
// A channel that was only merged does not hold back rows that were not.
func (c *cutter) inFull(guild, channelID snowflake.ID) bool {
	if !c.admits(guild, c.bundle.Origin) || c.withholds(channelID) {
		return false
	}
	return c.standing(channelID) != Denied
}

// withholdFromMessage reports whether anything of the message is left.
func (c *cutter) withholdFromMessage(m *message.Row) bool {
	raw, unquoted, ok := c.withholdFromJSON(m.Raw)
	if !ok || raw == m.Raw {
		return ok
	}
	imported := message.FormatOf(m) != ""
	if m.Raw = raw; !unquoted {
		return true
	}
	if imported && m.TextVersion == 0 {
		m.LeaveUnprojected()
		return true
	}
	parts, _ := text.ParseParts(m.Parts) // Without them, only the attachments' text is lost.
	m.SetText(text.Project(raw, text.Extracted(parts)))
	return true
}

// withholdFromJSON returns a message object without what is withheld, and
// whether its quote was. It reports false if the whole of it must go.
func (c *cutter) withholdFromJSON(raw string) (_ string, unquoted, ok bool) {
	object, ok := wellFormed(raw)
	if !ok {
		return "", false, false // What cannot be read cannot be shown to be clear.
	}
	var q quote
	for key, value := range object.All() {
		q.take(key.Str, value)
	}
	kind := object.Get("type").Int()
	if c.withholds(message.IDOf(object.Get("author.id"))) || c.namesHiddenThread(&message.Row{Type: kind}, &q) {
		return "", false, false
	}
	// An event of a message that is not stored has no Source to name a forward's
	// author, and a Source that is a forward names the wrong one.
	unknown := q.snapshots.IsArray() && (c.bundle.Message == nil || c.bundle.Message.ReplyTo != q.messageID() || c.bundle.Source.Forward)
	cut := object.Raw
	if unquoted = unknown || c.quotesWithheld(&q); unquoted {
		cut = jsontext.Without(cut, "referenced_message", "message_snapshots", "original")
		if kind == typePollResult {
			cut = jsontext.Without(cut, "embeds")
		}
	} else if q.replied.Get("message_snapshots").Exists() || q.replied.Get("referenced_message").Exists() {
		// Nor is there one for a quote's own quote.
		cut = jsontext.With(cut, "referenced_message", jsontext.Without(q.replied.Raw, "referenced_message", "message_snapshots"))
	}
	if cut = c.scrub(gjson.Parse(cut)); cut == object.Raw {
		return raw, unquoted, true
	}
	return cut, unquoted, true
}

// scrub returns a JSON value without the withheld users, messages and channels
// that are embedded in it. If there are none, it keeps its bytes.
func (c *cutter) scrub(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return value.Raw
	}
	var kept []string
	changed, isObject := false, value.IsObject()
	for key, inner := range value.All() {
		entry := inner.Raw
		switch {
		case key.Str == "permission_overwrites" || key.Str == "roles": // Only ids, and removing one would change who may read.
		case c.withholds(snowflake.ID(key.Str)) || inner.IsObject() && c.embedsWithheld(inner):
			changed = true
			continue
		default:
			entry = c.scrub(inner)
			changed = changed || entry != inner.Raw
		}
		if isObject {
			entry = key.Raw + ":" + entry
		}
		kept = append(kept, entry)
	}
	switch {
	case !changed:
		return value.Raw
	case isObject:
		return "{" + strings.Join(kept, ",") + "}"
	}
	return jsontext.Array(kept)
}

func (c *cutter) embedsWithheld(object gjson.Result) bool {
	id := message.IDOf(object.Get("id"))
	if c.withholds(id) || c.withholds(message.IDOf(object.Get("user.id"))) || c.withholds(message.IDOf(object.Get("author.id"))) {
		return true
	}
	if !object.Get("name").Exists() || !object.Get("type").Exists() { // Not a channel.
		return false
	}
	standing := c.standing(id)
	return standing == Denied || standing == Nameless
}
