package export

import (
	"context"
	"database/sql"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// Tune suits a connection to reading in id order, which comes back to a page
// only soon after it has left it, and so gains nothing from a writer's cache.
func Tune(ctx context.Context, d *db.DB) error { return d.Pragma(ctx, `PRAGMA cache_size = -8192`) }

// Stored is a row and where it came from. Only a member's origin is read.
type Stored struct {
	Row    publication.Row
	Origin message.Origin
}

// Rows calls fn, in key order, with the rows of channels, members or sync_state
// that have each selected shard key. A key that is listed gets a call even if it
// has no rows. Of sync_state, only the rows about a channel are read.
func Rows(tx *db.Tx, table *publication.Table, selection Selection, fn func(snowflake.ID, []Stored) error) error {
	rows := open(storedRows(tx, table, selection), func(s Stored) snowflake.ID { return s.Row.ShardKey() })
	defer rows.stop()
	for listed := selection.IDs; rows.err == nil && (rows.more || len(listed) > 0); {
		id := rows.key
		if len(listed) > 0 {
			id, listed = listed[0], listed[1:]
		}
		if err := fn(id, rows.take(id)); err != nil {
			return err
		}
	}
	return rows.err
}

func storedRows(tx *db.Tx, table *publication.Table, selection Selection) query[Stored] {
	return func(yield func(Stored) bool) error {
		var origin message.Origin
		scan := newScanner(table, &origin)
		each := func(rows *sql.Rows) error {
			row, err := scan.row(rows)
			if err == nil && !yield(Stored{row, origin}) {
				return errEnough
			}
			return err
		}
		columns, listed := columnsOf(table), jsontext.Strings(selection.IDs)
		switch {
		case table == publication.Channels:
			return inKeyOrder(tx, selection, table, columns+`, 0`, "", each)
		case table == publication.Members: // The key begins with the guild, so users are sought in the index alone.
			return tx.Get(`SELECT `+columns+`, `+state.OriginSQL(state.Members, "t.guild_id, t.user_id")+` FROM members t
				WHERE t.rowid IN (SELECT rowid FROM members WHERE ? OR user_id IN (SELECT value FROM json_each(?)))
				ORDER BY octet_length(t.user_id), t.user_id, t.guild_id`, selection.All, listed).Each(each)
		case selection.All:
			const channel = `substr(scope, 9, instr(substr(scope, 9), ':') - 1)`
			return tx.Get(`SELECT ` + columns + `, 0 FROM sync_state t WHERE scope GLOB 'channel:*:*'
				ORDER BY octet_length(` + channel + `), ` + channel + `, scope`).Each(each)
		}
		return tx.Get(`SELECT `+columns+`, 0 FROM json_each(?) listed CROSS JOIN sync_state t
			ON scope >= 'channel:' || listed.value || ':' AND scope < 'channel:' || listed.value || ';'
			ORDER BY listed.key, scope`, listed).Each(each)
	}
}
