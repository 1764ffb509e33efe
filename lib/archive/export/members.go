package export

import (
	"database/sql"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// Member is a stored member.
type Member struct {
	Row    publication.Row
	Origin message.Origin
}

// Members calls fn, in id order, with each selected user's rows in guild order.
// A user who is listed gets a call even with no rows.
func Members(tx *db.Tx, selection Selection, fn func(snowflake.ID, []Member) error) error {
	members := open(memberRows(tx, selection), func(m Member) snowflake.ID { return m.Row.ShardKey() })
	defer members.stop()
	for listed := selection.IDs; members.err == nil && (members.more || len(listed) > 0); {
		id := members.key
		if len(listed) > 0 {
			id, listed = listed[0], listed[1:]
		}
		if err := fn(id, members.take(id)); err != nil {
			return err
		}
	}
	return members.err
}

func memberRows(tx *db.Tx, selection Selection) query[Member] {
	return func(yield func(Member) bool) error {
		var origin message.Origin
		scan := newScanner(publication.Members, &origin)
		// The key begins with the guild, so listed users are sought in the index alone.
		return tx.Get(`SELECT `+columnsOf(publication.Members)+`, `+originOf(publication.Members, "t.guild_id, t.user_id")+`
			FROM members t WHERE t.rowid IN (SELECT rowid FROM members WHERE ? OR user_id IN (SELECT value FROM json_each(?)))
			ORDER BY octet_length(t.user_id), t.user_id, t.guild_id`, selection.All, jsonList(selection.IDs)).
			Each(func(rows *sql.Rows) error {
				row, err := scan.row(rows)
				if err == nil && !yield(Member{row, origin}) {
					return errEnough
				}
				return err
			})
	}
}
