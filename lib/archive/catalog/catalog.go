// Package catalog keeps guilds, channels, members, the policy, and the scope
// decisions that follow from them. Metadata is kept whatever its scope.
package catalog

import (
	"database/sql"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/channel"
	"guildpipe/lib/message"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// Channel is a row of channels. The columns decide; only what has no column
// (LastMessageID, Obfuscated) is taken from the raw JSON.
type Channel struct {
	channel.Channel
	Scope     scope.Decision
	Policy    string // the hash of the policy that decided Scope
	DeletedAt time.Time
	Origin    message.Origin
	// SeenAt is when the API last showed it or, for a tombstone, deleted it.
	SeenAt time.Time

	datedAt time.Time // of the latest observation, an import's too
}

// Node returns what the scope rule needs.
func (c *Channel) Node() scope.Node {
	return scope.Node{
		ID: c.ID, GuildID: c.GuildID, ParentID: c.ParentID, Kind: c.Kind, Deleted: !c.DeletedAt.IsZero(),
		Unplaced: c.Origin == message.Imported && !c.Placed(),
	}
}

// Outside reports whether its scope has been decided, and is not allowed. If it
// is allowed later, what was read of it before is due for a recheck.
func (c *Channel) Outside() bool { return c.Scope != scope.Allowed && c.Policy != "" }

// Channels returns every channel, tombstones included.
func Channels(tx *db.Tx) ([]*Channel, error) { return channelsWhere(tx, "") }

// GetChannel returns one channel, or nil.
func GetChannel(tx *db.Tx, id snowflake.ID) (*Channel, error) {
	found, err := channelsWhere(tx, `WHERE c.id = ?`, string(id))
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

func channelsWhere(tx *db.Tx, where string, args ...any) ([]*Channel, error) {
	var list []*Channel
	err := tx.Get(`SELECT c.raw_json, c.id, c.guild_id, coalesce(nullif(c.parent_id, ''), c.thread_parent_id), c.kind, c.name, c.topic,
			c.is_nsfw != 0, c.is_archived != 0, c.collection_scope, c.scope_policy, c.deleted_at, coalesce(o.origin, 0), k.succeeded_at, k.checked_at
		FROM channels c
		LEFT JOIN guildpipe_origins o ON o.table_name = 'channels' AND o.row_key = '["' || c.id || '"]'
		LEFT JOIN entity_checks k ON k.table_name = 'channels' AND k.row_key = '["' || c.id || '"]' AND k.check_kind = 'observed' `+where, args...).
		Each(func(rows *sql.Rows) error {
			c := &Channel{}
			var deleted, seen, dated string
			err := rows.Scan(&c.Raw, &c.ID, &c.GuildID, db.Text(&c.ParentID), &c.Kind, &c.Name, db.Text(&c.Topic),
				&c.NSFW, &c.Archived, &c.Scope, &c.Policy, db.Text(&deleted), &c.Origin, db.Text(&seen), db.Text(&dated))
			raw, _ := channel.Parse(c.Raw, c.GuildID) // Another program's raw JSON may lack an id.
			c.Position, c.Locked, c.ArchivedAt, c.LastMessageID, c.Obfuscated = raw.Position, raw.Locked, raw.ArchivedAt, raw.LastMessageID, raw.Obfuscated
			c.Kind, c.DeletedAt = c.Kind.Canonical(), deletionTime(deleted)
			c.SeenAt, c.datedAt = stamp.Later(stamp.Parse(seen), c.DeletedAt), stamp.Parse(dated)
			list = append(list, c)
			return err
		})
	return list, err
}

// deletionTime reads deleted_at. A value that is no time is a tombstone still.
func deletionTime(column string) time.Time {
	if column == "" {
		return time.Time{}
	}
	return stamp.Later(stamp.Parse(column), time.Unix(0, 0))
}

// Guild is a row of guilds.
type Guild struct {
	ID        snowflake.ID
	Name, Raw string
	Deleted   bool
}

// Guilds returns every guild, tombstones included.
func Guilds(tx *db.Tx) ([]Guild, error) {
	return db.Collect(tx.Get(`SELECT id, name, raw_json, deleted_at IS NOT NULL FROM guilds ORDER BY id`),
		func(g *Guild) []any { return []any{&g.ID, &g.Name, &g.Raw, &g.Deleted} })
}

// EachChannel calls fn with every channel, tombstones included, holding only a
// few in memory at a time.
func EachChannel(tx *db.Tx, fn func(*Channel)) error {
	for after := snowflake.ID(""); ; {
		page, err := channelsWhere(tx, `WHERE c.id > ? ORDER BY c.id LIMIT 1000`, string(after))
		if err != nil || len(page) == 0 {
			return err
		}
		for _, c := range page {
			fn(c)
		}
		after = page[len(page)-1].ID
	}
}
