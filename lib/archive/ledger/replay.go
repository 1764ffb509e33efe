package ledger

import (
	"guildpipe/lib/archive/db"
	"guildpipe/lib/failure"
)

// Page returns up to limit pending entries of one source: those with ids above
// afterID, and then, wrapping around, those from the start.
func Page(tx *db.Tx, source failure.Source, afterID int64, limit int) ([]Entry, error) {
	return entries(tx, `resolved_at IS NULL AND source = ? ORDER BY failure_id <= ?, failure_id LIMIT ?`, source, afterID, limit)
}
