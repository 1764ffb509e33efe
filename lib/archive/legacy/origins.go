package legacy

import (
	"database/sql"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// markImported finds what came from the Desktop cache. The mark is looser than
// the rule for a receipt: whatever has it is not Discord's own JSON.
func markImported(tx *db.Tx) error {
	const desktop = `(instr(raw_json, '` + string(message.Desktop) + `') AND json_valid(raw_json)
		AND raw_json ->> 'source' = '` + string(message.Desktop) + `')`
	const direct = ` = '` + string(snowflake.DirectMessages) + `' OR `
	return mark(tx, message.Imported, func(table state.Table, _ string) string {
		switch table {
		case state.Guilds:
			return `id` + direct + desktop
		case state.Channels:
			return `guild_id` + direct + `kind = 'desktop' OR ` + desktop
		default:
			return `guild_id` + direct + desktop
		}
	})
}

// mark sets the origin of the guilds, channels, members and messages that meet a
// condition. where makes it from a table and the columns of its primary key.
func mark(tx *db.Tx, origin message.Origin, where func(table state.Table, key string) string) error {
	if err := tx.Do(`INSERT OR REPLACE INTO guildpipe_origins (table_name, row_key, origin)
		SELECT 'guilds', json_array(id), ?1 FROM guilds WHERE `+where(state.Guilds, "guilds.id")+`
		UNION ALL SELECT 'channels', json_array(id), ?1 FROM channels WHERE `+where(state.Channels, "channels.id")+`
		UNION ALL SELECT 'members', json_array(guild_id, user_id), ?1 FROM members WHERE `+where(state.Members, "guild_id, user_id"), origin); err != nil {
		return err
	}
	var keys []int64
	flush := func() error {
		defer func() { keys = keys[:0] }()
		return tx.Insert(`INSERT OR REPLACE INTO guildpipe_message_origins (id, origin)`, len(keys),
			func(args []any, i int) []any { return append(args, keys[i], int64(origin)) })
	}
	if err := tx.Get(`SELECT id FROM messages WHERE ` + where(state.Messages, "messages.id")).Each(func(rows *sql.Rows) error {
		var id snowflake.ID
		if err := rows.Scan(db.Text(&id)); err != nil {
			return err
		}
		if keys = append(keys, messages.Key(id)); len(keys) == 4096 {
			return flush()
		}
		return nil
	}); err != nil {
		return err
	}
	return flush()
}
