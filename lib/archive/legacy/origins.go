package legacy

import (
	"database/sql"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// hasShare reports whether discrawl has ever applied a publication to the file.
func hasShare(tx *db.Tx) (shared bool, err error) {
	_, err = tx.Get(`SELECT EXISTS (SELECT 1 FROM sync_state WHERE scope GLOB 'share:last_import*' OR scope GLOB 'share:last_merge*')`).Scan(&shared)
	return shared, err
}

// markShared counts no row as collected, since discrawl does not record which
// came from the publication. A crawl makes those that it sees collected again.
func markShared(tx *db.Tx) error {
	return mark(tx, message.MergedFull, `true`, `true`, `true`)
}

// markImported finds what came from the Desktop cache. The mark is looser than
// the rule for a receipt: whatever has it is not Discord's own JSON.
func markImported(tx *db.Tx) error {
	const desktop = `(instr(raw_json, '` + string(message.Desktop) + `') AND json_valid(raw_json)
		AND raw_json ->> 'source' = '` + string(message.Desktop) + `')`
	const direct = ` = '` + string(snowflake.DirectMessages) + `' OR `
	return mark(tx, message.Imported, `id`+direct+desktop, `guild_id`+direct+`kind = 'desktop' OR `+desktop, `guild_id`+direct+desktop)
}

// mark sets the origin of the guilds, the channels, and the members and messages that meet a condition each.
func mark(tx *db.Tx, origin message.Origin, guilds, channels, others string) error {
	if err := tx.Do(`INSERT OR REPLACE INTO guildpipe_origins (table_name, row_key, origin)
		SELECT 'guilds', json_array(id), ?1 FROM guilds WHERE `+guilds+`
		UNION ALL SELECT 'channels', json_array(id), ?1 FROM channels WHERE `+channels+`
		UNION ALL SELECT 'members', json_array(guild_id, user_id), ?1 FROM members WHERE `+others, origin); err != nil {
		return err
	}
	var keys []int64
	flush := func() error {
		defer func() { keys = keys[:0] }()
		return tx.Insert(`INSERT OR REPLACE INTO guildpipe_message_origins (id, origin)`, len(keys),
			func(args []any, i int) []any { return append(args, keys[i], int64(origin)) })
	}
	if err := tx.Get(`SELECT id FROM messages WHERE ` + others).Each(func(rows *sql.Rows) error {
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
