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
	"strings"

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

// Channel is what decides a stored channel, category or thread. It is small,
// since a catalog holds every thread.
type Channel struct {
	ID, GuildID, ParentID, ThreadParentID snowflake.ID
	Kind                                  channel.Kind
	Name                                  string
	Origin                                message.Origin
	// Allowed is set if that is its collection scope. Unavailable is set by any
	// unavailable or missing mark, however old.
	Allowed, Deleted, Unavailable, PrivateThread, NSFW bool
	// Unchecked says that some of its history was last read before it was opened to
	// @everyone, or came back into scope or reach. That may since have been cleared out.
	Unchecked bool
	// StarterAuthor and StarterGone describe the message that shares a thread's
	// id, and may have named it. Gone is deleted or missing. The author need only be
	// given while something is withheld.
	StarterAuthor snowflake.ID
	StarterGone   bool

	owner snowflake.ID
	// known is set if the raw JSON is that of a channel of this kind, with all
	// that its permissions need. everyone is never set for a thread.
	known, everyone bool
}

// Add puts in a channel, given its raw JSON too. Its guild must be in already.
// Where a column and the JSON disagree, the one that says less is public wins.
func (c *Catalog) Add(ch Channel, raw string) {
	parsed, _ := channel.Parse(raw, ch.GuildID) // The row says which channel it is.
	ch.Kind, ch.ParentID = ch.Kind.Canonical(), cmp.Or(ch.ParentID, ch.ThreadParentID)
	ch.PrivateThread = ch.PrivateThread || ch.Kind == channel.PrivateThread || parsed.Kind == channel.PrivateThread
	ch.NSFW = ch.NSFW || parsed.NSFW
	ch.known = parsed.Kind == ch.Kind && !parsed.Obfuscated
	if ch.Kind.IsThread() {
		ch.owner = snowflake.ID(strings.Clone(string(message.IDOf(gjson.Get(raw, "owner_id")))))
	} else if guild := c.Guilds[ch.GuildID]; guild != nil {
		ch.known = ch.known && guild.roles.Access(permission.Member{}, raw).Known
		ch.everyone = guild.roles.EveryoneReads(raw, "")
	}
	c.Channels[ch.ID] = &ch
}

// Source is what the archive knows of a message that something else quotes.
type Source struct {
	// Deleted may be set for a message that was never stored.
	Stored, Deleted, Missing bool
	ChannelID, AuthorID      snowflake.ID
	EditedAt, Content        string
	// Forward is set if it is itself a forward, so that a copy of it holds a third message.
	Forward bool
}

// ancestry returns a channel and those above it, nearest first. It is whole
// unless a parent is absent or in another guild, or there is a cycle.
func (c *Catalog) ancestry(of *Channel) (chain []*Channel, whole bool) {
	chain, whole = []*Channel{of}, true
	for id := of.ParentID; id != ""; {
		parent := c.Channels[id]
		if parent == nil || slices.Contains(chain, parent) {
			return chain, false
		}
		whole = whole && parent.GuildID == of.GuildID
		chain, id = append(chain, parent), parent.ParentID
	}
	return chain, whole
}

// withholdsChannel reports whether the policy names a channel, an ancestor or the guild.
func (c *Catalog) withholdsChannel(ch *Channel) bool {
	if len(c.Withheld) == 0 {
		return false
	}
	chain, _ := c.ancestry(ch)
	return c.withholdsGuild(ch.GuildID) ||
		slices.ContainsFunc(chain, func(node *Channel) bool { return c.Withheld[node.ID] || c.Withheld[node.ParentID] })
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
