// Package public decides what may leave the archive. It is pure: package
// export reads its inputs.
//
// Catalog.Decide says whether a channel is public. Rules applies that, the
// field allow-list, the quote rule and withholding to rows. Whatever is not
// proven is not public.
package public

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/message"
	"guildpipe/lib/permission"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// Catalog is all that the rules need to know, apart from messages.
type Catalog struct {
	Guilds   map[snowflake.ID]*Guild
	Channels map[snowflake.ID]*Channel
	// Withheld has the users, channels and messages that the policy keeps out
	// of every publication.
	Withheld map[snowflake.ID]bool
}

// Guild is a stored guild.
type Guild struct {
	Row    publication.Row
	Origin message.Origin

	roles         permission.Guild
	ageRestricted bool
}

// NewGuild reads a row of the guilds table.
func NewGuild(row publication.Row, origin message.Origin) *Guild {
	const explicit, ageRestricted = 1, 3
	raw := row.Text("raw_json")
	level := gjson.Get(raw, "nsfw_level").Int()
	return &Guild{Row: row, Origin: origin, roles: permission.ParseGuild(raw), ageRestricted: level == explicit || level == ageRestricted}
}

// Channel is a stored channel, category or thread.
type Channel struct {
	Row    publication.Row
	Origin message.Origin
	// Unavailable is set by any unavailable or missing mark, however old.
	Unavailable bool
	// Starter is the message that shares a thread's id, and may have named it.
	Starter Source
}

// Source is what the archive knows of a message that something else quotes.
type Source struct {
	// Deleted may be set for a message that was never stored.
	Stored, Deleted, Missing bool
	ChannelID, AuthorID      snowflake.ID
	EditedAt, Content        string
}

// ID returns the channel's id.
func (c *Channel) ID() snowflake.ID { return c.Row.ID("id") }

// GuildID returns the id of the channel's guild.
func (c *Channel) GuildID() snowflake.ID { return c.Row.ID("guild_id") }

// Kind returns the channel's kind.
func (c *Channel) Kind() channel.Kind { return channel.Kind(c.Row.Text("kind")).Canonical() }

// ParentID returns the id of a thread's channel or a channel's category, or "".
func (c *Channel) ParentID() snowflake.ID {
	return cmp.Or(c.Row.ID("parent_id"), c.Row.ID("thread_parent_id"))
}

func (c *Channel) raw() string { return c.Row.Text("raw_json") }

// ancestry returns a channel and those above it, nearest first. It is whole
// unless a parent is absent or in another guild, or there is a cycle.
func (c *Catalog) ancestry(of *Channel) (chain []*Channel, whole bool) {
	chain, whole = []*Channel{of}, true
	for id := of.ParentID(); id != ""; {
		parent := c.Channels[id]
		if parent == nil || slices.Contains(chain, parent) {
			return chain, false
		}
		whole = whole && parent.GuildID() == of.GuildID()
		chain, id = append(chain, parent), parent.ParentID()
	}
	return chain, whole
}

// withholdsChannel reports whether the policy names a channel, an ancestor or the guild.
func (c *Catalog) withholdsChannel(ch *Channel) bool {
	if len(c.Withheld) == 0 {
		return false
	}
	chain, _ := c.ancestry(ch)
	return c.withholdsGuild(ch.GuildID()) ||
		slices.ContainsFunc(chain, func(node *Channel) bool { return c.Withheld[node.ID()] || c.Withheld[node.ParentID()] })
}

// withholdsGuild reads a guild's id as the whole guild, unless it is also the
// id of the guild's first channel, as in the oldest guilds.
func (c *Catalog) withholdsGuild(id snowflake.ID) bool {
	return c.Withheld[id] && c.Channels[id] == nil
}

// GuildIDs returns the stored guilds in order, with or without those only merged.
func (c *Catalog) GuildIDs(merged bool) []snowflake.ID {
	var ids []snowflake.ID
	for id, guild := range c.Guilds {
		if id != snowflake.DirectMessages && (merged || !guild.Origin.Merged()) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, snowflake.Compare)
	return ids
}
