// Package discordtest is a scriptable fake Discord on loopback: the REST API,
// the attachment CDN and the Gateway, over a world whose truth is known.
//
//	s, err := discordtest.Start(discordtest.Options{})
//	general := s.AddGuild("Lab").Text("general")
//	general.Post("hello").Edit("hello again")
//
// Every change is dispatched on the Gateway unless it is made inside Silently.
// All methods may be called from any goroutine, fault hooks included. A script
// that asks for the impossible, such as a thread in a category, panics.
//
// The package shares no rule with the code that it judges: it does its own
// permission arithmetic and writes its own JSON.
package discordtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"guildpipe/lib/snowflake"
)

// Token is the only bot token that the server accepts.
const Token = "ZmFrZS1ib3QtZm9yLXRlc3Rz.GfAkE0.only-the-fake-discord-accepts-this"

// Options sets how the server behaves. The zero value is a fast, permissive
// Discord that has granted the bot both privileged intents.
type Options struct {
	NoContentIntent bool // messages come back blank
	NoMembersIntent bool // the member list is refused
	// ListHidden lists channels that the bot cannot view, as Discord once did.
	// Otherwise REST omits them and the Gateway sends obfuscated stubs.
	ListHidden bool

	ThreadPage  int // most archived threads in a reply, if below the request's limit
	MessagePage int // the same for messages
	MemberPage  int // the same for members

	// RateLimit allows 5 requests a second for each route and channel or
	// guild, and 50 a second in all.
	RateLimit bool
	Latency   time.Duration // added to every HTTP reply

	URLLifetime time.Duration // of signed attachment URLs; default 24 hours
	Heartbeat   time.Duration // the interval in the Gateway's hello; default 41.25 s
	NoAcks      bool          // the Gateway leaves heartbeats unanswered
}

// Server is a running fake Discord.
type Server struct {
	// URL is the API's base, the value for --api-url.
	URL string
	// BotID is the bot's user id.
	BotID snowflake.ID

	host    string
	mux     *http.ServeMux
	http    *http.Server
	closing chan struct{}
	closed  sync.Once

	mu       sync.RWMutex // guards the world: all fields down to the next gap
	options  Options
	guilds   []*Guild
	channels map[snowflake.ID]*Channel
	files    map[int64]*file
	sessions map[string]*session
	sockets  map[*socket]struct{}
	lastID   int64
	lastOld  int64
	silent   int

	signatures   atomic.Uint64 // how many URLs have been signed
	expiredBelow atomic.Uint64

	traffic traffic
}

// Start serves an empty Discord on a free loopback port.
func Start(options Options) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the fake Discord: %w", err)
	}
	s := &Server{
		host:     listener.Addr().String(),
		closing:  make(chan struct{}),
		options:  options,
		channels: map[snowflake.ID]*Channel{},
		files:    map[int64]*file{},
		sessions: map[string]*session{},
		sockets:  map[*socket]struct{}{},
		lastOld:  snowflake.Floor(time.Date(2016, 1, 1, 0, 0, 0, 0, time.UTC)),
	}
	s.URL = "http://" + s.host + apiPrefix
	s.BotID = s.oldID()
	s.ResetStats()
	s.mux = s.routes()
	s.http = &http.Server{Handler: s.mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // Returns when Close is called.
	return s, nil
}

// Close stops the server and cuts its connections.
func (s *Server) Close() {
	s.closed.Do(func() { close(s.closing) })
	_ = s.http.Close()
	s.Drop()
}

// Handle serves a further pattern of http.ServeMux at the server's address,
// outside its statistics, faults and limits.
func (s *Server) Handle(pattern string, handler http.HandlerFunc) { s.mux.Handle(pattern, handler) }

// Configure changes the options of a running server.
func (s *Server) Configure(change func(*Options)) {
	defer s.lock()()
	change(&s.options)
}

// Silently makes changes of which the Gateway says nothing.
func (s *Server) Silently(changes func()) {
	add := func(n int) {
		defer s.lock()()
		s.silent += n
	}
	add(1)
	defer add(-1)
	changes()
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) read() (unlock func()) {
	s.mu.RLock()
	return s.mu.RUnlock
}

func (s *Server) currentOptions() Options {
	defer s.read()()
	return s.options
}

// idStep leaves room after each id for those of a message's attachments.
const idStep = 64

// newID returns an unused id of the time at, or of the present if at is zero.
func (s *Server) newID(at time.Time) int64 {
	if !at.IsZero() {
		s.lastOld += idStep
		return snowflake.Floor(at) + s.lastOld%(1<<22)
	}
	s.lastID = max(s.lastID+idStep, snowflake.Floor(time.Now()))
	return s.lastID
}

// oldID returns an id from before any message, so that a script may backdate
// messages without making them older than their channel or author.
func (s *Server) oldID() snowflake.ID {
	s.lastOld += 1<<22 + idStep
	return snowflake.FromInt(s.lastOld)
}

// object is a JSON object that is not on a hot path.
type object map[string]any

func encode(v any) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic("discordtest: " + err.Error())
	}
	return b
}

// orNull makes an empty value encode as null.
func orNull[T ~string](s T) any {
	if s == "" {
		return nil
	}
	return s
}

const timeLayout = "2006-01-02T15:04:05.000000+00:00"

func timestamp(t time.Time) string { return t.UTC().Format(timeLayout) }

// pageSize applies one of the options' caps to a request's limit.
func pageSize(limit, most int) int { return min(limit, cmp.Or(most, limit)) }
