package export

import (
	"cmp"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/feed"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/public"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

const (
	// maxChanges bounds the ids that an update holds in memory, and is as many as
	// guildpipe_touched keeps. Past it, one pass over everything is quicker anyway.
	maxChanges = 50_000
	// touchTriggers is how many triggers keep guildpipe_touched.
	touchTriggers = 25
)

// ErrCannotTell means that the changes are too many, or were not all logged.
var ErrCannotTell = errors.New("the archive cannot tell what changed")

// Position is a moment in the archive's history.
type Position struct {
	Feed    feed.Cursor
	Touched int64
	// Schema changes with any table or trigger, so a write while a trigger was
	// dropped, or to a table that was swapped, cannot go unseen.
	Schema int64
}

// Now returns the position of the transaction's view.
func Now(tx *db.Tx) (p Position, err error) {
	if p.Feed, err = feed.Head(tx); err != nil {
		return p, err
	}
	_, err = tx.Get(`SELECT (SELECT coalesce(max(seq), 0) FROM guildpipe_touched), schema_version FROM pragma_schema_version`).
		Scan(&p.Touched, &p.Schema)
	return p, err
}

// Changes is the shard keys whose published rows may differ from a folder's.
type Changes struct{ messages, users, channels, states idSet }

// Of returns the keys in a table that is not guilds. Without Changes, that is all of them.
func (c *Changes) Of(table *publication.Table) Selection {
	switch {
	case c == nil:
		return Selection{All: true}
	case table == publication.Members:
		return c.users.selection()
	case table == publication.Channels:
		return c.channels.selection()
	case table == publication.SyncState:
		return c.states.selection()
	}
	return c.messages.selection()
}

// AddUser adds the key of a user whose rows have come or gone for another reason.
func (c *Changes) AddUser(id snowflake.ID) { c.users[id] = struct{}{} }

// ChangesSince finds what has changed between a folder's memo and now, when the
// channels have the given standings. Its cost is that of the changes.
func ChangesSince(tx *db.Tx, f *Folder, now Position, standings map[snowflake.ID]public.Standing) (*Changes, error) {
	then := f.Memo.Position
	var triggers int
	_, err := tx.Get(`SELECT count(*) FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'guildpipe_touch_*'`).Scan(&triggers)
	if err != nil {
		return nil, err
	}
	if triggers != touchTriggers || now.Schema != then.Schema || now.Touched < then.Touched || now.Touched-then.Touched > maxChanges {
		return nil, ErrCannotTell
	}
	c := &Changes{messages: idSet{}, users: idSet{}, channels: idSet{}, states: idSet{}}
	if err := c.readFeed(tx, then.Feed); err != nil {
		return nil, err
	}
	if err := c.readTouched(tx, then.Touched); err != nil {
		return nil, err
	}
	return c, c.follow(tx, f, differing(f.Memo.Standings, standings))
}

// follow adds what depends on the rows that changed, and on the channels whose standing did.
func (c *Changes) follow(tx *db.Tx, f *Folder, channels []snowflake.ID) error {
	for _, id := range channels {
		if err := cmp.Or(c.channels.add(id), c.states.add(id)); err != nil {
			return err
		}
	}
	moved := jsontext.Strings(channels)
	err := c.messages.addAll(tx.Get(`SELECT m.id FROM json_each(?) moved CROSS JOIN messages m ON m.channel_id = moved.value`, moved))
	if err != nil {
		return err
	}
	// A quote depends on its source's stored row alone, so one step is enough.
	err = c.messages.addAll(tx.Get(`SELECT m.id FROM json_each(?) source CROSS JOIN messages m ON m.reply_to_message_id = source.value`,
		jsontext.Strings(c.messages.selection().IDs)))
	if err != nil {
		return err
	}
	return c.messages.addAll(tx.Get(`SELECT l.message_id FROM json_each(?) moved
		CROSS JOIN guildpipe_folder_links l ON l.folder = ? AND l.channel_id = moved.value`, moved, f.ID))
}

func (c *Changes) readFeed(tx *db.Tx, since feed.Cursor) error {
	err := feed.Since(tx, since, func(change feed.Change) error {
		switch change.Table {
		case feed.Messages:
			return c.messages.add(snowflake.ID(change.Key[0]))
		case feed.Members:
			return c.users.add(snowflake.ID(change.Key[1]))
		case feed.Channels:
			return c.channels.add(snowflake.ID(change.Key[0]))
		default: // Guilds are read whole, and guildpipe_touched names the other rows' messages.
			return nil
		}
	})
	if errors.Is(err, feed.ErrStartOver) {
		return ErrCannotTell
	}
	return err
}

func (c *Changes) readTouched(tx *db.Tx, after int64) error {
	return tx.Get(`SELECT message_id, member_key, state_key FROM guildpipe_touched WHERE seq > ?`, after).Each(func(rows *sql.Rows) error {
		var id, member, state sql.NullString
		switch err := rows.Scan(&id, &member, &state); {
		case err != nil:
			return err
		case state.Valid:
			if channel, _ := statekey.Key(state.String).Channel(); channel != "" {
				return c.states.add(channel)
			}
			return nil
		case member.Valid:
			return c.users.add(snowflake.ID(gjson.Get(member.String, "1").Str)) // Its guild comes first.
		}
		return c.messages.add(snowflake.ID(id.String))
	})
}

// differing returns the channels whose standing is not the same in both.
func differing(before, after map[snowflake.ID]public.Standing) []snowflake.ID {
	var ids []snowflake.ID
	for id, standing := range after {
		if before[id] != standing {
			ids = append(ids, id)
		}
	}
	for id := range before {
		if after[id] == public.Unknown {
			ids = append(ids, id)
		}
	}
	return ids
}

type idSet map[snowflake.ID]struct{}

// add gives up on a key that is no id, since it may not survive a trip through JSON.
func (s idSet) add(id snowflake.ID) error {
	if s[id] = struct{}{}; !id.Valid() || len(s) > maxChanges {
		return ErrCannotTell
	}
	return nil
}

func (s idSet) addAll(ids db.Query) error {
	return ids.Each(func(rows *sql.Rows) error {
		var id snowflake.ID
		if err := rows.Scan(db.Text(&id)); err != nil {
			return err
		}
		return s.add(id)
	})
}

func (s idSet) selection() Selection {
	return Selection{IDs: slices.SortedFunc(maps.Keys(s), snowflake.Compare)}
}
