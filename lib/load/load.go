// Package load commits a stream to the archive.
//
// Records are parsed on all cores, gathered into batches, and applied in stream
// order by one goroutine, a transaction for each batch.
package load

import (
	"context"
	"errors"
	"time"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/feed"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

const (
	// A batch takes no more input once it has had batchBytes, or has held the
	// write lock for batchTime.
	batchBytes = 32 << 20
	batchTime  = 600 * time.Millisecond
	// commitTime is how long after an interrupt the last batch may take to commit.
	commitTime = 1700 * time.Millisecond
)

// Options configures a load.
type Options struct {
	Archive string
	Guild   snowflake.ID // for bare messages whose guild nothing else tells
	Log     *cmdline.Log
}

// loader is what lasts from batch to batch.
type loader struct {
	Options
	archive     *db.DB
	first       bool // the archive had no messages when this load began
	run         run
	trouble     stream.Trouble
	tally       tally
	progress    progress
	chores      chores
	interrupted func() bool
}

// Run loads in. It reports whether anything was rejected, or recorded as a
// failure and not settled.
func Run(ctx context.Context, in stream.Input, options Options) (degraded bool, err error) {
	// What has been received is committed even after an interrupt, for a moment.
	writing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(commitTime, abandon) })()

	l := &loader{Options: options, progress: progress{out: options.Log.Terminal()}, interrupted: func() bool { return ctx.Err() != nil }}
	if l.archive, err = archive.Open(ctx, options.Archive); err != nil {
		return false, err
	}
	if err := messages.Tune(ctx, l.archive); err != nil {
		return false, errors.Join(err, l.archive.Close())
	}
	if err := l.archive.Read(ctx, func(tx *db.Tx) (err error) {
		l.first, err = messages.None(tx)
		return err
	}); err != nil {
		return false, errors.Join(err, l.archive.Close())
	}
	l.archive.Notef = l.Log.Warnf

	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	waiting := newQueue()
	written := make(chan error, 1)
	go func() {
		written <- l.write(writing, waiting)
		waiting.abandon()
		stopReading()
	}()
	bad, readErr := stream.Process(reading, in, stream.Stage[*item]{
		Prepare: prepare,
		Commit:  func(_ *stream.Record, it *item) error { return waiting.push(it) },
	})
	waiting.close()
	if err = <-written; err == nil {
		err = readErr
	}
	l.progress.finish()
	l.tally.others.in += bad
	l.tally.others.rejected += bad
	l.tally.report(l.Log, l.trouble.Count())
	return l.tally.rejected() || l.trouble.Count() > 0, errors.Join(err, l.archive.Close())
}

func (l *loader) write(ctx context.Context, waiting *queue) error {
	for {
		var err error
		switch items, more := waiting.next(l.idleAfter()); {
		case len(items) > 0:
			err = l.commit(ctx, items, waiting)
		case more:
			err = l.idle(ctx)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (l *loader) commit(ctx context.Context, items []*item, waiting *queue) error {
	counted := l.tally
	err := l.archive.Write(ctx, func(tx *db.Tx) error { return newBatch(l, tx).fill(items, waiting) })
	if err != nil {
		l.tally = counted // Only what is committed counts.
		return err
	}
	l.progress.show(l.run.done, l.tally.messages.in)
	return nil
}

// fill applies items and, while more are already waiting, those too, up to a
// point: each commit rewrites the index pages that it touched and adds a segment
// to the search index, so few and large is fastest.
func (b *batch) fill(items []*item, waiting *queue) error {
	for ; len(items) > 0; items = waiting.ready() {
		// A tail never ends, so its readers could never catch up with a bulk write.
		if !b.bulk && b.first && b.tally.messages.stored >= feed.BulkRows && b.run.source != stream.FromTail {
			b.bulk = true
			return feed.Bulk(b.tx, b.now, func() error { return b.fill(items, waiting) })
		}
		if err := b.applyAll(items); err != nil {
			return err
		}
		share := max(float64(b.bytes)/batchBytes, float64(time.Since(b.now))/float64(batchTime))
		if share >= 1 || b.interrupted() {
			break
		}
		waiting.drain(share)
	}
	waiting.drain(0)
	return b.finish()
}
