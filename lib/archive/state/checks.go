package state

import (
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/stamp"
)

// Table names a table whose rows have checks.
type Table string

// The tables.
const (
	Guilds      Table = "guilds"
	Channels    Table = "channels"
	Members     Table = "members"
	Messages    Table = "messages"
	Attachments Table = "message_attachments"
	SyncState   Table = "sync_state"
)

// Row names one row, as entity_checks does.
type Row struct {
	Table Table
	Key   string // a JSON array of the primary key
}

// RowOf returns the Row with a primary key.
func RowOf[S ~string](table Table, key ...S) Row {
	return Row{table, jsontext.Strings(key)}
}

// CheckKind says what was checked.
type CheckKind string

// The kinds of check.
const (
	Observed       CheckKind = "observed"
	AttachmentText CheckKind = "attachment_text"
)

// Outcome is what a check found.
type Outcome string

// The outcomes of an Observed check.
const (
	Changed   Outcome = "changed"
	Unchanged Outcome = "unchanged"
	Missing   Outcome = "missing" // absent from a range that was read again; not a deletion
)

// Check is a row of entity_checks.
type Check struct {
	Row
	Kind    CheckKind
	At      time.Time
	Outcome Outcome
	Failed  bool // leaves succeeded_at as it was
	// SucceededAt is read, not written.
	SucceededAt time.Time
}

// Sighting returns the check for an observation of a row.
func (r Row) Sighting(at time.Time, changed bool) Check {
	if changed {
		return Check{Row: r, Kind: Observed, At: at, Outcome: Changed}
	}
	return Check{Row: r, Kind: Observed, At: at, Outcome: Unchanged}
}

// Observed returns the row's last observation. Its At is zero if there is none.
func (r Row) Observed(tx *db.Tx) (Check, error) {
	c := Check{Row: r, Kind: Observed}
	var at, succeeded string
	_, err := tx.Get(`SELECT checked_at, succeeded_at, outcome FROM entity_checks WHERE table_name = ? AND row_key = ? AND check_kind = 'observed'`,
		string(r.Table), r.Key).Scan(&at, db.Text(&succeeded), &c.Outcome)
	c.At, c.SucceededAt = stamp.Parse(at), stamp.Parse(succeeded)
	return c, err
}

// MarkedMissingSQL is the FROM and WHERE of a query for a table's missing marks.
func MarkedMissingSQL(table Table) string {
	return ` FROM entity_checks INDEXED BY guildpipe_checks_missing WHERE outcome = 'missing' AND table_name = '` + string(table) + `'`
}

// MissingSQL is an expression for whether the row with an id is marked missing. Its
// first test is made once for the whole query, and spares the second in most archives.
func MissingSQL(table Table, id string) string {
	marks := `SELECT 1` + MarkedMissingSQL(table)
	return `CASE WHEN EXISTS (` + marks + `) THEN EXISTS (` + marks + ` AND row_key = '["' || ` + id + ` || '"]') ELSE 0 END`
}

// SetChecks records checks, in order. The caller sees to it that times do not go back.
func SetChecks(tx *db.Tx, checks ...Check) error {
	return tx.Upsert(`INSERT OR FAIL INTO entity_checks (table_name, row_key, check_kind, checked_at, succeeded_at, outcome)`,
		`ON CONFLICT DO UPDATE SET checked_at = excluded.checked_at, outcome = excluded.outcome,
			succeeded_at = coalesce(excluded.succeeded_at, succeeded_at)`,
		len(checks), func(args []any, i int) []any {
			c := checks[i]
			at := stamp.Format(c.At)
			succeeded := at
			if c.Failed {
				succeeded = ""
			}
			return append(args, string(c.Table), c.Key, string(c.Kind), at, db.Null(succeeded), string(c.Outcome))
		})
}

// Origin returns where a guild, channel or member row came from.
func (r Row) Origin(tx *db.Tx) (origin message.Origin, err error) {
	_, err = tx.Get(`SELECT origin FROM guildpipe_origins WHERE table_name = ? AND row_key = ?`, string(r.Table), r.Key).Scan(&origin)
	return origin, err
}

// OriginSQL is Origin as an expression, for the row whose primary key is in the
// columns that key lists. It serves for a message too.
func OriginSQL(table Table, key string) string {
	if table == Messages {
		return `coalesce(CASE WHEN EXISTS (SELECT 1 FROM guildpipe_message_origins)
			THEN (SELECT origin FROM guildpipe_message_origins WHERE id = CAST(` + key + ` AS INTEGER)) END, 0)`
	}
	return `coalesce((SELECT origin FROM guildpipe_origins WHERE table_name = '` + string(table) + `' AND row_key = json_array(` + key + `)), 0)`
}

// SetOrigin records where a guild, channel or member row came from.
func (r Row) SetOrigin(tx *db.Tx, origin message.Origin) error {
	if origin == message.Collected {
		return tx.Do(`DELETE FROM guildpipe_origins WHERE table_name = ? AND row_key = ?`, r.Table, r.Key)
	}
	return tx.Do(`INSERT OR REPLACE INTO guildpipe_origins (table_name, row_key, origin) VALUES (?, ?, ?)`, r.Table, r.Key, origin)
}

// Forget drops the checks and origin of a row that has been removed.
func (r Row) Forget(tx *db.Tx) error {
	if err := tx.Do(`DELETE FROM entity_checks WHERE table_name = ? AND row_key = ?`, r.Table, r.Key); err != nil {
		return err
	}
	return r.SetOrigin(tx, message.Collected)
}
