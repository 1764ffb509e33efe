package discordtest

import (
	"slices"
	"time"

	"guildpipe/lib/snowflake"
)

// ChannelType is Discord's number for a kind of channel.
type ChannelType int

// The kinds of guild channel.
const (
	Text               ChannelType = 0
	Voice              ChannelType = 2
	Category           ChannelType = 4
	Announcement       ChannelType = 5
	AnnouncementThread ChannelType = 10
	PublicThread       ChannelType = 11
	PrivateThread      ChannelType = 12
	Stage              ChannelType = 13
	Directory          ChannelType = 14
	Forum              ChannelType = 15
	Media              ChannelType = 16
)

func (t ChannelType) isThread() bool { return t >= AnnouncementThread && t <= PrivateThread }

func (t ChannelType) isForum() bool { return t == Forum || t == Media }

func (t ChannelType) holdsThreads() bool { return t == Text || t == Announcement || t.isForum() }

func (t ChannelType) holdsMessages() bool { return t != Category && t != Directory && !t.isForum() }

// Channel is a category, a channel or a thread.
type Channel struct {
	ID    snowflake.ID
	Type  ChannelType
	Guild *Guild

	s          *Server
	name       string
	topic      string
	position   int
	nsfw       bool
	parent     *Channel
	children   []*Channel
	overwrites []Overwrite
	deleted    bool

	joined     bool
	archived   bool
	archivedAt time.Time

	ids    []int64            // of the messages that exist, ascending
	lastID int64              // which a deletion does not lower
	posts  map[int64]*Message // scripted or changed messages, deleted ones too
	seeded *history           // makes the others on demand
}

// ChannelSpec describes a new channel.
type ChannelSpec struct {
	Type       ChannelType
	Name       string
	Topic      string
	Parent     *Channel // a category; its overwrites are not inherited
	Private    bool     // hidden from @everyone, but not from the bot
	NSFW       bool
	Overwrites []Overwrite
}

// AddChannel makes a category or a channel.
func (g *Guild) AddChannel(spec ChannelSpec) *Channel {
	defer g.s.lock()()
	c := g.addChannel(spec)
	c.announce("CREATE")
	return c
}

// Text makes a public text channel outside any category.
func (g *Guild) Text(name string) *Channel { return g.AddChannel(ChannelSpec{Name: name}) }

// Category makes a public category.
func (g *Guild) Category(name string) *Channel {
	return g.AddChannel(ChannelSpec{Type: Category, Name: name})
}

// Text makes a public text channel in the category c.
func (c *Channel) Text(name string) *Channel {
	return c.Guild.AddChannel(ChannelSpec{Name: name, Parent: c})
}

// Channels returns the categories, channels and threads that exist, in the
// order of their making.
func (g *Guild) Channels() []*Channel {
	defer g.s.read()()
	return filter(g.channels, func(c *Channel) bool { return !c.deleted })
}

// Channel returns the channel or thread with an id, deleted or not, or nil.
func (s *Server) Channel(id snowflake.ID) *Channel {
	defer s.read()()
	return s.channels[id]
}

func (g *Guild) addChannel(spec ChannelSpec) *Channel {
	if spec.Type.isThread() || spec.Parent != nil && spec.Parent.Type != Category {
		panic("discordtest: a channel's parent is a category; make threads with AddThread")
	}
	c := g.register(g.s.oldID(), spec.Type, spec.Name, spec.Parent)
	c.topic, c.nsfw, c.overwrites = spec.Topic, spec.NSFW, slices.Clone(spec.Overwrites)
	if spec.Private {
		c.setPublic(false)
	}
	return c
}

func (g *Guild) register(id snowflake.ID, kind ChannelType, name string, parent *Channel) *Channel {
	c := &Channel{ID: id, Type: kind, Guild: g, s: g.s, name: name, position: len(g.channels), posts: map[int64]*Message{}}
	c.setParent(parent)
	g.channels = append(g.channels, c)
	g.s.channels[id] = c
	return c
}

func (c *Channel) setParent(parent *Channel) {
	if c.parent != nil {
		c.parent.children = filter(c.parent.children, func(other *Channel) bool { return other != c })
	}
	if c.parent = parent; parent != nil {
		parent.children = append(parent.children, c)
	}
}

// Rename changes the channel's name.
func (c *Channel) Rename(name string) { c.change(func() { c.name = name }) }

// SetNSFW marks the channel as age-restricted, or not.
func (c *Channel) SetNSFW(nsfw bool) { c.change(func() { c.nsfw = nsfw }) }

// Move puts the channel in a category, or in none if category is nil. Its
// overwrites stay as they are.
func (c *Channel) Move(category *Channel) { c.change(func() { c.setParent(category) }) }

func (c *Channel) change(change func()) { c.Guild.changeAccess(c, change) }

// Delete removes the channel. A channel takes its threads with it, unannounced;
// the channels of a category stay, and lose their parent.
func (c *Channel) Delete() {
	defer c.s.lock()()
	c.announce("DELETE")
	c.deleted = true
	for _, child := range c.children {
		if c.Type == Category {
			child.setParent(nil)
			child.announce("UPDATE")
		} else {
			child.deleted = true
		}
	}
}

// announce dispatches the channel's or thread's CREATE, UPDATE or DELETE.
func (c *Channel) announce(verb string) {
	switch {
	case c.deleted:
	case !c.Type.isThread():
		c.s.dispatch(c.Guild, intentGuilds, "CHANNEL_"+verb, c.gatewayObject())
	case c.visible():
		o := c.object()
		switch verb {
		case "CREATE":
			o["newly_created"] = true
		case "DELETE":
			o = object{"id": c.ID, "guild_id": c.Guild.ID, "parent_id": c.parent.ID, "type": c.Type}
		}
		c.s.dispatch(c.Guild, intentGuilds, "THREAD_"+verb, o)
	}
}

// JSON returns the channel as an exact lookup would.
func (c *Channel) JSON() string {
	defer c.s.read()()
	return string(encode(c.object()))
}

func (c *Channel) object() object {
	o := object{"id": c.ID, "type": c.Type, "guild_id": c.Guild.ID, "name": c.name, "flags": 0, "parent_id": nil}
	if c.parent != nil {
		o["parent_id"] = c.parent.ID
	}
	if c.Type != Category {
		o["last_message_id"], o["rate_limit_per_user"] = nil, 0
	}
	if c.lastID != 0 {
		o["last_message_id"] = snowflake.FromInt(c.lastID)
	}
	if c.Type.isThread() {
		c.addThreadFields(o)
		return o
	}
	o["position"], o["permission_overwrites"] = c.position, each(c.overwrites, Overwrite.object)
	if c.Type != Category {
		o["topic"], o["nsfw"] = orNull(c.topic), c.nsfw
	}
	return o
}

const obfuscatedFlag = 1 << 17

// gatewayObject is the channel, or its stub if the bot cannot view it.
func (c *Channel) gatewayObject() object {
	o := c.object()
	if c.s.options.ListHidden || c.visible() {
		return o
	}
	return object{
		"id": c.ID, "type": c.Type, "guild_id": c.Guild.ID, "position": c.position, "parent_id": o["parent_id"],
		"name": "___hidden___", "flags": obfuscatedFlag,
		"permission_overwrites": []object{Overwrite{ID: c.Guild.ID, Deny: View}.object()},
	}
}
