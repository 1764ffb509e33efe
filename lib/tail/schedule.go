package tail

import (
	"context"
	"sync"
	"time"
)

// restFactor keeps repairs that events prompt to a tenth of the time.
const restFactor = 9

// schedule decides when the next repair begins. Requests coalesce, and one that
// is made during a repair is for the next.
type schedule struct {
	every time.Duration
	wake  chan struct{}

	mu       sync.Mutex
	due      time.Time
	required bool      // a gap is known, not merely possible
	prompted bool      // an event has asked for a repair
	rested   time.Time // when prompting takes effect
	closed   bool
}

// newSchedule has the first repair follow the first session. If that does not
// come, REST goes ahead alone.
func newSchedule(every time.Duration) *schedule {
	now := time.Now()
	first := now.Add(30 * time.Second)
	return &schedule{every: every, wake: make(chan struct{}, 1), due: first, rested: first}
}

func (s *schedule) change(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *schedule) advance(to time.Time) {
	if to.Before(s.due) {
		s.due = to
	}
}

// require asks for a repair within d, even if the schedule closes first.
func (s *schedule) require(d time.Duration) {
	s.change(func() {
		s.required = true
		s.advance(time.Now().Add(d))
	})
}

// soon asks for a repair once the last one has been rested from.
func (s *schedule) soon() { s.change(func() { s.prompted = true }) }

// close lets no repair begin but one that is required.
func (s *schedule) close() { s.change(func() { s.closed = true }) }

// finished notes a repair that began at a time, and asks for another within next.
func (s *schedule) finished(began time.Time, next time.Duration) {
	s.change(func() {
		now := time.Now()
		s.rested = now.Add(restFactor * now.Sub(began))
		s.advance(now.Add(min(next, s.every)))
	})
}

// await reports, once it is time, whether a repair is to begin.
func (s *schedule) await(ctx context.Context) bool {
	for ctx.Err() == nil {
		wait, closed := s.take()
		if wait <= 0 || closed {
			return wait <= 0
		}
		select {
		case <-time.After(wait):
		case <-s.wake:
		case <-ctx.Done():
		}
	}
	return false
}

// take returns how long it is until the next repair, and claims one that is due.
func (s *schedule) take() (wait time.Duration, closed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.prompted {
		s.advance(s.rested)
	}
	wait = time.Until(s.due)
	switch {
	case s.closed && !s.required:
		return time.Hour, true
	case s.closed || wait <= 0:
		// finished sets the real time; until then only a request can.
		s.due, s.required, s.prompted = time.Now().AddDate(100, 0, 0), false, false
		return 0, s.closed
	}
	return wait, false
}
