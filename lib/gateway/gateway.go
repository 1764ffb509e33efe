// Package gateway keeps a connection to Discord's Gateway alive and hands over
// its dispatches in order, undecoded.
package gateway

import (
	"context"
	"errors"
	"net/url"
	"time"
)

// The dispatches that concern the connection. Every Ready begins a new
// session, and what happened before it was not delivered.
const (
	Ready   = "READY"
	Resumed = "RESUMED"
)

// Dispatch is one event.
type Dispatch struct {
	// Type is empty for a frame that could not be read.
	Type string
	// Data is valid JSON, byte for byte as it was sent.
	Data string
	// At is when it was received.
	At time.Time
}

// Listener hears what happens on the connection. Its methods are called from
// one goroutine, which also reads the heartbeat's replies: they must not wait.
type Listener interface {
	// Dispatch takes an event. An error ends Run.
	Dispatch(Dispatch) error
	// Disconnected says why there is no connection, and when the next try is.
	Disconnected(cause error, wait time.Duration)
	// MembersRefused says that the connection goes on without member events.
	MembersRefused()
}

// Config says where and how to connect.
type Config struct {
	Token string
	// API is the REST base URL, which decides which Gateway URLs are trusted.
	API *url.URL
	// Locate returns the body of GET /gateway/bot. It is asked before every
	// identify, and is tried again unless its error wraps a *FatalError.
	Locate func(context.Context) (string, error)
	// Members asks for member events, which take a privileged intent.
	Members bool
	// Paced keeps identifies as far apart as Discord wants them. Their number
	// is capped either way.
	Paced bool
}

// FatalError is a failure that another attempt cannot mend.
type FatalError struct{ Err error }

func (e *FatalError) Error() string { return e.Err.Error() }
func (e *FatalError) Unwrap() error { return e.Err }

// session is what a connection needs in order to go on where another stopped.
type session struct {
	id, url string
}

type client struct {
	Config
	listener Listener
	pacer    *pacer
	session  session // zero when the next connection must identify
	seq      int64   // the last dispatch's number in the session
	// failedResumes counts attempts in a row that did not get a session back.
	failedResumes int
}

// maxFailedResumes is when the resume URL is given up for dead.
const maxFailedResumes = 4

// Run connects, and connects again whenever it has to. It returns nil when ctx
// ends, and otherwise a *FatalError.
func Run(ctx context.Context, config Config, listener Listener) error {
	c := &client{Config: config, listener: listener, pacer: newPacer(config.Paced)}
	for {
		began := time.Now()
		err := c.connect(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Being stopped is how a run is meant to end.
		}
		if err = c.digest(err); errors.As(err, new(*FatalError)) {
			return err
		}
		wait := c.pacer.afterFailure(time.Since(began))
		if c.session.id == "" {
			wait = max(wait, c.pacer.untilIdentify(time.Now()))
		}
		listener.Disconnected(err, wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
	}
}

// connect runs one connection, and returns what ended it.
func (c *client) connect(ctx context.Context) error {
	address := c.session.url
	if c.session.id != "" {
		c.failedResumes++
	} else {
		body, err := c.Locate(ctx)
		if err != nil {
			return err
		}
		if address, err = c.entrance(body); err != nil {
			return err
		}
		c.session.url, c.seq = address, 0
	}
	conn, err := dial(ctx, address)
	if err != nil {
		return err
	}
	return conn.serve(ctx, c)
}
