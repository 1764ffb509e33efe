// Package textrepair gives messages that lack it the current text projection,
// from their stored JSON and stored attachment text. It fetches nothing.
//
// Under each policy it makes one pass in batches, in text order of id, up to the
// greatest id at its start. After that it follows its agenda, so that a message
// that arrives unprojected, or comes into scope, is repaired too.
package textrepair

import (
	"cmp"
	"context"
	"time"

	"guildpipe/lib/archive/agenda"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
)

const (
	job agenda.Job = "text"
	// stepRows keeps a tail's events from waiting.
	stepRows = 500
	// A run commits up to runBatches of runRows together, for as long as runTime:
	// each commit adds a segment to the search index, and those must be merged.
	runRows, runBatches, runTime = 2000, 20, 400 * time.Millisecond
	// readAhead is how many batches may wait to be written.
	readAhead = 3
	// followUpRows is lower, since a batch from the agenda is not bounded in bytes.
	followUpRows = 1000
)

// passWork is the ledger's name for the repair as a whole.
var passWork = failure.Work{Operation: failure.RepairText, Source: failure.Local}

// Counts says what became of the messages that were looked at.
type Counts struct {
	Scanned        int `json:"scanned"`
	Changed        int `json:"changed"` // projected, to other searchable text
	Reused         int `json:"reused"`  // projected before, or now to the same searchable text
	SkippedScope   int `json:"skipped_scope"`
	SkippedReceipt int `json:"skipped_non_provider_receipt"` // and other imports that hold no provider JSON
	Rejected       int `json:"rejected"`
}

func (c *Counts) add(o Counts) {
	*c = Counts{c.Scanned + o.Scanned, c.Changed + o.Changed, c.Reused + o.Reused,
		c.SkippedScope + o.SkippedScope, c.SkippedReceipt + o.SkippedReceipt, c.Rejected + o.Rejected}
}

// Step repairs one bounded batch, and reports whether there was nothing to do.
func Step(ctx context.Context, d *db.DB) (done bool, err error) {
	b, err := firstOfPass(ctx, d, stepRows)
	switch {
	case err != nil:
	case b != nil:
		_, _, err = commit(ctx, d, b, func(int64) *batch { return nil })
	default:
		_, done, err = followUp(ctx, d, stepRows)
	}
	return done, noteFailure(ctx, d, err)
}

// Run is a repair that goes on until nothing is left.
type Run struct {
	DB *db.DB
	// Progress is told after each batch how many messages have been looked at.
	Progress func(scanned int)
	// Rejected is told of each message whose stored JSON cannot be its source.
	Rejected func(id snowflake.ID, cause error)

	counts Counts
}

// Do returns the counts of this run alone. What it has committed stays, whatever ends it.
func (r *Run) Do(ctx context.Context) (Counts, error) {
	for {
		err := r.pass(ctx)
		var b *batch
		var done bool
		if err == nil {
			b, done, err = followUp(ctx, r.DB, followUpRows)
		}
		if err != nil || done {
			return r.counts, noteFailure(ctx, r.DB, err)
		}
		r.report(b.outcome)
	}
}

// pass goes through what is left of the pass, and begins again where another process overtakes it.
func (r *Run) pass(ctx context.Context) error {
	for {
		first, err := firstOfPass(ctx, r.DB, runRows)
		if err != nil || first == nil {
			return err
		}
		ahead := readAheadOf(ctx, r.DB.Path(), first)
		if err := cmp.Or(r.write(ctx, first, ahead), ahead.stop()); err != nil {
			return err
		}
	}
}

func (r *Run) write(ctx context.Context, b *batch, ahead *reader) error {
	for ; b != nil; b = <-ahead.batches {
		began, taken, patience := time.Now(), 0, time.Duration(0)
		if len(b.messages) > 0 { // The lock is not held for a pass that only reads.
			patience = runTime / 8
		}
		done, current, err := commit(ctx, r.DB, b, func(version int64) *batch {
			ahead.version.Store(version)
			if taken++; taken == runBatches || time.Since(began) > runTime {
				return nil
			}
			select {
			case next := <-ahead.batches:
				return next
			case <-time.After(patience):
				return nil
			}
		})
		if err != nil || !current {
			return err
		}
		r.report(done)
	}
	return nil
}

func (r *Run) report(done outcome) {
	r.counts.add(done.counts)
	for _, m := range done.rejections {
		r.Rejected(m.id, m.cause)
	}
	r.Progress(r.counts.Scanned)
}

// followUp repairs a batch from the agenda. It is read and written under one
// lock, since the agenda forgets what it hands out.
func followUp(ctx context.Context, d *db.DB, limit int) (b *batch, done bool, err error) {
	b = &batch{}
	err = d.Write(ctx, func(tx *db.Tx) error {
		a, err := agenda.Of(tx, job)
		if err == nil {
			err = a.Serve(a.Policy) // A pass under another policy may have been left unfinished.
		}
		if err != nil {
			return err
		}
		ids, empty, err := a.Next(limit)
		if err != nil {
			return err
		}
		if done = empty; done {
			return settle(tx)
		}
		if err := b.readListed(tx, a, ids); err != nil {
			return err
		}
		b.project()
		return writing(tx, a, func(w *messages.Writer) error { return b.write(tx, a, w) })
	})
	return b, done && err == nil, err
}

// noteFailure records that the repair itself failed, if the archive can still take that.
func noteFailure(ctx context.Context, d *db.DB, err error) error {
	if err != nil && ctx.Err() == nil {
		_ = d.Write(ctx, func(tx *db.Tx) error { // If this fails too, it is for the same reason.
			return ledger.Record(tx, failure.New(passWork, err), time.Now())
		})
	}
	return err
}
