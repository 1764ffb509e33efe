package tail

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
	"guildpipe/lib/worker"
)

// countsEvery is how often a change in the counts alone is reported.
const countsEvery = time.Second

// status is the tail's state, as all its goroutines add to it.
type status struct {
	phaseChanged chan struct{}

	mu          sync.Mutex
	state       worker.State
	lastMessage snowflake.ID
	online      bool
	session     time.Time // when the latest one began

	// What was last reported. One goroutine at a time reports.
	reported        worker.State
	reportedMessage snowflake.ID
}

func newStatus() *status {
	return &status{phaseChanged: make(chan struct{}, 1),
		state: worker.State{Phase: worker.Connecting, PID: os.Getpid(), StartedAt: time.Now().UTC(), MembersIntent: true}}
}

func (s *status) change(fn func(*worker.State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.state.Phase
	fn(&s.state)
	switch {
	case s.state.Phase == worker.Stopped || s.state.Phase == worker.Failed:
	case !s.online:
		s.state.Phase = worker.Connecting
	case s.state.RepairedAt.Before(s.session):
		s.state.Phase = worker.CatchingUp
	default:
		s.state.Phase = worker.Live
	}
	if s.state.Phase != before {
		select {
		case s.phaseChanged <- struct{}{}:
		default:
		}
	}
}

func (s *status) connected(anew bool) {
	s.change(func(w *worker.State) {
		if s.online, w.Error = true, ""; anew {
			s.session = time.Now()
		}
	})
}

func (s *status) disconnected(why string) {
	s.change(func(w *worker.State) { s.online, w.Error = false, why })
}

func (s *status) neverConnected() (why string, never bool) {
	s.change(func(w *worker.State) { why, never = cmp.Or(w.Error, "no answer yet"), s.session.IsZero() })
	return why, never
}

func (s *status) withoutMembers() { s.change(func(w *worker.State) { w.MembersIntent = false }) }
func (s *status) ignored()        { s.change(func(w *worker.State) { w.Ignored++ }) }

func (s *status) malformed() (count int64) {
	s.change(func(w *worker.State) {
		w.Malformed++
		count = w.Malformed
	})
	return count
}

func (s *status) repaired(began time.Time) {
	s.change(func(w *worker.State) { w.RepairedAt = began.UTC() })
}

func (s *status) passed(e event) {
	s.change(func(w *worker.State) {
		if w.Events++; e.at.After(w.LastEventAt) {
			w.LastEventAt = e.at.UTC()
		}
		if e.subject == ofMessage {
			s.lastMessage = e.messages[len(e.messages)-1]
		}
	})
}

func (s *status) end(cause error) {
	s.change(func(w *worker.State) {
		if w.Phase, w.Error = worker.Stopped, ""; cause != nil {
			w.Phase, w.Error = worker.Failed, failure.Redact(cause.Error())
		}
	})
}

func (t *tail) keepReporting(ctx context.Context) error {
	for ticks := time.Tick(countsEvery); ctx.Err() == nil; {
		if err := t.report(); err != nil {
			return err
		}
		select {
		case <-ticks:
		case <-t.status.phaseChanged:
		case <-ctx.Done():
		}
	}
	return nil
}

// report writes the state, unless the last report is recent and still true.
func (t *tail) report() error {
	s, now := t.status, time.Now()
	var state worker.State
	var lastMessage snowflake.ID
	s.change(func(w *worker.State) { state, lastMessage = *w, s.lastMessage })
	if t.options.Narrowed() { // Either would say that the archive is up to date.
		if state.RepairedAt = (time.Time{}); state.Phase == worker.Live {
			state.Phase = worker.Narrowed
		}
	}
	state.Backlog, state.ReportedAt = t.backlog(), s.reported.ReportedAt
	if state == s.reported && now.Sub(state.ReportedAt) < worker.Interval-countsEvery {
		return nil
	}
	if lastMessage != s.reportedMessage {
		if err := t.Set(statekey.LastEvent, string(lastMessage), "", now); err != nil {
			return err
		}
	}
	state.ReportedAt = now.UTC()
	s.reported, s.reportedMessage = state, lastMessage
	value, err := state.Encode()
	if err != nil {
		return err
	}
	return t.Set(statekey.TailWorker, value, "", now)
}
