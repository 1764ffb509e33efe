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
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"guildpipe/lib/archive/agenda"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
)

const (
	job agenda.Job = "text"
	// stepRows keeps a tail's events from waiting; runRows spreads the cost of a commit.
	stepRows, runRows = 500, 4000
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
		err = b.commit(ctx, d)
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
		r.report(b)
	}
}

// pass reads and projects each batch, on a connection of its own, while the one
// before it is being written.
func (r *Run) pass(ctx context.Context) (err error) {
	ready, err := firstOfPass(ctx, r.DB, runRows)
	if err != nil || ready == nil {
		return err
	}
	reader, err := db.Open(ctx, r.DB.Path(), db.ReadOnly)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	for ready != nil {
		version, err := r.DB.Changes(ctx)
		if err != nil {
			return err
		}
		var next *batch
		var reading errgroup.Group
		reading.Go(func() (err error) {
			next, err = nextOfPass(ctx, reader, ready, runRows, version)
			return err
		})
		err = cmp.Or(ready.commit(ctx, r.DB), reading.Wait())
		if r.report(ready); err == nil && !ready.committed { // Another process overtook it.
			next, err = firstOfPass(ctx, r.DB, runRows)
		}
		if err != nil {
			return err
		}
		ready = next
	}
	return nil
}

func (r *Run) report(b *batch) {
	if !b.committed {
		return
	}
	r.counts.add(b.counts)
	for _, m := range b.messages {
		if m.rejection != nil && !m.overtaken {
			r.Rejected(m.stored.ID, m.rejection)
		}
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
		return b.write(tx, a)
	})
	b.committed = err == nil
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
