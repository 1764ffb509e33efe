package feed

import (
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/stamp"
)

// reason says why a table's generation began.
type reason string

const (
	enabled          reason = "enabled"
	schemaChanged    reason = "schema_changed"
	triggersRestored reason = "triggers_restored"
	feedRestored     reason = "feed_restored"
)

// defaultRetention is how long the log keeps an entry, until change_feed_meta says otherwise.
const defaultRetention = 7 * 24 * time.Hour

// contract returns the first version of the feed's contract that covers the table.
func (t Table) contract() int {
	if slices.Contains([]Table{Attachments, Mentions, AttachmentHistory, EmbeddingHistory}, t) {
		return 1
	}
	return 2
}

func (t Table) columns(tx *db.Tx) ([]string, error) {
	return db.Column[string](tx.Get(`SELECT name FROM pragma_table_info(?) ORDER BY name`, string(t)))
}

// A fault is a table whose changes may have gone unlogged.
type fault struct {
	table    Table
	reason   reason
	schema   string // a hash of its columns
	triggers []trigger
}

// Intact reports whether every change is being logged, so that Install has nothing to do.
func Intact(tx *db.Tx) (bool, error) {
	if whole, err := hasTables(tx); err != nil || !whole {
		return false, err
	}
	found, err := faults(tx)
	return len(found) == 0, err
}

func faults(tx *db.Tx) ([]fault, error) {
	var hasMeta bool
	if _, err := tx.Get(`SELECT EXISTS (SELECT 1 FROM change_feed_meta)`).Scan(&hasMeta); err != nil {
		return nil, err
	}
	installed, err := pairs(tx.Get(`SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'change_feed_*'`))
	if err != nil {
		return nil, err
	}
	schemas, err := pairs(tx.Get(`SELECT table_name, schema_sha256 FROM change_feed_tables`))
	if err != nil {
		return nil, err
	}
	var found []fault
	for _, table := range Tables() {
		columns, err := table.columns(tx)
		if err != nil {
			return nil, err
		}
		sum := sha256.Sum256([]byte(columnList("", columns)))
		f := fault{table: table, schema: hex.EncodeToString(sum[:]), triggers: table.triggers(columns)}
		switch schema, known := schemas[string(table)]; {
		case !known && installed[f.triggers[0].name] == "":
			f.reason = enabled
		case !known || !hasMeta:
			f.reason = feedRestored
		case schema != f.schema:
			f.reason = schemaChanged
		case slices.ContainsFunc(f.triggers, func(t trigger) bool { return installed[t.name] != t.sql }):
			f.reason = triggersRestored
		default:
			continue
		}
		found = append(found, f)
	}
	return found, nil
}

func pairs(query db.Query) (map[string]string, error) {
	values := map[string]string{}
	return values, query.Each(func(rows *sql.Rows) error {
		var key, value string
		err := rows.Scan(&key, &value)
		values[key] = value
		return err
	})
}

// Install puts the triggers in place. Each table that lacked them, or whose
// columns have changed, begins a new generation, which ends every cursor.
func Install(tx *db.Tx, now time.Time) error {
	found, err := faults(tx)
	if err != nil || len(found) == 0 {
		return err
	}
	head, err := headSeq(tx)
	if err != nil {
		return err
	}
	for _, f := range found {
		if err := f.mend(tx, head, now); err != nil {
			return err
		}
	}
	for _, version := range []int{1, 2} {
		tables, err := json.Marshal(slices.DeleteFunc(Tables(), func(t Table) bool { return t.contract() > version }))
		if err == nil {
			err = tx.Do(`INSERT OR IGNORE INTO change_feed_contracts (contract_version, tables_json, updated_at) VALUES (?, ?, ?)`,
				version, string(tables), stamp.Format(now))
		}
		if err != nil {
			return err
		}
	}
	return tx.Do(`INSERT OR IGNORE INTO change_feed_meta (singleton, contract_version, retention_seconds) VALUES (1, 1, ?)`,
		int64(defaultRetention.Seconds()))
}

func (f fault) mend(tx *db.Tx, head int64, now time.Time) error {
	for _, t := range f.triggers {
		if err := tx.Script("DROP TRIGGER IF EXISTS " + t.name + "; " + t.sql); err != nil {
			return err
		}
	}
	return tx.Do(`INSERT OR REPLACE INTO change_feed_tables
			(table_name, generation, generation_id, generation_seq, reason, schema_sha256, contract_version, updated_at)
		VALUES (?1, 1 + coalesce((SELECT generation FROM change_feed_tables WHERE table_name = ?1), 0), ?2, ?3, ?4, ?5, ?6, ?7)`,
		f.table, rand.Text(), head, f.reason, f.schema, f.table.contract(), stamp.Format(now))
}

// NoteLosses is for a caller that is about to create the feed's tables. If one
// is absent, the next Install begins a new generation of every table.
func NoteLosses(tx *db.Tx) error {
	if whole, err := hasTables(tx); err != nil || whole {
		return err
	}
	return tx.Script(`DROP TABLE IF EXISTS change_feed_meta`)
}

func hasTables(tx *db.Tx) (whole bool, err error) {
	_, err = tx.Get(`SELECT count(*) = 4 FROM sqlite_schema WHERE type = 'table'
		AND name IN ('change_log', 'change_feed_tables', 'change_feed_meta', 'change_feed_contracts')`).Scan(&whole)
	return whole, err
}
