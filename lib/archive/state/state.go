// Package state keeps the archive's small facts: sync_state, entity_checks,
// the origins of catalog rows, and guildpipe_meta.
package state

import (
	"database/sql"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/stamp"
	"guildpipe/lib/statekey"
)

// Entry is a row of sync_state. The zero Entry stands for none.
type Entry struct {
	Value string
	At    time.Time
	Basis string // the source's note, from the checkpoint that set it
}

const selectEntries = `SELECT s.scope, s.cursor, s.updated_at, c.outcome FROM sync_state s
	LEFT JOIN entity_checks c ON c.table_name = 'sync_state' AND c.row_key = json_array(s.scope) AND c.check_kind = 'observed' `

// Get returns one entry, or the zero Entry.
func Get(tx *db.Tx, key statekey.Key) (Entry, error) {
	entries, err := entriesOf(tx.Get(selectEntries+`WHERE s.scope = ?`, key))
	return entries[key], err
}

// List returns the entries whose keys match a GLOB pattern, such as "channel:*:unavailable".
func List(tx *db.Tx, pattern statekey.Key) (map[statekey.Key]Entry, error) {
	return entriesOf(tx.Get(selectEntries+`WHERE s.scope GLOB ?`, pattern))
}

func entriesOf(query db.Query) (map[statekey.Key]Entry, error) {
	entries := map[statekey.Key]Entry{}
	return entries, query.Each(func(rows *sql.Rows) error {
		var key statekey.Key
		var at string
		var e Entry
		err := rows.Scan(&key, db.Text(&e.Value), &at, db.Text(&e.Basis))
		e.At = stamp.Parse(at)
		entries[key] = e
		return err
	})
}

// RefusalSQL is an expression for the unavailable mark that speaks for a row of
// channels: its own or, for a thread, its channel's. It is NULL if there is none.
func RefusalSQL(row string) string {
	mark := func(column string) string {
		return `(SELECT cursor FROM sync_state WHERE scope = 'channel:' || ` + row + `.` + column + ` || ':` + string(statekey.Unavailable) + `')`
	}
	return `coalesce(` + mark("id") + `, ` + mark("thread_parent_id") + `)`
}

// Set writes a key, or removes it if value is empty.
func Set(tx *db.Tx, key statekey.Key, value string, at time.Time) error {
	if value == "" {
		return tx.Do(`DELETE FROM sync_state WHERE scope = ?`, key)
	}
	return tx.Do(`INSERT INTO sync_state (scope, cursor, updated_at) VALUES (?, ?, ?)
		ON CONFLICT (scope) DO UPDATE SET cursor = excluded.cursor, updated_at = excluded.updated_at`,
		string(key), value, stamp.Format(at))
}

// Observe is Set for a value that a stream brings. It does nothing, and returns
// false, if the key was set or removed by a later observation.
func Observe(tx *db.Tx, key statekey.Key, e Entry) (bool, error) {
	row := RowOf(SyncState, key)
	if last, err := row.Observed(tx); err != nil || e.At.Before(last.At) {
		return false, err
	}
	if err := SetChecks(tx, Check{Row: row, Kind: Observed, At: e.At, Outcome: Outcome(e.Basis)}); err != nil {
		return false, err
	}
	return true, Set(tx, key, e.Value, e.At)
}

// MetaKey names a row of guildpipe_meta.
type MetaKey string

// Meta returns a value of guildpipe_meta, or "".
func Meta(tx *db.Tx, key MetaKey) (value string, err error) {
	_, err = tx.Get(`SELECT value FROM guildpipe_meta WHERE key = ?`, key).Scan(&value)
	return value, err
}

// SetMeta writes a value of guildpipe_meta.
func SetMeta(tx *db.Tx, key MetaKey, value string) error {
	return tx.Do(`INSERT OR REPLACE INTO guildpipe_meta (key, value) VALUES (?, ?)`, key, value)
}
