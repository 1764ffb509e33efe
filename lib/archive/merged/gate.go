package merged

import (
	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/scope"
	"guildpipe/lib/search"
	"guildpipe/lib/snowflake"
)

// Gate judges and prepares incoming rows. It is a fixed view of the policy and
// the channels, so any goroutine may use it.
type Gate struct {
	policy   scope.Policy
	channels map[snowflake.ID]scope.Node
}

// NewGate reads the policy and the channels.
func NewGate(tx *db.Tx) (Gate, error) {
	policy, err := catalog.Policy(tx)
	if err != nil {
		return Gate{}, err
	}
	channels, err := catalog.Channels(tx)
	g := Gate{policy, make(map[snowflake.ID]scope.Node, len(channels))}
	for _, c := range channels {
		node := c.Node()
		node.Deleted = false
		g.channels[c.ID] = node
	}
	return g, err
}

// Admits reports whether the policy takes a channel's content. A tombstone
// stops collection, but not the passing on of what was collected before it.
func (g Gate) Admits(channel snowflake.ID) bool {
	return !g.policy.Restricts() || g.policy.Decide(channel, func(id snowflake.ID) (scope.Node, bool) {
		node, found := g.channels[id]
		return node, found
	}).Admit
}

// Direct reports whether a row belongs to direct messages, which no source may supply.
func (g Gate) Direct(row publication.Row) bool {
	switch row.Table {
	case publication.Guilds:
		return row.ID("id") == snowflake.DirectMessages
	case publication.Channels, publication.Members:
		return row.ID("guild_id") == snowflake.DirectMessages
	}
	return row.ID("guild_id") == snowflake.DirectMessages || g.channels[row.ID("channel_id")].GuildID == snowflake.DirectMessages
}

// Incoming is a source's row, with all the work done that needs no archive.
type Incoming struct {
	Key
	row     publication.Row
	message *message.Row
	terms   string
}

// Prepare checks a decoded row and takes it over.
func (g Gate) Prepare(row publication.Row) (Incoming, error) {
	if err := row.CheckTimes(); err != nil {
		return Incoming{}, err
	}
	if row.Table.Index("channel_id") >= 0 && row.Text("guild_id") == "" {
		row.SetText("guild_id", string(g.channels[row.ID("channel_id")].GuildID))
	}
	key, err := KeyOf(row)
	in := Incoming{Key: key, row: portable(row)}
	if row.Table == publication.Messages && err == nil {
		typed := row.Message()
		in.message, in.terms = &typed, search.Terms(&typed)
	}
	return in, err
}

// portable resets, in place, the columns that are each archive's own business.
func portable(row publication.Row) publication.Row {
	for i, c := range row.Table.Columns {
		if local(c) {
			if row.Values[i] = (publication.Value{Null: c.Nullable}); c.Default != nil {
				row.Values[i] = *c.Default
			}
		}
	}
	return row
}

func local(c publication.Column) bool {
	return c.Name == "event_id" || c.Name == "collection_scope" || c.Name == "scope_policy" || c.Name == "scope_updated_at"
}
