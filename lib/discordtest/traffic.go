package discordtest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"guildpipe/lib/snowflake"
)

// Stats counts what the server was asked since the start or ResetStats.
type Stats struct {
	Requests        int // to the API; CDN and Gateway apart
	ByRoute         map[Route]int
	MessageRequests map[snowflake.ID]int // pages and single messages, by channel
	MessagesServed  int
	RateLimited     int // 429s of Options.RateLimit
	Refused         int // 401s and 403s
	Faults          int
	CDNRequests     int
	CDNSawToken     bool

	Identifies int
	Resumes    int
	Heartbeats int
	Intents    int // of the last identify

	Log []Request
}

// Request is one HTTP request, in the order of arrival.
type Request struct {
	At    time.Time
	Route Route
	URL   string // path and query, without the API's prefix
}

// traffic is what the server knows of its clients' requests.
type traffic struct {
	mu      sync.Mutex
	stats   Stats
	faults  []*armedFault
	windows map[string]*window
}

// Stats returns a copy of the counts.
func (s *Server) Stats() Stats {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	stats := s.traffic.stats
	stats.ByRoute, stats.MessageRequests = maps.Clone(stats.ByRoute), maps.Clone(stats.MessageRequests)
	stats.Log = slices.Clone(stats.Log)
	return stats
}

// ResetStats starts the counts again.
func (s *Server) ResetStats() {
	s.count(func(stats *Stats) { *stats = Stats{ByRoute: map[Route]int{}, MessageRequests: map[snowflake.ID]int{}} })
}

func (s *Server) count(add func(*Stats)) {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	add(&s.traffic.stats)
}

func (s *Server) countRequest(route Route, r *http.Request) {
	s.count(func(stats *Stats) {
		stats.ByRoute[route]++
		stats.Log = append(stats.Log, Request{time.Now(), route, strings.TrimPrefix(r.URL.RequestURI(), apiPrefix)})
		switch route {
		case RouteGateway:
		case RouteCDN:
			stats.CDNRequests++
			stats.CDNSawToken = stats.CDNSawToken || r.Header.Get("Authorization") != ""
		case RouteMessages, RouteMessage:
			stats.MessageRequests[snowflake.ID(r.PathValue("channel"))]++
			stats.Requests++
		default:
			stats.Requests++
		}
	})
}

// serve wraps an endpoint in statistics, the token check, limits and faults.
func (s *Server) serve(route Route, answer endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.countRequest(route, r)
		options := s.currentOptions()
		out, refused := s.admit(route, options, w, r)
		s.pause(r, options.Latency)
		if refused {
			s.send(w, out)
			return
		}
		build := func() reply {
			defer s.read()()
			return answer(r)
		}
		if fault := s.takeFault(route, r); fault != nil {
			s.misbehave(fault, w, r, build)
			return
		}
		s.send(w, build())
	}
}

func (s *Server) admit(route Route, options Options, w http.ResponseWriter, r *http.Request) (out reply, refused bool) {
	switch {
	case route == RouteCDN:
	case r.Header.Get("Authorization") != "Bot "+Token:
		return refusal(http.StatusUnauthorized, 0), true
	case options.RateLimit:
		return s.limit(route, w, r)
	}
	return reply{}, false
}

// pause waits, unless the client or the server goes away first.
func (s *Server) pause(r *http.Request, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-r.Context().Done():
	case <-s.closing:
	}
}

func (s *Server) send(w http.ResponseWriter, out reply) {
	s.count(func(stats *Stats) {
		stats.MessagesServed += out.messages
		if out.status == http.StatusUnauthorized || out.status == http.StatusForbidden {
			stats.Refused++
		}
	})
	out.writeHeader(w)
	_, _ = w.Write(out.body) // A client may hang up.
}

func (out reply) writeHeader(w http.ResponseWriter) {
	w.Header().Set("Content-Type", cmp.Or(out.contentType, "application/json"))
	w.Header().Set("Content-Length", strconv.Itoa(len(out.body)))
	w.WriteHeader(out.status)
}
