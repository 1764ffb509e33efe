package discordtest

import (
	"slices"
	"time"

	"guildpipe/lib/snowflake"
)

// ThreadSpec describes a new thread or forum post.
type ThreadSpec struct {
	Name     string
	Private  bool // in a text channel only
	Joined   bool // by the bot, which then sees a private thread without ManageThreads
	Archived bool
	At       time.Time // when it was made, and archived if Archived; default now
	From     *Message  // the message that it grew from, whose id it takes
}

// AddThread makes a thread in c. The first message in a forum's or media
// channel's thread takes the thread's id, unless it is given a time.
func (c *Channel) AddThread(spec ThreadSpec) *Channel {
	defer c.s.lock()()
	t := c.addThread(spec)
	t.announce("CREATE")
	return t
}

// Thread makes an active public thread in c.
func (c *Channel) Thread(name string) *Channel { return c.AddThread(ThreadSpec{Name: name}) }

func (c *Channel) addThread(spec ThreadSpec) *Channel {
	kind := PublicThread
	switch {
	case !c.Type.holdsThreads() || spec.Private && c.Type != Text:
		panic("discordtest: " + c.name + " cannot hold such a thread")
	case spec.Private:
		kind = PrivateThread
	case c.Type == Announcement:
		kind = AnnouncementThread
	}
	id := snowflake.FromInt(c.s.newID(spec.At))
	at := id.Time()
	if spec.At.IsZero() {
		at = time.Now()
	}
	if spec.From != nil {
		id = spec.From.ID
	}
	t := c.Guild.register(id, kind, spec.Name, c)
	t.joined, t.archived, t.archivedAt = spec.Joined, spec.Archived, at.Truncate(time.Microsecond)
	if c.Type.isForum() {
		c.lastID = max(c.lastID, id.Int())
	}
	return t
}

// SetArchived archives the thread or reopens it, which moves its archive time.
// Posting to an archived thread reopens it too, unless the message is backdated.
func (c *Channel) SetArchived(archived bool) { c.change(func() { c.setArchived(archived) }) }

func (c *Channel) setArchived(archived bool) {
	c.archived, c.archivedAt = archived, time.Now().Truncate(time.Microsecond)
}

func (c *Channel) addThreadFields(o object) {
	o["owner_id"], o["member_count"] = c.Guild.Owner.ID, 1
	o["message_count"], o["total_message_sent"] = len(c.ids), len(c.ids)
	if c.parent.Type.isForum() && len(c.ids) > 0 && c.ids[0] == c.ID.Int() { // The opening post is not counted.
		o["message_count"] = len(c.ids) - 1
	}
	o["thread_metadata"] = object{
		"archived": c.archived, "archive_timestamp": timestamp(c.archivedAt), "auto_archive_duration": 4320,
		"locked": false, "create_timestamp": timestamp(c.ID.Time()),
	}
}

func newestFirst(a, b *Channel) int { return snowflake.Compare(b.ID, a.ID) }

// activeThreads picks the open threads that the bot can see.
func activeThreads(channels []*Channel) []*Channel {
	active := filter(channels, func(c *Channel) bool { return c.Type.isThread() && !c.archived && c.visible() })
	slices.SortFunc(active, newestFirst)
	return active
}

func threadList(threads []*Channel, more bool) object {
	members := each(filter(threads, func(t *Channel) bool { return t.joined }), func(t *Channel) object {
		return object{"id": t.ID, "user_id": t.s.BotID, "join_timestamp": timestamp(t.ID.Time()), "flags": 0}
	})
	return object{"threads": each(threads, (*Channel).object), "members": members, "has_more": more}
}
