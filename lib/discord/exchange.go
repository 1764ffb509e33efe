package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unsafe"

	"github.com/bwmarrin/discordgo"
	"github.com/tidwall/gjson"

	"guildpipe/lib/failure"
	"guildpipe/lib/jsontext"
)

const (
	// maxBody is far above any real page, and keeps a record within a line.
	maxBody = 32 << 20
	// patience is how many timeouts a slow but moving answer may take in all.
	patience = 8
	// maxQuote bounds what an error repeats of Discord's words.
	maxQuote = 200
)

var errTooLarge = &BodyError{fmt.Sprintf("larger than %d MiB", maxBody>>20)}

// answer is the result of one attempt.
type answer struct {
	began     time.Time
	status    int // 0 if none arrived
	header    http.Header
	body      string
	value     jsontext.Value // body, once it has been checked
	err       error
	transient bool
	flawed    bool
}

// exchange sits under discordgo, which hides a response's status and headers,
// and would read a body of any size for any time.
type exchange struct {
	transport http.RoundTripper
	timeout   time.Duration
	stall     *time.Timer

	status int
	header http.Header
	body   io.ReadCloser
	read   int
}

// RoundTrip shows discordgo every answer as a plain 200, which keeps its own
// limiter, retries and redirects out of play.
func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := x.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	x.status, x.header, x.body = response.StatusCode, response.Header, response.Body
	return &http.Response{StatusCode: http.StatusOK, Body: x}, nil
}

func (x *exchange) Read(p []byte) (int, error) {
	x.stall.Reset(x.timeout)
	n, err := x.body.Read(p)
	if x.read += n; x.read > maxBody {
		return n, errTooLarge
	}
	return n, err
}

func (x *exchange) Close() error { return x.body.Close() }

func (c *Client) send(ctx context.Context, r route) answer {
	attempt, cancel := context.WithTimeout(ctx, patience*c.config.Timeout)
	defer cancel()
	x := &exchange{transport: c.transport, timeout: c.config.Timeout, stall: time.AfterFunc(c.config.Timeout, cancel)}
	defer x.stall.Stop()

	a := answer{began: time.Now()}
	body, err := c.session.RequestWithLockedBucket(http.MethodGet, c.base+r.path, "", nil,
		discordgo.NewRatelimiter().LockBucket(""), 0,
		discordgo.WithContext(attempt), discordgo.WithClient(&http.Client{Transport: x}))
	// Nothing else holds body, so it need not be copied.
	a.status, a.header, a.body = x.status, x.header, strings.TrimSpace(unsafe.String(unsafe.SliceData(body), len(body)))

	switch {
	case a.status != 0 && a.status != http.StatusOK:
		refusal := c.refusal(a)
		a.err, a.transient = refusal, a.status >= 500 || a.status == http.StatusRequestTimeout || refusal.Code == overloaded
	case errors.Is(err, errTooLarge):
		a.err = err
	case err != nil && attempt.Err() != nil:
		a.err, a.transient = fmt.Errorf("the answer stalled for over %s: %w", c.config.Timeout, context.DeadlineExceeded), true
	case err != nil:
		a.err, a.transient = &NetworkError{c.scrub(withoutURL(err).Error())}, true
	default:
		a.err = a.check(r)
		a.transient = a.err != nil
	}
	return a
}

func (c *Client) refusal(a answer) *StatusError {
	body := a.fields()
	return &StatusError{
		Status:  a.status,
		Code:    Code(gjson.Get(body, "code").Int()),
		Message: cmp.Or(c.scrub(gjson.Get(body, "message").Str), http.StatusText(a.status), "unexpected status"),
	}
}

// scrub makes a server's words safe to print and to store.
func (c *Client) scrub(text string) string {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, c.config.Token, "[redacted]"))
	runes := []rune(failure.Redact(text))
	return string(runes[:min(len(runes), maxQuote)])
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// retryAfter reads a 429. One that is not Discord's own comes from its edge,
// and applies to the whole address.
func (a answer) retryAfter(now time.Time) (wait time.Duration, global bool) {
	body := a.fields()
	header := a.header.Get("Retry-After")
	wait = max(seconds(gjson.Get(body, "retry_after").String()), seconds(header))
	if date, err := http.ParseTime(header); err == nil {
		wait = max(wait, date.Sub(now))
	}
	global = body == "" || gjson.Get(body, "global").Bool() ||
		a.header.Get("X-RateLimit-Global") != "" || a.header.Get("X-RateLimit-Scope") == "global"
	return cmp.Or(wait, time.Second), global
}

// fields returns the body of a refusal, or "" if it is not a JSON object.
func (a answer) fields() string {
	if !strings.HasPrefix(a.body, "{") || jsontext.Check(a.body) != nil {
		return ""
	}
	return a.body
}

// check holds the body of a 200 to what the route promises.
func (a *answer) check(r route) error {
	opening, name := "{", "object"
	if r.list {
		if a.body == "null" {
			a.body = "[]"
		}
		opening, name = "[", "array"
	}
	if !strings.HasPrefix(a.body, opening) {
		return &BodyError{"not a JSON " + name + "; check for a proxy or sign-in page in the way"}
	}
	var err error
	switch a.value, err = outline(a.body, 2); { // The members of a page's messages.
	case err == nil:
		return nil
	case errors.Is(err, jsontext.ErrSyntax) || !json.Valid([]byte(a.body)):
		return &BodyError{"the JSON is cut short or malformed"}
	case r.salvage:
		a.flawed = true
		return nil
	default:
		return err
	}
}

// Fit reports why provider JSON cannot travel inside a record.
func Fit(raw string) error {
	_, err := outline(raw, 0)
	return err
}

func outline(raw string, levels int) (jsontext.Value, error) {
	value, err := jsontext.Outline(raw, jsontext.MaxDepth-2, levels) // The record, and a page's array.
	if errors.Is(err, jsontext.ErrEncoding) {
		err = &BodyError{"the JSON is not UTF-8"}
	}
	return value, err
}
