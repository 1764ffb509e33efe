package discord

import (
	"context"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// minSweep is how many buckets may gather before idle ones are dropped.
const minSweep = 256

// limiter holds requests back until both their bucket and the bot's overall
// allowance have room.
type limiter struct {
	maxWait time.Duration
	pacer   *pacer // nil for no pacing of our own

	mu          sync.Mutex
	pausedUntil time.Time
	hashes      map[string]string // route to X-RateLimit-Bucket
	buckets     map[bucketKey]*bucket
	sweepAt     int
}

type bucketKey struct {
	name  string // the hash, or the route until that is known
	major snowflake.ID
}

// bucket runs one request at a time, so the last answer's headers are exact.
type bucket struct {
	turn   chan struct{}
	users  int
	openAt time.Time
}

func newLimiter(rate float64, maxWait time.Duration) *limiter {
	l := &limiter{maxWait: maxWait, hashes: map[string]string{}, buckets: map[bucketKey]*bucket{}, sweepAt: minSweep}
	if rate > 0 {
		l.pacer = newPacer(rate)
	}
	return l
}

// do calls send when the request may go, and learns from the answer.
func (l *limiter) do(ctx context.Context, r route, send func() answer) (answer, error) {
	b := l.join(r)
	defer l.leave(b)
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
	if err := l.await(ctx, r); err != nil {
		return answer{}, err
	}
	if l.pacer != nil {
		release, err := l.pacer.admit(ctx, r.urgent, func() error { return l.await(ctx, r) }) // A 429 may come meanwhile.
		if err != nil {
			return answer{}, err
		}
		defer release()
	}
	a := send()
	l.learn(r, a)
	return a, nil
}

// await waits out the bucket's reset and any global pause.
func (l *limiter) await(ctx context.Context, r route) error {
	for {
		l.mu.Lock()
		paused, until := l.pausedUntil, stamp.Later(l.pausedUntil, l.bucketOf(r).openAt)
		l.mu.Unlock()
		wait := time.Until(until)
		if wait <= 0 {
			return nil
		}
		if wait > l.maxWait {
			return &WaitError{Until: until, Global: time.Until(paused) > l.maxWait}
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (l *limiter) learn(r route, a answer) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if hash := a.header.Get("X-RateLimit-Bucket"); hash != "" {
		l.hashes[r.name] = hash
	}
	b := l.bucketOf(r)
	if a.header.Get("X-RateLimit-Remaining") == "0" {
		extend(&b.openAt, now.Add(resetAfter(a.header, now)))
	}
	if a.status != http.StatusTooManyRequests {
		return
	}
	if wait, global := a.retryAfter(now); global {
		extend(&l.pausedUntil, now.Add(wait))
	} else {
		extend(&b.openAt, now.Add(wait))
	}
}

func (l *limiter) join(r route) *bucket {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.buckets) >= l.sweepAt {
		now := time.Now()
		maps.DeleteFunc(l.buckets, func(_ bucketKey, b *bucket) bool { return b.users == 0 && b.openAt.Before(now) })
		l.sweepAt = max(minSweep, 2*len(l.buckets))
	}
	b := l.bucketOf(r)
	b.users++
	return b
}

func (l *limiter) leave(b *bucket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b.users--
}

// bucketOf needs l.mu held.
func (l *limiter) bucketOf(r route) *bucket {
	key := bucketKey{r.name, r.major}
	if hash, ok := l.hashes[r.name]; ok {
		key.name = hash
	}
	b := l.buckets[key]
	if b == nil {
		b = &bucket{turn: make(chan struct{}, 1)}
		l.buckets[key] = b
	}
	return b
}

func extend(t *time.Time, to time.Time) { *t = stamp.Later(to, *t) }

// resetAfter prefers the relative header, which needs no agreement of clocks.
func resetAfter(header http.Header, now time.Time) time.Duration {
	if after := header.Get("X-RateLimit-Reset-After"); after != "" {
		return seconds(after) + time.Millisecond // The header is rounded to this.
	}
	if reset := seconds(header.Get("X-RateLimit-Reset")); reset > 0 {
		return time.Unix(0, 0).Add(reset).Sub(now)
	}
	return 0
}

// seconds reads a decimal number of seconds. Anything else is 0.
func seconds(s string) time.Duration {
	const longest = 1 << 33 // Still fits a Duration.
	if n, err := strconv.ParseFloat(s, 64); err == nil && n > 0 {
		return time.Duration(min(n, longest) * float64(time.Second))
	}
	return 0
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
