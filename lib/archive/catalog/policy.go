package catalog

import (
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/scope"
)

// PolicyEntries returns the policy's lines, in order.
func PolicyEntries(tx *db.Tx) ([]scope.Entry, error) {
	return db.Collect(tx.Get(`SELECT rule, value FROM guildpipe_policy ORDER BY rule, value`),
		func(e *scope.Entry) []any { return []any{&e.Rule, &e.Value} })
}

// Policy returns the persisted policy.
func Policy(tx *db.Tx) (scope.Policy, error) {
	entries, err := PolicyEntries(tx)
	return scope.PolicyOf(entries), err
}

// EditPolicy adds and removes entries, and decides every channel again.
func EditPolicy(tx *db.Tx, add, remove []scope.Entry, now time.Time) error {
	for _, e := range add {
		if err := tx.Do(`INSERT OR IGNORE INTO guildpipe_policy (rule, value) VALUES (?, ?)`, e.Rule, e.Value); err != nil {
			return err
		}
	}
	for _, e := range remove {
		if err := tx.Do(`DELETE FROM guildpipe_policy WHERE rule = ? AND value = ?`, e.Rule, e.Value); err != nil {
			return err
		}
	}
	return Redecide(tx, now)
}
