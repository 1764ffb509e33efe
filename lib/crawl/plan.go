package crawl

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

const (
	// Each pass reads again up to stalePages pages that are older than staleAfter.
	stalePages = 200
	staleAfter = 30 * 24 * time.Hour
)

// job is the history to read in one channel.
type job struct {
	*node
	basis string // of the bot's access
	// top is the highest id known to have been issued in the channel before the pass.
	top    int64
	ranges []snowflake.Range
	// whole: reading the ranges leaves the channel with no gap.
	whole bool
	// failed: the last attempt did.
	failed bool
	// barred is when it was last known to be out of reach or scope, if it was until this pass.
	barred time.Time
	// pages estimates the requests that are left; measured, from pages read.
	pages    float64
	measured bool
	// troubled: its walk did not get to the end.
	troubled bool
}

// plan returns a job for each channel, or each thread, that may be read now,
// largest first. Stored ones count as well as listed ones: a thread that a cut
// run found may not be listed again.
func (p *pass) plan(ctx context.Context, threads bool) ([]*job, error) {
	var jobs []*job
	for _, n := range p.sorted(func(n *node) bool {
		return !p.CatalogOnly && n.kind.IsThread() == threads && n.kind.HoldsMessages() && !n.gone
	}) {
		j, err := p.consider(ctx, n)
		if err != nil {
			return nil, err
		}
		if j != nil {
			j.pages = j.guess()
			jobs = append(jobs, j)
		}
	}
	// What failed before goes last, so that it cannot keep the rest from their turn.
	slices.SortStableFunc(jobs, func(a, b *job) int {
		return cmp.Or(cmp.Compare(rank(a.failed), rank(b.failed)), cmp.Compare(b.pages, a.pages))
	})
	return jobs, nil
}

// planStale returns jobs for the least recently read pages of the channels that
// have just been brought up to date. Beyond that budget it takes all that is due at
// once, and all that load will make so, because it is back in reach or scope.
func (p *pass) planStale(ctx context.Context, done []*job) ([]*job, error) {
	current := map[snowflake.ID]*job{}
	var lastBarred time.Time
	for _, j := range done {
		if !j.troubled {
			current[j.id], lastBarred = j, stamp.Later(lastBarred, j.barred)
		}
	}
	var jobs []*job
	again := map[snowflake.ID]*job{}
	floor, budget, stale := snowflake.Floor(p.Since), stalePages, time.Now().Add(-staleAfter)
	err := p.eachStale(ctx, stamp.Later(stale, lastBarred), func(piece coverage.Piece) bool {
		first := current[piece.ChannelID]
		if first == nil {
			return true
		}
		urgent := piece.Expired || piece.ReadAt.Before(first.barred)
		if !urgent && (budget == 0 || !piece.ReadAt.Before(stale)) {
			return piece.ReadAt.Before(lastBarred)
		}
		// What this pass has read may not be committed yet.
		unread := snowflake.Range{Low: max(piece.Low, floor), High: piece.High}.Without(first.ranges)
		if len(unread) == 0 {
			return true
		}
		j := again[first.id]
		if j == nil {
			j = &job{node: first.node, basis: first.basis, top: max(first.top, piece.High)}
			again[j.id], jobs = j, append(jobs, j)
		}
		j.ranges, j.pages = snowflake.Union(append(j.ranges, unread...)), j.pages+1
		if !urgent {
			budget--
		}
		return true
	})
	return jobs, err
}

func rank(last bool) int {
	if last {
		return 1
	}
	return 0
}

