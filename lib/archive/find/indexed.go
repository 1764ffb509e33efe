package find

import (
	"encoding/json"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// fewMessages is how many ids are quicker to list than to come upon by
// reading the rows of matching messages from everywhere.
const fewMessages = 20000

// A match is SQL about the search index, as s, for the messages that pass a filter.
type match struct {
	id    string // the message's id
	where string
	args  []any
}

func newMatch(tx *db.Tx, f *Filter) (m match, err error) {
	m = match{
		id:    `CAST(s.rowid AS TEXT)`,
		where: `guildpipe_search MATCH ?1 AND s.rowid >= ?2 AND s.rowid <= ?3`,
		args:  []any{f.expression(), f.IDs.Low, f.IDs.High, nil, nil, nil},
	}
	odd, err := oddIDs(tx)
	if err != nil {
		return m, err
	}
	if len(odd) > 0 {
		byKey, _ := json.Marshal(odd) //nolint:errchkjson // Numbers and strings always encode.
		m.id, m.args[3] = `coalesce(?4 ->> ('$."' || s.rowid || '"'), `+m.id+`)`, string(byKey)
	}
	if len(f.Personas) > 0 {
		names, _ := json.Marshal(f.Personas) //nolint:errchkjson // Strings always encode.
		m.args[5] = string(names)
		m.where += ` AND (SELECT author_id NOT IN (SELECT key FROM json_each(?6))
			OR ` + usernameSQL + ` IN (SELECT value FROM json_each(?6, '$."' || author_id || '"')) FROM messages WHERE id = ` + m.id + `)`
	}
	if len(f.Channels) <= maxChannelFacets {
		return m, nil
	}
	const channels = `(SELECT value FROM json_each(?5))`
	const ids = `SELECT CAST(id AS INTEGER) FROM messages INDEXED BY guildpipe_messages_by_channel
		WHERE channel_id IN ` + channels + ` AND CAST(id AS INTEGER) BETWEEN ?2 AND ?3`
	m.args[4] = f.Channels.json()
	var n int
	_, err = tx.Get(`SELECT count(*) FROM (`+ids+` LIMIT ?7)`, append(m.args, fewMessages)...).Scan(&n)
	if n < fewMessages && len(odd) == 0 {
		m.where += ` AND +s.rowid IN (` + ids + `)`
	} else {
		m.where += ` AND (SELECT channel_id FROM messages WHERE id = ` + m.id + `) IN ` + channels
	}
	return m, err
}

// oddIDs returns the ids that do not start as a number does, by their keys in
// the index. Only an archive that another program wrote has any.
func oddIDs(tx *db.Tx) (map[int64]snowflake.ID, error) {
	ids, err := db.Column[snowflake.ID](tx.Get(`SELECT id FROM messages WHERE id < '1' UNION ALL SELECT id FROM messages WHERE id >= ':'`))
	byKey := map[int64]snowflake.ID{}
	for _, id := range ids {
		byKey[messages.Key(id)] = id
	}
	return byKey, err
}

// indexed reads live messages through the search index.
func indexed(tx *db.Tx, f *Filter, order Order) Rows {
	return func(yield func(*message.Row, error) bool) {
		m, err := newMatch(tx, f)
		if err != nil {
			yield(nil, err)
			return
		}
		scan(tx.Get(`SELECT `+messages.Columns+` FROM guildpipe_search s CROSS JOIN messages ON id = `+m.id+`
			WHERE `+m.where+` ORDER BY s.rowid `+string(order), m.args...),
			func(row *message.Row) bool { return row.DeletedAt == "" })(yield)
	}
}
