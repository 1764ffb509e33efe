package public

import (
	"slices"

	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// Reason says why a channel stays out of a publication. It is empty if it does not.
type Reason string

// The reasons that hold for every publication.
const (
	NotStored     Reason = "not in the archive"
	DirectMessage Reason = "direct messages"
	OtherGuild    Reason = "guild not chosen"
	Withheld      Reason = "withheld"
	OnlyMerged    Reason = "only merged"
)

// The reasons that hold for public-only ones.
const (
	GuildUnknown   Reason = "guild not stored"
	GuildDeleted   Reason = "guild deleted or left"
	NotFromAPI     Reason = "not from Discord's API"
	Deleted        Reason = "deleted"
	ParentDeleted  Reason = "parent deleted"
	Unavailable    Reason = "unavailable to the bot"
	BrokenAncestry Reason = "ancestry incomplete"
	OutOfScope     Reason = "collection scope not allowed"
	PrivateThread  Reason = "private thread"
	NotEveryone    Reason = "@everyone cannot read it"
	NoPermissions  Reason = "permissions unknown"
	AgeRestricted  Reason = "age-restricted"
	Unchecked      Reason = "to be read again first"
	NoPublicChild  Reason = "holds no public channel"
)

// Decide returns why a channel stays out of a publication with that filter, or
// "" if it goes. With Filter{PublicOnly: true} that is the public rule.
func (c *Catalog) Decide(id snowflake.ID, filter publication.Filter) Reason {
	ch := c.Channels[id]
	switch {
	case ch == nil:
		return NotStored
	case ch.GuildID == snowflake.DirectMessages:
		return DirectMessage
	case c.withholdsChannel(ch):
		return Withheld
	case !chosen(ch.GuildID, filter):
		return OtherGuild
	case ch.Origin.Merged() && !filter.IncludeMerged:
		return OnlyMerged
	case !filter.PublicOnly:
		return ""
	}
	guild := c.Guilds[ch.GuildID]
	switch {
	case guild == nil:
		return GuildUnknown
	case guild.Row.Text("deleted_at") != "":
		return GuildDeleted
	case !proven(guild.Origin, filter):
		return NotFromAPI
	}
	chain, whole := c.ancestry(ch)
	if reason := inTheWay(chain, whole, filter); reason != "" {
		return reason
	}
	reason := readable(guild, chain, filter)
	if reason == "" && slices.ContainsFunc(chain, func(node *Channel) bool { return node.Unchecked }) {
		return Unchecked
	}
	return reason
}

func chosen(guild snowflake.ID, filter publication.Filter) bool {
	return len(filter.Guilds) == 0 || slices.Contains(filter.Guilds, guild)
}

// proven reports whether a row is Discord's word. A public-only publication
// holds nothing else, so its rows count when merged rows are asked for; a full
// one may hold imports, and lacks the marks that void a proof.
func proven(origin message.Origin, filter publication.Filter) bool {
	return origin == message.Collected || origin == message.MergedPublic && filter.IncludeMerged
}

// inTheWay checks what must hold of the whole ancestry.
func inTheWay(chain []*Channel, whole bool, filter publication.Filter) Reason {
	for i, node := range chain {
		switch {
		case node.Deleted && i == 0:
			return Deleted
		case node.Deleted:
			return ParentDeleted
		case !proven(node.Origin, filter):
			return NotFromAPI
		case node.Unavailable:
			return Unavailable
		case node.ThreadParentID != "" && node.ThreadParentID != node.ParentID:
			whole = false
		}
	}
	switch {
	case !whole:
		return BrokenAncestry
	case slices.ContainsFunc(chain, func(node *Channel) bool { return !node.Allowed }):
		return OutOfScope
	}
	return ""
}

// readable applies Discord's own rule, and ours on age.
func readable(guild *Guild, chain []*Channel, filter publication.Filter) Reason {
	self := chain[0]
	if self.PrivateThread {
		return PrivateThread
	}
	holder := self // Threads have no overwrites or age limit of their own.
	if self.Kind.IsThread() {
		if len(chain) < 2 || !chain[1].Kind.HoldsThreads() {
			return BrokenAncestry
		}
		holder = chain[1]
	}
	switch {
	case !self.known || !holder.known:
		return NoPermissions
	case !holder.everyone:
		return NotEveryone
	case !filter.IncludeNSFW && (guild.ageRestricted || self.NSFW || holder.NSFW):
		return AgeRestricted
	}
	return ""
}