// consider returns a job, perhaps with nothing to read, if n may be read now.
func (p *pass) consider(ctx context.Context, n *node) (*job, error) {
	governor := n // The channel whose overwrites apply.
	if n.kind.IsThread() {
		governor = p.nodes[n.parent]
	}
	if governor == nil && n.seen && p.wanted(n) {
		return nil, p.orphan(ctx, n)
	}
	if governor == nil || !p.wanted(n) || !n.seen && !n.collected {
		return nil, nil
	}
	if governor.gone || governor.access.Known && !governor.access.Reads() {
		if governor != n && slices.Contains(p.Channels, n.id) {
			p.Log.Warnf("thread %s is not collected, since the bot may not read its channel %s", n.id, governor.id)
		}
		return nil, p.settleChannel(n, failure.AccessRefused)
	}
	if governor.basis == "" { // It was not seen, or its guild is no part of this pass.
		return nil, nil
	}
	err := p.Admit(ctx, n.guild, n.id)
	if reason, denied := Denied(err); denied {
		if slices.Contains(p.Channels, n.id) {
			p.Log.Warnf("channel %s is out of the collection scope; `query channels` says why", n.id)
		}
		return nil, p.settleWork(n.history(), reason)
	}
	if err == nil && !governor.access.Known {
		err = errors.New("the bot's permissions cannot be worked out from the roles and overwrites that Discord sent")
	}
	if err != nil {
		return nil, p.Fail(ctx, n.history(), time.Now(), err)
	}
	mark, basis := p.mark(n), governor.basis
	if p.holds(mark, basis) || !n.seen && mark.Basis == unlisted {
		return nil, nil
	}
	j := &job{node: n, basis: basis, failed: p.failed(n.history()), barred: stamp.Later(mark.At, governor.barredAt)}
	if p.stored.outside[n.id] { // What this pass saw has brought it back.
		j.barred = time.Now()
	}
	j.lay(p.stored.coverage[n.id], snowflake.Floor(p.Since), p.recheckFloor(governor), j.failed || mark.Value != "")
	return j, nil
}

// orphan reports a thread whose parent Discord did not list: without the
// parent's overwrites, the bot's permission to read the thread is not proven.
func (p *pass) orphan(ctx context.Context, n *node) error {
	err := p.Admit(ctx, n.guild, n.id)
	if reason, denied := Denied(err); denied {
		return p.settleWork(n.history(), reason)
	}
	return p.Fail(ctx, n.history(), time.Now(), cmp.Or(err, errors.New("its parent channel is not listed")))
}

// recheckFloor returns the id from which covered history is read again. A channel
// that has just been opened is read whole: staff clear out what is private
// first, and the archive's copy of that would otherwise count as public.
func (p *pass) recheckFloor(governor *node) int64 {
	switch {
	case p.Recheck == RecheckAll || governor.opened:
		return 0
	case p.Recheck == 0:
		return math.MaxInt64
	}
	return snowflake.Floor(time.Now().Add(-p.Recheck))
}

// lay works out what to read from floor up: the gaps in covered, and all from
// recheck up. With probe, it reads something even if nothing is due.
func (j *job) lay(covered []snowflake.Range, floor, recheck int64, probe bool) {
	j.top = j.last
	if len(covered) > 0 {
		j.top = max(j.top, covered[len(covered)-1].High)
	}
	all := snowflake.Range{High: j.top}
	j.ranges = all.Without(covered)
	j.whole = len(j.ranges) == 0 || j.ranges[0].Low >= floor
	if recheck <= j.top {
		j.ranges = append(j.ranges, snowflake.Range{Low: recheck, High: j.top})
	}
	// With no last_message_id, only a request tells whether a live channel is quiet.
	if probe || j.last == 0 && j.top > 0 && j.seen && !j.archived {
		j.ranges = append(j.ranges, snowflake.Range{Low: j.top, High: j.top})
	}
	var ranges []snowflake.Range
	for _, r := range snowflake.Union(j.ranges) {
		if r.High >= floor {
			ranges = append(ranges, snowflake.Range{Low: max(r.Low, floor), High: r.High})
		}
	}
	if len(ranges) == 0 && len(j.ranges) > 0 && j.last == 0 {
		ranges = []snowflake.Range{{Low: floor, High: floor}}
	}
	j.ranges = ranges
}

// guess estimates a job's pages before its first. Threads carry a count. For a
// channel there is only the time to cover, at a page a month.
func (j *job) guess() float64 {
	const month = 30 * 24 * time.Hour
	if len(j.ranges) == 0 {
		return 0
	}
	var span time.Duration
	for _, r := range j.ranges {
		span += max(snowflake.TimeOf(r.High).Sub(snowflake.TimeOf(max(r.Low, j.id.Int()))), 0)
	}
	if !j.kind.IsThread() {
		return 1 + float64(span)/float64(month)
	}
	share := min(float64(span+1)/float64(max(snowflake.TimeOf(j.top).Sub(j.id.Time()), 0)+1), 1)
	return 1 + share*float64(max(j.messages, 0))/discord.MessagesPerPage
}
