package find

import (
	"cmp"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/channel"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// maxNames bounds each cache of Names.
const maxNames = 1 << 16

// Names finds what things are called, and remembers it. A thing that the
// archive does not know has the empty name. The first error sticks: see Err.
type Names struct {
	tx      *db.Tx
	err     error
	places  map[snowflake.ID]Place
	guilds  map[snowflake.ID]string
	members map[[2]snowflake.ID]string
}

// A Place is a channel as people know it.
type Place struct {
	Name   string
	Kind   channel.Kind
	Parent string // the name of a thread's channel
}

// NewNames returns names as tx sees them.
func NewNames(tx *db.Tx) *Names {
	return &Names{tx: tx, places: map[snowflake.ID]Place{}, guilds: map[snowflake.ID]string{}, members: map[[2]snowflake.ID]string{}}
}

// Err returns the first error that a look-up met.
func (n *Names) Err() error { return n.err }

func remember[K comparable, V any](cache map[K]V, key K, read func(*V)) V {
	value, ok := cache[key]
	if !ok {
		if len(cache) == maxNames {
			clear(cache)
		}
		read(&value)
		cache[key] = value
	}
	return value
}

func (n *Names) scan(q db.Query, dest ...any) {
	if n.err == nil {
		_, n.err = q.Scan(dest...)
	}
}

// Guild returns a guild's name.
func (n *Names) Guild(id snowflake.ID) string {
	return remember(n.guilds, id, func(name *string) {
		n.scan(n.tx.Get(`SELECT name FROM guilds WHERE id = ?`, string(id)), name)
	})
}

// SeveralGuilds reports whether a channel's name alone can leave its guild in doubt.
func (n *Names) SeveralGuilds() (several bool) {
	n.scan(n.tx.Get(`SELECT count(*) > 1 FROM guilds`), &several)
	return several
}

// Channel returns a channel's names.
func (n *Names) Channel(id snowflake.ID) Place {
	return remember(n.places, id, func(p *Place) {
		n.scan(n.tx.Get(`SELECT c.name, c.kind, p.name FROM channels c LEFT JOIN channels p ON p.id = c.thread_parent_id
			WHERE c.id = ?`, string(id)), &p.Name, &p.Kind, db.Text(&p.Parent))
	})
}

func (n *Names) member(guild, user snowflake.ID) string {
	return remember(n.members, [2]snowflake.ID{guild, user}, func(name *string) {
		n.scan(n.tx.Get(`SELECT coalesce(display_name, username) FROM members WHERE guild_id = ? AND user_id = ?`,
			string(guild), string(user)), name)
	})
}

// Author returns the present name of a message's author, or else the one in the message.
func (n *Names) Author(row *message.Row) string {
	if name := n.member(row.GuildID, row.AuthorID); name != "" {
		return name
	}
	return personOf(row.Raw).shown()
}

// Mentioned returns the name of a user whom a message, or one that it quotes, mentions.
func (n *Names) Mentioned(row *message.Row, user snowflake.ID) string {
	name := n.member(row.GuildID, user)
	for _, list := range []string{"mentions", "referenced_message.mentions", "message_snapshots.0.message.mentions"} {
		if name == "" {
			profile := withID(gjson.Get(row.Raw, list), user)
			name = cmp.Or(profile.Get("global_name").Str, profile.Get("username").Str)
		}
	}
	return name
}

// Role returns a role's name.
func (n *Names) Role(guild, role snowflake.ID) string {
	// The key is reversed, so that no mention of a user can name a role.
	return remember(n.members, [2]snowflake.ID{role, guild}, func(name *string) {
		var raw string
		n.scan(n.tx.Get(`SELECT raw_json FROM guilds WHERE id = ?`, string(guild)), &raw)
		*name = withID(gjson.Get(raw, "roles"), role).Get("name").Str
	})
}

func withID(list gjson.Result, id snowflake.ID) gjson.Result {
	for _, entry := range list.Array() {
		if entry.Get("id").Str == string(id) {
			return entry
		}
	}
	return gjson.Result{}
}
