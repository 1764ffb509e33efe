package load

import (
	"context"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/feed"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/archive/textrepair"
	"guildpipe/lib/stream"
)

const (
	tidyEvery = time.Hour
	// A tail repairs text once it has been quiet for idleTime. When none is left
	// to repair, it looks again after restTime.
	idleTime = 250 * time.Millisecond
	restTime = time.Minute
)

// chores is the upkeep that load does beside its stream.
type chores struct {
	tidied, repaired time.Time
}

// tidy drops old change-feed entries and settled failures, in a load's first
// batch and now and then after.
func (c *chores) tidy(tx *db.Tx, now time.Time) error {
	if now.Sub(c.tidied) < tidyEvery {
		return nil
	}
	c.tidied = now
	if err := feed.Compact(tx, now); err != nil {
		return err
	}
	return ledger.Prune(tx, now)
}

// idleAfter returns how long to wait for input before calling idle.
func (l *loader) idleAfter() time.Duration {
	if l.run.source != stream.FromTail {
		return tidyEvery
	}
	return max(idleTime, time.Until(l.chores.repaired.Add(restTime)))
}

// idle repairs one batch of text, on a tail's stream.
func (l *loader) idle(ctx context.Context) error {
	if l.run.source != stream.FromTail {
		return nil
	}
	done, err := textrepair.Step(ctx, l.archive)
	if done {
		l.chores.repaired = time.Now()
	}
	return err
}
