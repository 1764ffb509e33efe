package discordtest

import (
	"bufio"
	"io"
	"slices"
	"time"

	"guildpipe/lib/snowflake"
)

// MessageTruth is a message as it is now.
type MessageTruth struct {
	ID, GuildID, ChannelID, AuthorID snowflake.ID

	Content  string
	EditedAt time.Time // zero if never edited
	Public   bool      // as for its channel
}

// ChannelTruth is a channel as it is now.
type ChannelTruth struct {
	ID, GuildID, ParentID snowflake.ID

	Type     ChannelType
	Name     string
	Archived bool
	Deleted  bool
	Visible  bool // to the bot
	Readable bool // the bot can read its history
	Public   bool // @everyone can, and it is not age-restricted
	Messages int
}

// Truth returns every message that the bot can read, by channel and then by id.
func (s *Server) Truth() []MessageTruth {
	defer s.read()()
	var truth []MessageTruth
	for _, c := range s.readableChannels() {
		public := c.public()
		for _, id := range c.ids {
			m := c.message(id)
			truth = append(truth, MessageTruth{m.ID, c.Guild.ID, c.ID, m.author.ID, m.content, m.editedAt, public})
		}
	}
	return truth
}

// Truth returns the channel's state.
func (c *Channel) Truth() ChannelTruth {
	defer c.s.read()()
	truth := ChannelTruth{
		ID: c.ID, GuildID: c.Guild.ID, Type: c.Type, Name: c.name, Archived: c.archived, Deleted: c.deleted,
		Visible: c.visible(), Readable: c.readable(), Public: c.public(), Messages: len(c.ids),
	}
	if c.parent != nil {
		truth.ParentID = c.parent.ID
	}
	return truth
}

// Holds reports whether a message is in the channel, and whether it ever was.
func (c *Channel) Holds(id snowflake.ID) (now, ever bool) {
	defer c.s.read()()
	_, now = slices.BinarySearch(c.ids, id.Int())
	return now, now || c.posts[id.Int()] != nil
}

// Dump writes every message that the bot can read, one a line, with guild_id.
func (s *Server) Dump(w io.Writer) error {
	defer s.read()()
	out := bufio.NewWriterSize(w, 1<<20)
	for _, c := range s.readableChannels() {
		for _, id := range c.ids {
			if _, err := out.Write(append(c.message(id).appendJSON(out.AvailableBuffer(), view{guild: true}), '\n')); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

func (s *Server) readableChannels() []*Channel {
	var readable []*Channel
	for _, g := range s.guilds {
		readable = append(readable, filter(g.channels, (*Channel).readable)...)
	}
	return readable
}
