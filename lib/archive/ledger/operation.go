package ledger

import (
	"guildpipe/lib/archive/db"
	"guildpipe/lib/failure"
)

// PendingOf returns the pending entries of one operation.
func PendingOf(tx *db.Tx, operation failure.Operation) ([]Entry, error) {
	return entries(tx, `resolved_at IS NULL AND operation = ?`, string(operation))
}
