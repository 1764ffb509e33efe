package gateway

import (
	"math/rand/v2"
	"time"

	"guildpipe/lib/stamp"

	"golang.org/x/time/rate"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = time.Minute
	// steadyAfter is how long a connection must last for the backoff to start over.
	steadyAfter = time.Minute

	// identifySpacing is Discord's window for concurrent identifies.
	identifySpacing = 5 * time.Second
	// These allow 490 identifies a day, under half of what resets a token.
	identifyBurst = 10
	identifyEvery = 3 * time.Minute
)

// pacer decides how long to wait between connections.
type pacer struct {
	backoff    time.Duration
	spacing    time.Duration
	identifies *rate.Limiter
	notBefore  time.Time // of the next identify
}

func newPacer(spaced bool) *pacer {
	p := &pacer{identifies: rate.NewLimiter(rate.Every(identifyEvery), identifyBurst)}
	if spaced {
		p.spacing = identifySpacing
	}
	return p
}

// afterFailure returns the wait after an attempt that lasted so long.
func (p *pacer) afterFailure(lasted time.Duration) time.Duration {
	if lasted >= steadyAfter {
		p.backoff = 0
	}
	p.backoff = min(max(2*p.backoff, firstBackoff), maxBackoff)
	return p.backoff/2 + rand.N(p.backoff/2)
}

// identified notes an identify that is sent at now.
func (p *pacer) identified(now time.Time) {
	p.identifies.ReserveN(now, 1)
	refill := time.Duration((1 - p.identifies.TokensAt(now)) * float64(identifyEvery))
	p.holdIdentifies(now.Add(max(p.spacing, refill)))
}

// invalidated notes that Discord ended the session, after which it asks for a
// pause of one to five seconds.
func (p *pacer) invalidated(now time.Time) {
	if p.spacing > 0 {
		p.holdIdentifies(now.Add(time.Second + rand.N(p.spacing-time.Second)))
	}
}

func (p *pacer) holdIdentifies(until time.Time) { p.notBefore = stamp.Later(until, p.notBefore) }

func (p *pacer) untilIdentify(now time.Time) time.Duration { return max(p.notBefore.Sub(now), 0) }
