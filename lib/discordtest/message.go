package discordtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/snowflake"
)

// Message is a message in a channel.
type Message struct {
	ID      snowflake.ID
	Channel *Channel

	id       int64
	author   *Member
	content  string
	editedAt time.Time
	mentions []*Member
	roles    []*Role
	files    []*file
	flags    int
	deleted  bool

	// JSON that is written as it stands: two arrays, and further members with
	// a comma before each.
	embeds, components, reactions, poll string

	replyTo   int64    // in the same channel
	forwarded *Message // a copy, as it was when forwarded
	fields    map[string]string
}

// MessageSpec describes a new message.
type MessageSpec struct {
	Content      string
	Author       *Member   // default: the guild's owner
	At           time.Time // default now
	Mentions     []*Member
	MentionRoles []*Role
	Files        []File
	ReplyTo      *Message // in the same channel
	Forward      *Message // from anywhere
	// Fields is a JSON object whose members are served byte for byte, beside
	// or in place of the standard ones.
	Fields string
}

// Post sends a plain message.
func (c *Channel) Post(content string) *Message { return c.Send(MessageSpec{Content: content}) }

// PostMany sends n messages with distinct contents.
func (c *Channel) PostMany(n int) []*Message {
	messages := make([]*Message, n)
	for i := range messages {
		messages[i] = c.Post(fmt.Sprintf("message %d of %d in %s", i+1, n, c.ID))
	}
	return messages
}

// PostRaw sends a message with the members of a JSON object, and the standard
// ones that it lacks.
func (c *Channel) PostRaw(fields string) *Message { return c.Send(MessageSpec{Fields: fields}) }

// Attach sends a message with files.
func (c *Channel) Attach(content string, files ...File) *Message {
	return c.Send(MessageSpec{Content: content, Files: files})
}

// Reply answers the message.
func (m *Message) Reply(content string) *Message {
	return m.Channel.Send(MessageSpec{Content: content, ReplyTo: m})
}

// Forward sends a frozen copy of the message to a channel.
func (m *Message) Forward(to *Channel) *Message { return to.Send(MessageSpec{Forward: m}) }

// Send posts a message.
func (c *Channel) Send(spec MessageSpec) *Message {
	defer c.s.lock()()
	if !c.Type.holdsMessages() || spec.ReplyTo != nil && spec.ReplyTo.Channel != c {
		panic("discordtest: " + c.name + " cannot hold such a message")
	}
	m := &Message{
		Channel: c, id: c.nextMessageID(spec), author: cmp.Or(spec.Author, c.Guild.Owner),
		content: spec.Content, mentions: spec.Mentions, roles: spec.MentionRoles,
	}
	m.ID = snowflake.FromInt(m.id)
	for i, f := range spec.Files {
		m.files = append(m.files, &file{File: f, id: m.id + 1 + int64(i)})
		c.s.files[m.files[i].id] = m.files[i]
	}
	if spec.ReplyTo != nil {
		m.replyTo = spec.ReplyTo.id
	}
	if spec.Forward != nil {
		frozen := *spec.Forward
		m.forwarded, m.flags = &frozen, forwardFlag
	}
	m.setFields(spec.Fields)

	if c.archived && spec.At.IsZero() {
		c.setArchived(false)
		c.announce("UPDATE")
	}
	i, _ := slices.BinarySearch(c.ids, m.id)
	c.ids, c.lastID, c.posts[m.id] = slices.Insert(c.ids, i, m.id), max(c.lastID, m.id), m
	m.announce("MESSAGE_CREATE")
	return m
}

func (c *Channel) nextMessageID(spec MessageSpec) int64 {
	if given := snowflake.ID(gjson.Get(spec.Fields, "id").Str).Int(); given != 0 {
		return given
	}
	if c.Type.isThread() && c.parent.Type.isForum() && c.lastID == 0 && spec.At.IsZero() {
		return c.ID.Int()
	}
	return c.s.newID(spec.At)
}

