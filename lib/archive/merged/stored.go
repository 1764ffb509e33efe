package merged

import (
	"database/sql"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// Table and column names in this package's SQL are those of publication.Tables,
// never a manifest's.

// stored is a row of the archive, made portable.
type stored struct {
	rowid int64
	row   publication.Row
	// origin is Collected in the tables that record none.
	origin message.Origin
}

// hasOrigin is false for the tables that hang on a message.
func hasOrigin(t *publication.Table) bool { return t.ShardBy != "message_id" }

// stateRow names a guild, channel, member, message or attachment in entity_checks.
func stateRow(row publication.Row) state.Row {
	key := make([]string, len(row.Table.Key))
	for i, column := range row.Table.Key {
		key[i] = row.Text(column)
	}
	return state.RowOf(state.Table(row.Table.Name), key...)
}

// NoMessages reports whether the archive has yet to be filled.
func NoMessages(tx *db.Tx) (bool, error) {
	found, err := tx.Get(`SELECT 1 FROM messages LIMIT 1`).Scan(new(int))
	return !found, err
}

// readStored returns the archive's rows for keys, which are sorted. It may return others too.
func readStored(tx *db.Tx, t *publication.Table, keys []Key) (map[Key]*stored, error) {
	column := idColumn(t)
	wanted := make([]string, len(keys))
	for i, key := range keys {
		wanted[i] = string(snowflake.FromInt(key.ID))
	}
	where := column + ` IN (SELECT value FROM json_each(?))`
	if t == publication.Members {
		where = `(guild_id, user_id) IN (SELECT value ->> 0, value ->> 1 FROM json_each(?))`
	} else if found, err := tx.Get(`SELECT 1 FROM `+t.Name+` WHERE `+column+` BETWEEN ? AND ?`,
		slices.Min(wanted), slices.Max(wanted)).Scan(new(int)); !found {
		return nil, err // New rows mostly lie in a range of their own, which one probe shows.
	}
	for i, key := range keys {
		if wanted[i] = jsontext.Quote(wanted[i]); t == publication.Members {
			wanted[i] = jsontext.Array([]string{jsontext.Quote(key.Part), wanted[i]})
		}
	}
	all := make(map[Key]*stored, len(keys))
	query := `SELECT rowid, ` + originOf(t) + `, ` + strings.Join(t.ColumnNames(), ", ") + ` FROM ` + t.Name + ` t WHERE ` + where
	return all, tx.Get(query, jsontext.Array(wanted)).Each(func(rows *sql.Rows) error {
		s := &stored{row: t.NewRow()}
		fields := []any{&s.rowid, &s.origin}
		for i := range s.row.Values {
			fields = append(fields, cell{&s.row.Values[i], t.Columns[i].Type})
		}
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if key, err := KeyOf(portable(s.row)); err == nil && all[key] == nil { // Older files repeat mentions.
			all[key] = s
		}
		return nil
	})
}

func originOf(t *publication.Table) string {
	if hasOrigin(t) {
		return state.OriginSQL(state.Table(t.Name), "t."+strings.Join(t.Key, ", t."))
	}
	return `0`
}

// cell scans any value, since SQLite does not hold a column to its type.
type cell struct {
	value *publication.Value
	kind  publication.Type
}

func (c cell) Scan(value any) error {
	*c.value = publication.Value{Null: value == nil}
	if c.kind == publication.Integer {
		c.value.Int, _ = value.(int64)
		return nil
	}
	return db.Text(&c.value.Text).Scan(value)
}

// digest changes when the archive's own collection writes over a merged row, and
// not when it only decides the row's scope or projects its text again.
func digest(row publication.Row, origin message.Origin) int64 {
	if origin.Merged() { // The origin alone shows who wrote it.
		return int64(origin)
	}
	identity := []byte{byte(origin)} //nolint:gosec // There are four.
	if hasOrigin(row.Table) {
		identity = append(append(identity, row.Text("deleted_at")...), row.Text("raw_json")...)
	} else {
		identity = row.AppendJSON(identity)
	}
	return int64(xxhash.Sum64(identity)) //nolint:gosec // Any 64 bits will do.
}
