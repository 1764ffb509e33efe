package tail

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"guildpipe/lib/channel"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
)

const (
	// maxDepth is a thread, its channel and its category.
	maxDepth = 3
	// lookupMemory is how long a lookup that settled nothing is not repeated.
	lookupMemory = time.Minute
)

// within reports whether a channel is one of places, or is known to lie under one.
func (t *tail) within(ctx context.Context, id snowflake.ID, places ...snowflake.ID) (bool, error) {
	for range maxDepth {
		if slices.Contains(places, id) {
			return true, nil
		}
		known, err := t.Gate.Channel(ctx, id)
		if known == nil {
			return false, err
		}
		id = known.ParentID
	}
	return false, nil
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