func (m *Message) setFields(fields string) {
	if fields == "" {
		return
	}
	parsed := gjson.Parse(fields)
	if !gjson.Valid(fields) || !parsed.IsObject() {
		panic("discordtest: not a JSON object: " + fields)
	}
	merged := map[string]string{} // A forward may share the old map.
	maps.Copy(merged, m.fields)
	for key, value := range parsed.Map() {
		merged[key] = value.Raw
	}
	m.fields = merged
	if content := parsed.Get("content"); content.Exists() {
		m.content = content.Str
	}
	if edited := parsed.Get("edited_timestamp"); edited.Exists() {
		m.editedAt = edited.Time()
	}
}

// Edit replaces the content and moves the edit time.
func (m *Message) Edit(content string) {
	defer m.Channel.s.lock()()
	at := time.Now().Truncate(time.Microsecond)
	if !at.After(m.editedAt) {
		at = m.editedAt.Add(time.Microsecond)
	}
	m.setFields(string(encode(object{"content": content, "edited_timestamp": timestamp(at)})))
	m.announce("MESSAGE_UPDATE")
}

// Update sets members of the message without an edit, as a pin, a reaction or
// a late link preview does.
func (m *Message) Update(fields string) {
	defer m.Channel.s.lock()()
	m.setFields(fields)
	m.announce("MESSAGE_UPDATE")
}

// UpdatePartially is Update, but its event holds only the ids and those members.
func (m *Message) UpdatePartially(fields string) {
	c := m.Channel
	defer c.s.lock()()
	m.setFields(fields)
	partial := object{"id": m.ID, "channel_id": c.ID, "guild_id": c.Guild.ID}
	for key, value := range gjson.Parse(fields).Map() {
		partial[key] = verbatim(value.Raw)
	}
	c.dispatchAboutMessages("MESSAGE_UPDATE", partial)
}

// Delete removes the message.
func (m *Message) Delete() {
	c := m.Channel
	defer c.s.lock()()
	m.remove()
	c.dispatchAboutMessages("MESSAGE_DELETE", object{"id": m.ID, "channel_id": c.ID, "guild_id": c.Guild.ID})
}

// BulkDelete removes messages of the channel with one event.
func (c *Channel) BulkDelete(messages ...*Message) {
	defer c.s.lock()()
	ids := each(messages, func(m *Message) snowflake.ID {
		m.remove()
		return m.ID
	})
	c.dispatchAboutMessages("MESSAGE_DELETE_BULK", object{"ids": ids, "channel_id": c.ID, "guild_id": c.Guild.ID})
}

func (m *Message) remove() {
	c := m.Channel
	if i, found := slices.BinarySearch(c.ids, m.id); found {
		c.ids = slices.Delete(c.ids, i, i+1)
	}
	m.deleted = true
}

// Messages returns the channel's messages, oldest first, so that a script can
// change generated ones too. They are kept in memory from then on.
func (c *Channel) Messages() []*Message {
	defer c.s.lock()()
	return each(c.ids, func(id int64) *Message {
		c.posts[id] = c.message(id)
		return c.posts[id]
	})
}

// message returns a message that exists or once did.
func (c *Channel) message(id int64) *Message {
	if m := c.posts[id]; m != nil {
		return m
	}
	return c.seeded.message(id)
}

// find returns a message that exists, or nil.
func (c *Channel) find(id int64) *Message {
	if _, found := slices.BinarySearch(c.ids, id); !found {
		return nil
	}
	return c.message(id)
}

// JSON returns the message as REST would.
func (m *Message) JSON() string {
	defer m.Channel.s.read()()
	return string(m.appendJSON(nil, m.Channel.s.restView()))
}

// EventJSON returns the message as the Gateway would.
func (m *Message) EventJSON() string {
	defer m.Channel.s.read()()
	return string(m.appendJSON(nil, view{guild: true, member: true}))
}

func (m *Message) announce(event string) {
	if c := m.Channel; c.visible() && !m.deleted {
		c.s.dispatchEach(c.Guild, intentMessages, event, func(granted intents) []byte {
			return m.appendJSON(nil, view{guild: true, member: true, blank: granted&intentContent == 0})
		})
	}
}

func (c *Channel) dispatchAboutMessages(event string, data object) {
	if c.visible() {
		c.s.dispatch(c.Guild, intentMessages, event, data)
	}
}
