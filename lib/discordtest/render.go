package discordtest

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/snowflake"
)

// Messages are written by hand, since a benchmark asks for millions of them
// on the cores that it measures.

const (
	forwardFlag    = 1 << 14
	componentsFlag = 1 << 15
	replyType      = 19
)

type verbatim = json.RawMessage

// view says which form of a message to write.
type view struct {
	guild  bool // with guild_id
	member bool // with the Gateway's member
	blank  bool // for a bot without the content intent
	nested bool // as another message's referenced_message
}

func (s *Server) restView() view { return view{blank: s.options.NoContentIntent} }

func (m *Message) appendJSON(b []byte, v view) []byte {
	bot := m.Channel.Guild.Bot
	blank := v.blank && m.author != bot && !slices.Contains(m.mentions, bot)
	if m.fields == nil && !blank {
		return m.appendStandard(b, v)
	}
	fields := map[string]string{}
	maps.Copy(fields, m.fields)
	if blank {
		maps.Copy(fields, map[string]string{
			"content": `""`, "embeds": "[]", "attachments": "[]", "components": "[]", "poll": "", "message_snapshots": "",
		})
	}
	return appendMerged(b, m.appendStandard(nil, v), fields)
}

// appendMerged writes an object with members replaced, added, or left out if
// their value is empty. It empties fields.
func appendMerged(b, standard []byte, fields map[string]string) []byte {
	separator := byte('{')
	add := func(key, value string) {
		if value != "" {
			b = append(append(appendString(append(b, separator), key), ':'), value...)
			separator = ','
		}
		delete(fields, key)
	}
	gjson.ParseBytes(standard).ForEach(func(key, value gjson.Result) bool {
		if replacement, replaced := fields[key.Str]; replaced {
			value.Raw = replacement
		}
		add(key.Str, value.Raw)
		return true
	})
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		add(key, fields[key])
	}
	return append(b, '}')
}

func (m *Message) appendStandard(b []byte, v view) []byte {
	c := m.Channel
	b = m.appendBody(append(b, '{'))
	b = put(b, `,"id":"`, string(m.ID), `","channel_id":"`, string(c.ID), `","author":`)
	b = append(b, m.author.user...)
	b = put(b, `,"pinned":false,"mention_everyone":false,"tts":false`, m.reactions, m.poll)
	switch {
	case m.replyTo != 0:
		target := c.message(m.replyTo)
		b = target.appendReference(b, "0")
		if v.nested {
			break
		}
		if b = put(b, `,"referenced_message":`); target.deleted {
			b = put(b, "null")
		} else {
			b = target.appendJSON(b, view{blank: v.blank, nested: true})
		}
	case m.forwarded != nil:
		b = put(m.forwarded.appendReference(b, "1"), `,"message_snapshots":[{"message":{`)
		b = put(m.forwarded.appendBody(b), "}}]")
	}
	if v.guild {
		b = put(b, `,"guild_id":"`, string(c.Guild.ID), `"`)
	}
	if v.member {
		member := m.author.object()
		delete(member, "user")
		b = append(put(b, `,"channel_type":`, strconv.Itoa(int(c.Type)), `,"member":`), encode(member)...)
	}
	return append(b, '}')
}

// appendBody writes the members that a forward's snapshot has too.
func (m *Message) appendBody(b []byte) []byte {
	kind := 0
	if m.replyTo != 0 {
		kind = replyType
	}
	b = strconv.AppendInt(put(b, `"type":`), int64(kind), 10)
	b = appendString(put(b, `,"content":`), m.content)
	b = appendList(put(b, `,"mentions":`), m.mentions, func(b []byte, u *Member) []byte { return append(b, u.user...) })
	b = appendList(put(b, `,"mention_roles":`), m.roles, func(b []byte, r *Role) []byte { return appendString(b, string(r.ID)) })
	b = appendList(put(b, `,"attachments":`), m.files, m.Channel.appendAttachment)
	b = put(b, `,"embeds":`, cmp.Or(m.fields["embeds"], m.embeds, "[]"), `,"timestamp":`)
	b = appendTime(b, snowflake.TimeOf(m.id))
	b = appendTime(put(b, `,"edited_timestamp":`), m.editedAt)
	b = strconv.AppendInt(put(b, `,"flags":`), int64(m.flags), 10)
	return put(b, `,"components":`, cmp.Or(m.fields["components"], m.components, "[]"))
}

func (m *Message) appendReference(b []byte, kind string) []byte {
	return put(b, `,"message_reference":{"type":`, kind, `,"channel_id":"`, string(m.Channel.ID),
		`","message_id":"`, string(m.ID), `","guild_id":"`, string(m.Channel.Guild.ID), `"}`)
}

func put(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, item)
	}
	return append(b, ']')
}

func appendString(b []byte, s string) []byte {
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == '\uFFFD' }) {
		return append(b, encode(s)...)
	}
	return put(b, `"`, s, `"`)
}

func appendTime(b []byte, t time.Time) []byte {
	if t.IsZero() {
		return put(b, "null")
	}
	return append(t.UTC().AppendFormat(append(b, '"'), timeLayout), '"')
}
