// Package channel reads Discord's channel and thread objects.
package channel

import (
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

const obfuscatedFlag = 1 << 17

// Channel is what the archive and the sources take from a channel object.
type Channel struct {
	ID, GuildID, ParentID  snowflake.ID
	Kind                   Kind
	Name, Topic            string
	Position               *int64
	NSFW, Archived, Locked bool
	ArchivedAt             time.Time
	// LastMessageID is a hint. It may name a deleted message, or a forum's newest thread.
	LastMessageID snowflake.ID
	// Obfuscated marks the stub that the Gateway sends for a channel hidden from
	// the bot. Only its id, kind, position and parent are true.
	Obfuscated bool
	Raw        string
}

// Parse reads one channel object from valid JSON. guild is used if the object
// names none. Without a type, the kind is Unknown.
func Parse(raw string, guild snowflake.ID) (Channel, error) {
	c := Channel{GuildID: guild, Kind: Unknown, Raw: raw}
	for key, value := range gjson.Parse(raw).All() {
		switch key.Str {
		case "id":
			c.ID = message.IDOf(value)
		case "guild_id":
			if id := message.IDOf(value); id != "" {
				c.GuildID = id
			}
		case "parent_id":
			c.ParentID = message.IDOf(value)
		case "type":
			if value.Type == gjson.Number {
				c.Kind = KindOf(value.Int())
			}
		case "name":
			c.Name = value.Str
		case "topic":
			c.Topic = value.Str
		case "position":
			if value.Type == gjson.Number {
				c.Position = new(value.Int())
			}
		case "nsfw":
			c.NSFW = value.Bool()
		case "last_message_id":
			c.LastMessageID = message.IDOf(value)
		case "flags":
			c.Obfuscated = value.Int()&obfuscatedFlag != 0
		case "thread_metadata":
			c.Archived, c.Locked = value.Get("archived").Bool(), value.Get("locked").Bool()
			c.ArchivedAt = stamp.Parse(value.Get("archive_timestamp").Str)
		}
	}
	if c.ID == "" {
		return c, errors.New("a channel has no valid id")
	}
	return c, nil
}

// Placed reports whether the object says where the channel stands, if only that
// it has no parent. Discord's own objects do; an import's may not.
func (c Channel) Placed() bool {
	return c.ParentID != "" || c.Kind == Category || c.GuildID == snowflake.DirectMessages || gjson.Get(c.Raw, "parent_id").Exists()
}
