package discordtest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// HTMLPage is a body such as a proxy in front of Discord sends.
const HTMLPage = "<!DOCTYPE html><html><head><title>Something went wrong</title></head><body>Try again later.</body></html>"

// Fault makes chosen requests misbehave. Its effects apply in the order of
// the fields. A request takes the first fault that matches.
type Fault struct {
	Route Route  // default: any
	Path  string // a part of the path and query, such as an id; default: any
	Skip  int    // matching requests to leave alone first
	Count int    // requests to hit; default: all, until the fault is cleared

	// Before runs before the world is read, and may change it or block.
	Before func(*http.Request)
	Stall  time.Duration
	// Handler answers in the server's place.
	Handler http.HandlerFunc

	Status int    // with Code, Discord's JSON error
	Code   int    // Discord's error code
	Body   string // sent as it is, with Status or 200; as HTML if it starts with "<"
	// RetryAfter makes the reply a 429 of Scope, which defaults to UserScope.
	RetryAfter time.Duration
	Scope      Scope
	// Repeat answers every hit on a path with the reply to the first, whatever
	// the cursor.
	Repeat bool
	Header http.Header

	// After runs when the reply is made but not yet sent, so that a change made
	// in it leaves the reply stale.
	After func(*http.Request)
	// Cut hangs up halfway through the body.
	Cut bool
}

type armedFault struct {
	Fault
	seen  int
	first sync.Map // path to reply, for Repeat
}

// Inject arms a fault, and returns the function that clears it.
func (s *Server) Inject(fault Fault) (clearFault func()) {
	armed := &armedFault{Fault: fault}
	t := &s.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults = append(t.faults, armed)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.faults = slices.DeleteFunc(t.faults, func(f *armedFault) bool { return f == armed })
	}
}

// ClearFaults clears every fault.
func (s *Server) ClearFaults() {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	s.traffic.faults = nil
}

func (s *Server) takeFault(route Route, r *http.Request) *armedFault {
	t := &s.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.faults {
		if cmp.Or(f.Route, route) != route || !strings.Contains(r.URL.RequestURI(), f.Path) {
			continue
		}
		if f.seen++; f.seen > f.Skip && (f.Count == 0 || f.seen <= f.Skip+f.Count) {
			t.stats.Faults++
			return f
		}
	}
	return nil
}

func (s *Server) misbehave(f *armedFault, w http.ResponseWriter, r *http.Request, build func() reply) {
	if s.intercept(f, w, r) {
		return
	}
	out, replaced := f.replacement(w)
	if !replaced {
		out = build()
	}
	if f.Repeat {
		first, _ := f.first.LoadOrStore(r.URL.Path, out)
		out, _ = first.(reply)
	}
	maps.Copy(w.Header(), f.Header)
	if f.After != nil {
		f.After(r)
	}
	if !f.Cut {
		s.send(w, out)
		return
	}
	out.writeHeader(w)
	_, _ = w.Write(out.body[:len(out.body)/2]) // net/http hangs up on a short body.
}

// intercept applies the effects that come before any reply, and reports
// whether one of them has answered.
func (s *Server) intercept(f *armedFault, w http.ResponseWriter, r *http.Request) bool {
	if f.Before != nil {
		f.Before(r)
	}
	if s.pause(r, f.Stall); r.Context().Err() != nil { // The client has gone, so nothing is served or counted.
		return true
	}
	if f.Handler != nil {
		f.Handler(w, r)
	}
	return f.Handler != nil
}

func (f *Fault) replacement(w http.ResponseWriter) (out reply, replaced bool) {
	switch {
	case f.RetryAfter > 0:
		out = tooManyRequests(w, cmp.Or(f.Scope, UserScope), f.RetryAfter)
	case f.Status != 0 || f.Body != "":
		out = refusal(cmp.Or(f.Status, http.StatusOK), f.Code)
	default:
		return reply{}, false
	}
	if f.Body != "" {
		out.body = []byte(f.Body)
	}
	if strings.HasPrefix(f.Body, "<") {
		out.contentType = "text/html; charset=utf-8"
	}
	return out, true
}
