// Package discord fetches provider JSON from Discord's REST API, and files from
// its CDN, within the rate limits and with a bounded number of retries.
//
// Bodies are returned as they came. No error holds the token or a URL.
package discord

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/snowflake"
)

const (
	userAgent = "DiscordBot (guildpipe, 1)"
	// maxFaults and maxThrottles bound the attempts at one request that end in
	// a transient fault, and in a 429.
	maxFaults    = 4
	maxThrottles = 10
	// outage is how many requests in a row must run out of retries for the
	// fault to be taken as general.
	outage = 60
)

// Config is how to reach Discord.
type Config struct {
	API   *url.URL
	Token string // without the "Bot " prefix
	// Rate is requests a second; 0 leaves only Discord's own limits.
	Rate float64
	// Timeout is how long an answer may stall.
	Timeout time.Duration
	// RetryWait comes before the first retry, and doubles for each after it.
	RetryWait time.Duration
	// MaxWait is the longest rate-limit wait that is sat out.
	MaxWait time.Duration
}

// Client is safe for concurrent use. A process needs only one.
type Client struct {
	config    Config
	base      string
	session   *discordgo.Session
	transport http.RoundTripper
	limiter   *limiter
	badToken  atomic.Bool
	exhausted atomic.Int64 // requests that ran out of retries since the last success
}

// New returns a client that honours the standard proxy variables.
func New(config Config) *Client {
	return &Client{
		config:  config,
		base:    strings.TrimRight(config.API.String(), "/"),
		session: &discordgo.Session{Token: "Bot " + config.Token, UserAgent: userAgent},
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     time.Minute,
			// Without pings, retries would go down the same dead connection.
			HTTP2: &http.HTTP2Config{SendPingTimeout: config.Timeout / 2, PingTimeout: config.Timeout},
		},
		limiter: newLimiter(config.Rate, config.MaxWait),
	}
}

// Config returns the client's settings, token included.
func (c *Client) Config() Config { return c.config }

// Failing reports whether so many requests in a row have failed that there is
// no point in going on for now.
func (c *Client) Failing() bool { return c.exhausted.Load() >= outage }

// Reply is a successful answer.
type Reply struct {
	// Value is valid JSON of the shape that the route promises. A null list is [].
	jsontext.Value
	// At is when the request began. It is set beside an error too.
	At time.Time
	// Flawed is set on a page of messages of which some may not pass Fit.
	Flawed bool
}

// route is one request and its place among the rate limits.
type route struct {
	name    string       // the path, without ids
	major   snowflake.ID // the channel or guild
	path    string
	list    bool // the answer is an array, not an object
	urgent  bool // it goes ahead of others in the overall rate
	salvage bool // the caller can do without single elements
}

// Guard is asked before each attempt at a request, after any wait. Its error
// ends the request.
type Guard func(context.Context) error

func (c *Client) get(ctx context.Context, r route, guard Guard) (Reply, error) {
	var faults, throttles int
	for {
		a, err := c.limiter.do(ctx, r, func() answer { return c.attempt(ctx, r, guard) })
		if err != nil {
			return Reply{At: time.Now()}, err
		}
		if a.err == nil {
			c.exhausted.Store(0)
			return Reply{Value: a.value, At: a.began, Flawed: a.flawed}, nil
		}
		if errors.Is(a.err, ErrBadToken) {
			c.badToken.Store(true)
		}
		switch {
		case ctx.Err() != nil:
			return Reply{At: a.began}, ctx.Err()
		case a.status == http.StatusTooManyRequests && throttles+1 < maxThrottles:
			throttles++ // The limiter now holds the wait.
		case a.transient && faults+1 < maxFaults:
			wait := c.config.RetryWait << faults
			faults++
			if err := sleep(ctx, max(wait+rand.N(wait/4+1), min(seconds(a.header.Get("Retry-After")), c.config.MaxWait))); err != nil {
				return Reply{At: a.began}, err
			}
		default:
			if a.transient {
				c.exhausted.Add(1)
			}
			return Reply{At: a.began}, a.err
		}
	}
}

func (c *Client) attempt(ctx context.Context, r route, guard Guard) answer {
	if c.badToken.Load() {
		return answer{began: time.Now(), err: ErrBadToken}
	}
	if guard != nil {
		if err := guard(ctx); err != nil {
			return answer{began: time.Now(), err: err}
		}
	}
	return c.send(ctx, r)
}
