package load

import (
	"fmt"
	"time"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/failure"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

// run is what load knows of the run that it is in.
type run struct {
	source stream.Source
	seq    int64
	// intact says that every record so far arrived as its source wrote it. Only
	// then is a claim of progress or success believed.
	intact bool
	// incomplete says that a message which the source delivered could not be stored.
	incomplete bool
	done       float64
}

// batch applies records within one transaction.
type batch struct {
	*loader
	tx       *db.Tx
	now      time.Time
	bytes    int
	bulk     bool // the feed is not logging new messages
	catalog  *catalog.Writer
	messages *messages.Writer
	covered  map[snowflake.ID]snowflake.Range // a range added to each channel
	// pending is whether the ledger may hold pending work; mostly it holds none.
	pending *bool
}

func newBatch(l *loader, tx *db.Tx) *batch {
	now := time.Now()
	return &batch{
		loader: l, tx: tx, now: now, catalog: catalog.NewWriter(tx, now), messages: messages.NewWriter(tx, now),
		covered: map[snowflake.ID]snowflake.Range{},
	}
}

// applyAll applies items, and then keeps nothing of their memory.
func (b *batch) applyAll(items []*item) error {
	for _, it := range items {
		b.bytes += len(it.Line)
		if err := b.apply(it); err != nil {
			return err
		}
	}
	return b.messages.FlushRows()
}

func (b *batch) apply(it *item) error {
	if it.Kind.Known() {
		b.run.intact = b.run.intact && it.Seq == b.run.seq+1 && !it.altered
		b.run.seq, b.run.done = it.Seq, max(b.run.done, it.Progress)
	}
	switch it.Kind {
	case stream.Begin:
		b.run = run{source: it.Source, seq: it.Seq, intact: true}
	case stream.End:
		return b.end(it)
	case stream.Bare, stream.Page, stream.Message, stream.Attachment:
		return b.content(it)
	case stream.Guild, stream.Channel, stream.Members:
		return b.metadata(it)
	case stream.Event:
		return b.event(it)
	case stream.Failure:
		return b.failure(it.Record)
	case stream.Outcome:
		return b.outcome(it.Record)
	case stream.Checkpoint:
		return b.checkpoint(it.Record)
	default:
		b.tally.ignored++
	}
	return nil
}

func (b *batch) finish() error {
	if err := b.messages.Flush(); err != nil {
		return err
	}
	for channel, added := range b.covered {
		if err := coverage.Derive(b.tx, channel, added, b.now); err != nil {
			return err
		}
	}
	return b.chores.tidy(b.tx, b.now)
}

func (b *batch) end(it *item) error {
	ended := b.run
	b.run = run{done: ended.done}
	if !ended.intact || ended.incomplete || it.Status != stream.OK || it.Narrowed ||
		ended.source != stream.FromCrawl && ended.source != stream.FromTail {
		return nil
	}
	_, err := state.Observe(b.tx, statekey.LastSuccess, state.Entry{Value: stamp.Format(it.At), At: it.At})
	return err
}

func (b *batch) checkpoint(r *stream.Record) error {
	c := r.Checkpoint
	if c.Key.Derived() {
		b.rejectOther(r, fmt.Errorf("the archive derives %s for itself", c.Key))
		return nil
	}
	// Only its failure, which may be what was lost, gets an Unknown Channel looked into.
	uncorroborated := c.Value == statekey.UnknownChannel && c.Basis == ""
	if (c.Key.Progress() || uncorroborated) && !b.run.intact {
		return nil
	}
	return b.catalog.ObserveState(c.Key, state.Entry{Value: c.Value, At: r.At, Basis: c.Basis})
}

// failure records failed work, unless its channel has left the scope since.
func (b *batch) failure(r *stream.Record) error {
	if work := r.Failure.Work; work.Operation.ConcernsMessages() && work.ChannelID != "" {
		if excluded, err := b.settleExcluded(work.ChannelID, r.At); excluded || err != nil {
			return err
		}
	}
	b.trouble.Note(r)
	b.pending = new(true)
	return ledger.Record(b.tx, r.Failure, r.At)
}

// fail records work that load itself could not do.
func (b *batch) fail(r *stream.Record, work failure.Work, cause error) error {
	return b.failure(&stream.Record{Kind: stream.Failure, At: r.At, Failure: failure.New(work, cause)})
}

func (b *batch) outcome(r *stream.Record) error {
	o := r.Outcome
	if o.Work == nil {
		b.tally.messages.in += r.Count
		b.tally.messages.excluded += r.Count
		_, err := b.settleExcluded(r.ChannelID, r.At)
		return err
	}
	if !b.run.intact && o.Reason != failure.Excluded {
		return nil
	}
	b.trouble.Note(r)
	return ledger.Resolve(b.tx, *o.Work, o.Generation, o.Reason, b.now)
}

// settleExcluded resolves a channel's pending work if the channel is excluded.
// Ancestry that is only unknown settles nothing.
func (b *batch) settleExcluded(channel snowflake.ID, at time.Time) (excluded bool, err error) {
	verdict, err := b.catalog.Decide(channel)
	if err != nil || verdict.Decision != scope.Excluded {
		return false, err
	}
	b.trouble.Note(&stream.Record{Kind: stream.Outcome, ChannelID: channel, Outcome: &stream.Resolution{}})
	return true, b.resolveIn(channel, func(w failure.Work) bool { return w.Operation.ConcernsMessages() }, at, failure.Excluded)
}

func (b *batch) resolveIn(channel snowflake.ID, match func(failure.Work) bool, at time.Time, reason failure.Reason) error {
	if b.pending == nil {
		some, err := ledger.Pending(b.tx, 0, 1)
		if b.pending = new(len(some) > 0); err != nil {
			return err
		}
	}
	if !*b.pending {
		return nil
	}
	return ledger.ResolveIn(b.tx, channel, match, at, reason, b.now)
}

// rejectOther counts and names a record that is no message and cannot be applied.
func (b *batch) rejectOther(r *stream.Record, cause error) {
	b.tally.others.in++
	b.tally.others.rejected++
	b.name(r, cause)
}

func (b *batch) name(r *stream.Record, cause error) {
	if n := b.tally.messages.rejected + b.tally.others.rejected; n <= stream.MaxNamed {
		b.Log.Warnf("%s: %v", r.Place, cause)
	}
}
