package tail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"guildpipe/lib/channel"
	"guildpipe/lib/failure"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

const (
	// maxDepth is a thread, its channel and its category.
	maxDepth = 3
	// lookupMemory is how long a lookup that settled nothing is not repeated.
	lookupMemory = time.Minute
)

// waiting counts the parked events of each channel.
type waiting struct {
	mu     sync.Mutex
	counts map[snowflake.ID]int
}

// add changes a channel's count, and returns it.
func (w *waiting) add(id snowflake.ID, n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n += w.counts[id]; n == 0 {
		delete(w.counts, id)
		return 0
	}
	if w.counts == nil {
		w.counts = map[snowflake.ID]int{}
	}
	w.counts[snowflake.ID(strings.Clone(string(id)))] = n
	return n
}

func (w *waiting) some() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.counts) > 0
}

// park sets an event aside if it needs a lookup, or must not overtake one that
// does. A deletion overtakes none, as any of them may turn out to lie under it.
func (t *tail) park(ctx context.Context, e event) (bool, error) {
	deletion := e.kind == stream.ChannelDelete || e.kind == stream.ThreadDelete
	must := e.channel != "" && t.waiting.add(e.channel, 0) > 0 || deletion && t.waiting.some()
	if !must && e.subject == ofMessage {
		verdict, next, err := t.unsettled(ctx, e.channel)
		if err != nil {
			return false, err
		}
		must = next != "" || verdict.Decision == scope.Unknown
	}
	if !must {
		return false, nil
	}
	t.waiting.add(e.channel, 1)
	return true, t.parked.pass(e)
}

// unsettled returns a channel's verdict, and the lookup that could change it.
func (t *tail) unsettled(ctx context.Context, id snowflake.ID) (scope.Verdict, snowflake.ID, error) {
	verdict, err := t.Gate.Decide(ctx, id)
	if err != nil || !verdict.Deleted {
		return verdict, verdict.Missing, err
	}
	// A deleted category's channels live on, though their updates may come later.
	var child snowflake.ID
	for range maxDepth {
		known, err := t.Gate.Channel(ctx, id)
		switch {
		case known == nil:
			return verdict, "", err
		case known.DeletedAt.IsZero():
			child, id = id, known.ParentID
		case known.Kind == channel.Category:
			return verdict, child, nil
		default:
			return verdict, "", nil
		}
	}
	return verdict, "", nil
}

// unpark handles the parked lane.
func (t *tail) unpark(online context.Context, e event) error {
	defer t.waiting.add(e.channel, -1)
	local := context.WithoutCancel(online)
	if e.subject != ofMessage {
		return t.deliver(local, e)
	}
	verdict, cause, err := t.settle(online, e)
	if err != nil {
		return err
	}
	if verdict.Decision != scope.Unknown || verdict.Admit || !e.carriesContent() {
		return t.deliver(local, e)
	}
	// Not knowing is neither permission nor exclusion: it is work left to do.
	if taken, err := t.takes(local, e); err != nil || !taken {
		t.status.ignored()
		return err
	}
	return t.fail(e, fmt.Errorf("its scope is unknown: %w", cmp.Or(cause, errors.New(verdict.Why))))
}

// lookups remembers recent ones, by channel. Only the parked lane uses it.
type lookups map[snowflake.ID]lookup

type lookup struct {
	at  time.Time
	err error
}

// settle looks up what is not known of the event's channel and its ancestors.
// Unlike a crawl it does so with no policy too, since no list is about to name
// them. cause is why a lookup failed; err ends the tail.
func (t *tail) settle(online context.Context, e event) (verdict scope.Verdict, cause, err error) {
	maps.DeleteFunc(t.lookups, func(_ snowflake.ID, l lookup) bool { return time.Since(l.at) > lookupMemory })
	for {
		var next snowflake.ID
		verdict, next, err = t.unsettled(context.WithoutCancel(online), e.channel)
		if earlier, tried := t.lookups[next]; err != nil || next == "" || tried {
			return verdict, earlier.err, err
		}
		if _, _, cause = t.Lookup(online, e.guild, next); cause != nil {
			t.schedule.soon()
		}
		t.lookups[snowflake.ID(strings.Clone(string(next)))] = lookup{time.Now(), cause}
	}
}

// fail records that a create or an update is still to be made good. It does so
// even when the tail is stopping, since the event will not come again. If the
// cause is one that ends the tail, the repair that this prompts meets it too.
func (t *tail) fail(e event, cause error) error {
	failed := failure.New(e.record().Work(e.messages[0]), cause)
	if !errors.Is(cause, context.Canceled) {
		t.Log.Warnf("message %s in channel %s: %s; repair will fetch it", e.messages[0], e.channel, failed.Message)
	}
	t.schedule.soon()
	return t.Emit(&stream.Record{Kind: stream.Failure, At: e.at, Failure: failed})
}
