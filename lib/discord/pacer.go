package discord

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// transit bounds how long a request is assumed to take to reach Discord.
	transit = 100 * time.Millisecond
	// burst is how many requests may leave together.
	burst = 5
)

// pacer holds the bot to its overall rate.
type pacer struct {
	// slots holds, for each request that fits in a window, when it is next free.
	// Discord counts arrivals, so a slot's window starts only when its request
	// has surely arrived. Even spacing alone lets jitter put one too many in a second.
	slots  chan time.Time
	window time.Duration
	// spread keeps a window's slots from all going at once, which would leave
	// none for a channel that asks for one page after another.
	spread *rate.Limiter
	// turnstile lets only one ordinary request at a time compete with urgent ones.
	turnstile chan struct{}
}

func newPacer(perSecond float64) *pacer {
	n := max(int(perSecond), 1)
	p := &pacer{
		slots: make(chan time.Time, n), window: time.Duration(float64(n) / perSecond * float64(time.Second)),
		spread: rate.NewLimiter(rate.Limit(perSecond), burst), turnstile: make(chan struct{}, 1),
	}
	for range n {
		p.slots <- time.Time{}
	}
	return p
}

// admit waits until a request may go, and then for ready. The caller sends it at
// once, and calls release on the answer.
func (p *pacer) admit(ctx context.Context, urgent bool, ready func() error) (release func(), err error) {
	if !urgent {
		select {
		case p.turnstile <- struct{}{}:
			defer func() { <-p.turnstile }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	var free time.Time
	select {
	case free = <-p.slots:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err = sleep(ctx, max(time.Until(free), p.spread.Reserve().Delay())); err == nil {
		err = ready()
	}
	if err != nil {
		p.slots <- free
		return nil, err
	}
	arrived := sync.OnceFunc(func() { p.slots <- time.Now().Add(p.window) })
	timer := time.AfterFunc(transit, arrived)
	return func() {
		timer.Stop()
		arrived()
	}, nil
}
