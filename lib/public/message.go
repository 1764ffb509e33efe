package public

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/text"
)

// Values that Discord defines.
const (
	typeThreadCreated = 18 // its content is the thread's name
	typePollResult    = 46 // its embed repeats the poll
	flagEphemeral     = 1 << 6
)

// publicOnly cuts a bundle for a public-only publication.
func (c *cutter) publicOnly() {
	b, m := c.bundle, c.bundle.Message
	b.Events = nil
	switch {
	case m == nil, !m.ID.Valid(), !c.admits(m.GuildID, b.Origin), !c.standing(m.ChannelID).Open(),
		c.withholds(m.ID), c.withholds(m.AuthorID):
		b.empty()
	case m.DeletedAt != "":
		b.empty()
		if message.FormatOf(m) == "" {
			b.Message = tombstone(m)
		}
	case b.Missing, !c.cutRaw(m):
		b.empty()
	default:
		extracted := c.cutDependents(m)
		m.SetText(text.Project(m.Raw, extracted))
	}
}

// tombstone says that a message is gone, and nothing of what it was.
func tombstone(m *message.Row) *message.Row {
	return &message.Row{
		ID: m.ID, GuildID: m.GuildID, ChannelID: m.ChannelID,
		CreatedAt: m.CreatedAt, DeletedAt: m.DeletedAt, UpdatedAt: m.UpdatedAt,
		Raw: "{}", Parts: message.NoParts, TextVersion: text.Version,
	}
}

// cutRaw rewrites a live message's raw JSON, and reports whether it can be
// published: it must be Discord's own object for this very row.
func (c *cutter) cutRaw(m *message.Row) bool {
	object, ok := wellFormed(m.Raw)
	if !ok {
		return false
	}
	var (
		room                  [2048]byte
		q                     quote
		id, channelID, author snowflake.ID
		foreign               bool
	)
	dst := append(room[:0], '{')
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			id = message.IDOf(value)
		case "channel_id":
			channelID = message.IDOf(value)
		case "author":
			author = message.IDOf(value.Get("id"))
		case "flags":
			foreign = foreign || value.Int()&flagEphemeral != 0
		case "source", "desktop_cache_note": // An import in an archive that kept no origins.
			foreign = foreign || message.FormatOf(m) != "" || key.Str != "source"
		case "content": // The column's, in case someone has redacted only that.
			if value.Str != m.Content {
				value.Raw = jsontext.Quote(m.Content)
			}
		case "embeds":
			if q.embeds = value; m.Type == typePollResult {
				return true
			}
		default:
			q.take(key.Str, value)
		}
		if inner, ok := messageFields[key.Str]; ok {
			dst = c.appendMember(dst, key.Str, value, inner)
		}
		return true
	})
	if foreign || id != m.ID || channelID != m.ChannelID || c.withholds(author) || c.namesHiddenThread(m, &q) {
		return false
	}
	m.Raw = string(append(c.appendQuote(dst, m, &q), '}'))
	return true
}

// namesHiddenThread reports whether the message is Discord's notice of a thread
// whose name is not published. Content is never rewritten, so it stays out.
func (c *cutter) namesHiddenThread(m *message.Row, q *quote) bool {
	if m.Type != typeThreadCreated {
		return false
	}
	thread := q.channelID()
	standing := c.standing(thread)
	if c.filter.PublicOnly && standing == Hidden {
		return true
	}
	return standing == Nameless || standing == Denied || c.withholds(thread)
}

// cutDependents keeps the attachments and mentions that the published raw JSON
// still has, and returns the attachments' text.
func (c *cutter) cutDependents(m *message.Row) map[snowflake.ID]string {
	b := c.bundle
	if len(b.Attachments)+len(b.Mentions) == 0 {
		return nil
	}
	parsed, _ := message.Parse(m.Raw) // Its lists are read even if a time is not.
	belongs := func(row publication.Row) bool {
		return row.ID("guild_id") == m.GuildID && row.ID("channel_id") == m.ChannelID
	}

	extracted := map[snowflake.ID]string{}
	stored := b.Attachments
	b.Attachments = nil
	for _, row := range stored {
		id := row.ID("attachment_id")
		if !belongs(row) || !slices.ContainsFunc(parsed.Attachments, func(a message.Attachment) bool { return a.ID == id }) {
			continue
		}
		// Not the media cache, error texts or times of download, which describe the collector.
		row = row.Only("attachment_id", "message_id", "guild_id", "channel_id", "filename", "content_type", "size",
			"url", "proxy_url", "text_content", "text_status")
		row.SetText("updated_at", m.UpdatedAt) // That clock covers the message's files.
		row.SetText("author_id", string(m.AuthorID))
		row.SetText("url", message.Unsign(row.Text("url")))
		row.SetText("proxy_url", message.Unsign(row.Text("proxy_url")))
		extracted[id] = strings.ToValidUTF8(row.Text("text_content"), "\uFFFD")
		row.SetText("text_content", extracted[id])
		b.Attachments = append(b.Attachments, row)
	}

	stored = b.Mentions
	b.Mentions = nil
	for _, mention := range parsed.Mentions {
		i := slices.IndexFunc(stored, func(row publication.Row) bool {
			return row.ID("target_id") == mention.ID && row.Text("target_type") == string(mention.Target)
		})
		if i < 0 || !belongs(stored[i]) {
			continue
		}
		row := stored[i]
		row.SetInt("event_id", mentionID(m.ID, mention))
		row.SetText("author_id", string(m.AuthorID))
		row.SetText("target_name", mention.Name)
		b.Mentions = append(b.Mentions, row)
	}
	slices.SortFunc(b.Mentions, func(x, y publication.Row) int { return cmp.Compare(x.Int("event_id"), y.Int("event_id")) })
	return extracted
}

// mentionID stands in for the stored event_id, whose gaps would count the
// mentions in private channels.
func mentionID(in snowflake.ID, mention message.Mention) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", in, mention.Target, mention.ID))
	return int64(binary.BigEndian.Uint64(sum[:])%publication.MaxInteger) + 1 //nolint:gosec // Below 2^53.
}
