// Package legacy takes over, in place, a file that discrawl wrote at any schema
// from 0 to 7. It invents nothing and removes no evidence: what it drops can be
// derived again, and what it cannot prove, it does not claim.
//
// Package archive calls Check before it touches a file, then Prepare, the
// migrations and Adopt, all in one transaction.
package legacy

import (
	"time"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
)

// Adopt derives our own state from the rows of a file that now has our tables.
func Adopt(tx *db.Tx, now time.Time) error {
	shared, err := noteShare(tx)
	switch {
	case err != nil:
	case shared:
		err = markShared(tx)
	default:
		err = seedCoverage(tx)
	}
	if err != nil {
		return err
	}
	return takeIn(tx, now)
}

// Revisited reports whether discrawl has written to an archive since we took it
// over: it then made its search index again, and did not keep ours.
func Revisited(tx *db.Tx) (revisited bool, err error) {
	_, err = tx.Get(`SELECT EXISTS (SELECT 1 FROM (` + theirSearchTables + `))`).Scan(&revisited)
	return revisited, err
}

// Readopt takes in what discrawl has written when Revisited says so.
func Readopt(tx *db.Tx, now time.Time) error {
	shared, err := noteShare(tx)
	if err == nil && shared {
		err = markHeld(tx)
	}
	if err == nil && shared {
		err = markShared(tx)
	}
	if err != nil {
		return err
	}
	return takeIn(tx, now)
}

// takeIn is what follows any writing of discrawl's.
func takeIn(tx *db.Tx, now time.Time) error {
	for _, step := range []func() error{
		func() error { return fillGuilds(tx) },
		func() error { return markImported(tx) },
		func() error { return keepExclusions(tx) },
		func() error { return catalog.Redecide(tx, now) },
		func() error { return keepDeletions(tx, now) },
		func() error { return settleFailures(tx, now) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	_, err := messages.Reindex(tx)
	return err
}
