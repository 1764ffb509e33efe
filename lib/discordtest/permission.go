package discordtest

import (
	"slices"
	"strconv"

	"guildpipe/lib/snowflake"
)

// Permission is a set of Discord's permission bits.
type Permission uint64

// The permissions that decide what can be read.
const (
	Administrator Permission = 1 << 3
	View          Permission = 1 << 10
	History       Permission = 1 << 16
	Connect       Permission = 1 << 20
	ManageThreads Permission = 1 << 34

	// Read is all that reading any kind of channel takes.
	Read = View | History | Connect

	everything = ^Permission(0)
)

func (p Permission) has(bits Permission) bool { return p&bits == bits }

func (p Permission) String() string { return strconv.FormatUint(uint64(p), 10) }

// Overwrite changes the permissions of a role or a member in one channel.
type Overwrite struct {
	ID          snowflake.ID // a role's id, the guild's for @everyone, or a user's
	Member      bool
	Allow, Deny Permission
}

func (o Overwrite) apply(p Permission) Permission { return p&^o.Deny | o.Allow }

func (o Overwrite) object() object {
	kind := 0
	if o.Member {
		kind = 1
	}
	return object{"id": o.ID, "type": kind, "allow": o.Allow.String(), "deny": o.Deny.String()}
}

// permissions returns what a member may do in the guild, before overwrites.
// A nil member is one who has no role.
func (g *Guild) permissions(m *Member) Permission {
	p := g.Everyone.permissions
	if m != nil {
		for _, role := range m.roles {
			p |= role.permissions
		}
	}
	if p.has(Administrator) {
		return everything
	}
	return p
}

func (c *Channel) permissions(m *Member) Permission {
	if c.Type.isThread() {
		return c.parent.permissions(m)
	}
	p := c.Guild.permissions(m)
	if p == everything {
		return p
	}
	var everyone, roles, own Overwrite
	for _, o := range c.overwrites {
		switch {
		case !o.Member && o.ID == c.Guild.ID:
			everyone = o
		case m == nil:
		case o.Member && o.ID == m.ID:
			own = o
		case !o.Member && slices.ContainsFunc(m.roles, func(r *Role) bool { return r.ID == o.ID }):
			roles.Allow |= o.Allow
			roles.Deny |= o.Deny
		}
	}
	return own.apply(roles.apply(everyone.apply(p)))
}

func (c *Channel) botMay(p Permission) bool { return c.permissions(c.Guild.Bot).has(p) }

// entry is what it takes to ask for the channel's messages at all.
func (c *Channel) entry() Permission {
	if c.Type == Voice || c.Type == Stage {
		return View | Connect
	}
	return View
}

// visible reports whether the bot can see that the channel exists.
func (c *Channel) visible() bool {
	switch {
	case c.deleted || c.Guild.removed:
		return false
	case c.Type == PrivateThread && !c.joined:
		return c.botMay(View | ManageThreads)
	case c.Type == Category && slices.ContainsFunc(c.children, (*Channel).visible):
		return true
	}
	return c.botMay(View)
}

func (c *Channel) readable() bool { return c.visible() && c.botMay(c.entry()|History) }

func (c *Channel) public() bool {
	restricted := c.nsfw || c.Type.isThread() && c.parent.nsfw
	return !c.deleted && !c.Guild.removed && !restricted && c.Type != PrivateThread &&
		c.permissions(nil).has(c.entry()|History)
}

// SetOverwrite adds an overwrite, or replaces the one with the same id.
func (c *Channel) SetOverwrite(o Overwrite) {
	c.change(func() { c.setOverwrite(o) })
}

// SetPublic shows the channel to @everyone or hides it. What the bot can read
// stays as it was.
func (c *Channel) SetPublic(public bool) {
	c.change(func() { c.setPublic(public) })
}

// SetReadable gives the bot all access to the channel, or hides it from the bot.
func (c *Channel) SetReadable(readable bool) {
	o := Overwrite{ID: c.Guild.Bot.ID, Member: true, Deny: View}
	if readable {
		o.Allow, o.Deny = Read, 0
	}
	c.SetOverwrite(o)
}

// DenyHistory lets the bot view the channel but not read its history, so that
// every page comes back empty. SetReadable undoes it.
func (c *Channel) DenyHistory() {
	c.SetOverwrite(Overwrite{ID: c.Guild.Bot.ID, Member: true, Allow: View, Deny: History})
}

func (c *Channel) setPublic(public bool) {
	if public {
		c.removeOverwrite(c.Guild.ID)
		return
	}
	c.setOverwrite(Overwrite{ID: c.Guild.ID, Deny: View})
	c.setOverwrite(Overwrite{ID: c.Guild.BotRole.ID, Allow: View})
}

func (c *Channel) setOverwrite(o Overwrite) {
	if c.Type.isThread() {
		panic("discordtest: a thread has no overwrites; change its parent")
	}
	c.removeOverwrite(o.ID)
	c.overwrites = append(c.overwrites, o)
}

func (c *Channel) removeOverwrite(id snowflake.ID) {
	c.overwrites = slices.DeleteFunc(c.overwrites, func(o Overwrite) bool { return o.ID == id })
}
