package merge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/feed"
	"guildpipe/lib/archive/merged"
	"guildpipe/lib/publication"
)

// applier applies one plan inside one transaction.
type applier struct {
	*plan
	staged *stage
	merger *merged.Merger
	report *Report
}

// errUnstaged ends a transaction that turns out to need more shards, so that
// they are fetched without the write lock. That happens when a channel moves
// into the policy's scope, or when another process has written since the plan.
var errUnstaged = errors.New("a shard is not staged")

func (p *plan) apply(ctx context.Context, tx *db.Tx, staged *stage, report *Report) error {
	write := func() error { return p.applyTables(ctx, tx, staged, report) }
	switch empty, err := merged.NoMessages(tx); {
	case err != nil:
		return err
	case empty && p.source.Messages >= feed.BulkRows:
		return feed.Bulk(tx, time.Now(), write)
	}
	return write()
}

func (p *plan) applyTables(ctx context.Context, tx *db.Tx, staged *stage, report *Report) (err error) {
	report.lines = map[*publication.Table]int64{}
	a := &applier{plan: p, staged: staged, report: report}
	if a.merger, err = merged.Begin(tx, &p.source, time.Now()); err != nil {
		return err
	}
	if err := a.unlistGone(); err != nil {
		return err
	}
	for _, table := range publication.Tables {
		if err := a.applyTable(ctx, table); err != nil {
			return err
		}
		if table == publication.Channels {
			if p.gate, err = merged.NewGate(tx); err != nil {
				return err
			}
		}
	}
	report.Tables = a.merger.Counts()
	return nil
}

func (a *applier) unlistGone() error {
	if a.whole {
		return a.merger.UnlistAll()
	}
	for _, shard := range a.gone() {
		lines, err := a.merger.Lines(shard.Name)
		if err != nil {
			return err
		}
		keys := make([]merged.Key, len(lines))
		for i, line := range lines {
			keys[i] = line.Key
		}
		if err := cmp.Or(a.unlist(publication.TableNamed(shard.Table), keys), a.merger.DropShard(shard.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) unlist(table *publication.Table, keys []merged.Key) error {
	if !a.source.Withdraws {
		return nil
	}
	return a.merger.Unlist(table, keys)
}

func (a *applier) applyTable(ctx context.Context, table *publication.Table) error {
	due := a.due(a.staged)
	if !a.staged.holds(due) {
		return errUnstaged
	}
	due = slices.DeleteFunc(due, func(f publication.File) bool { return f.Table != table })
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Each shard's reader starts while the one before is written, so the writer never waits.
	var previous *shardReader
	for _, f := range due {
		earlier, err := a.merger.Lines(f.Name())
		if err != nil {
			return err
		}
		staged, _ := a.staged.get(f)
		next := startReader(ctx, f, staged, earlier, a.gate)
		if err := a.write(previous); err != nil {
			return err
		}
		previous = next
	}
	if err := a.write(previous); err != nil {
		return err
	}
	// Only now, since a row may have moved from one shard to another.
	return a.merger.Finish(table)
}

func (a *applier) write(r *shardReader) error {
	if r == nil {
		return nil
	}
	for batch := range r.batches {
		if err := a.merger.Put(r.file.Table, batch); err != nil {
			return err
		}
	}
	if r.err != nil {
		return r.err
	}
	a.report.ShardsRead++
	a.report.lines[r.file.Table] += r.count
	for _, rows := range r.skipped {
		a.report.Skipped += rows
	}
	if err := a.unlist(r.file.Table, r.dropped()); err != nil {
		return err
	}
	staged, _ := a.staged.get(r.file)
	return a.merger.SaveShard(r.record(staged.sha256), r.lines)
}
