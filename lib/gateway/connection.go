package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"
)

const (
	// maxFrame is several times the GUILD_CREATE of a guild at Discord's limits.
	maxFrame = 16 << 20
	// patience bounds each step of getting a session, and each write.
	patience = 30 * time.Second
	// closePatience bounds the wait to say goodbye.
	closePatience = 200 * time.Millisecond
)

var (
	errNoAck       = errors.New("the Gateway stopped answering heartbeats")
	errReconnect   = errors.New("the Gateway asked for a new connection")
	errInvalidated = errors.New("the Gateway invalidated the session")
)

// connection is one socket. One goroutine reads it, and another beats.
type connection struct {
	socket  *websocket.Conn
	buffer  bytes.Buffer
	writing sync.Mutex
	seq     atomic.Int64
	// heard says that the peer has shown life since the last beat. A dispatch
	// counts, since in a burst the acknowledgement queues behind it.
	heard atomic.Bool
}

func dial(ctx context.Context, address string) (*connection, error) {
	// The dialer honours a context's deadline during the handshake, but not its
	// cancellation.
	release := func() bool { return false }
	dialer := websocket.Dialer{
		Proxy:            http.ProxyFromEnvironment,
		HandshakeTimeout: patience,
		ReadBufferSize:   64 << 10,
		NetDialContext: func(bounded context.Context, network, host string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(bounded, network, host)
			if err == nil {
				release = context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
	}
	socket, reply, err := dialer.DialContext(ctx, address, nil)
	release()
	if reply != nil {
		_ = reply.Body.Close()
	}
	switch {
	case err != nil && reply != nil:
		return nil, fmt.Errorf("connect to the Gateway: HTTP %d", reply.StatusCode)
	case err != nil:
		return nil, fmt.Errorf("connect to the Gateway: %w", err)
	}
	return &connection{socket: socket}, nil
}

// serve runs the connection until it ends, closes it, and returns the cause.
func (conn *connection) serve(ctx context.Context, c *client) error {
	alive, end := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() {
		<-alive.Done()
		code := closeToResume
		if ctx.Err() != nil {
			code = websocket.CloseNormalClosure
		}
		// The peer may be gone already, and nothing more depends on it.
		_ = conn.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), time.Now().Add(closePatience))
		_ = conn.socket.Close()
	})
	conn.seq.Store(c.seq)
	interval, err := conn.greet(c)
	if err == nil {
		helpers.Go(func() { end(conn.beat(alive, interval)) })
		err = conn.listen(c)
	}
	end(err)
	c.seq = conn.seq.Load()
	if errors.As(err, new(*FatalError)) || errors.As(err, new(*websocket.CloseError)) {
		return err
	}
	return context.Cause(alive)
}

// greet awaits Hello, identifies or resumes, and returns the time between beats.
func (conn *connection) greet(c *client) (time.Duration, error) {
	if err := conn.socket.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	hello, err := conn.read()
	if err != nil {
		return 0, err
	}
	millis := hello.data.Get("heartbeat_interval").Int()
	if hello.op != opHello || millis <= 0 || millis > time.Hour.Milliseconds() {
		return 0, errors.New("the Gateway did not begin with a usable Hello")
	}
	if c.session.id != "" {
		err = send(conn, opResume, resume{c.Token, c.session.id, c.seq})
	} else {
		c.pacer.identified(time.Now())
		err = send(conn, opIdentify, newIdentify(c.Token, c.Members))
	}
	return time.Duration(millis) * time.Millisecond, err
}

func (conn *connection) beat(ctx context.Context, interval time.Duration) error {
	conn.heard.Store(true)
	for wait := rand.N(interval); ; wait = interval {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		if !conn.heard.Swap(false) {
			return errNoAck
		}
		// The reader reports a broken socket, and may yet find a close code in it.
		_ = conn.heartbeat()
	}
}

func (conn *connection) heartbeat() error {
	var last *int64
	if seq := conn.seq.Load(); seq > 0 {
		last = &seq
	}
	return send(conn, opHeartbeat, last)
}

// listen handles frames until one, or an error, ends the connection.
func (conn *connection) listen(c *client) error {
	for established := false; ; {
		f, err := conn.read()
		if err != nil {
			return err
		}
		// An unreadable dispatch is not worth having again either.
		conn.seq.Store(max(conn.seq.Load(), f.seq))
		switch f.op {
		case opAck:
			conn.heard.Store(true)
		case opHeartbeat:
			err = conn.heartbeat()
		case opReconnect:
			err = errReconnect
		case opInvalidSession:
			if f.data.Type != gjson.True {
				c.forgetSession()
				c.pacer.invalidated(time.Now())
			}
			err = errInvalidated
		case opUnreadable:
			err = c.deliver(Dispatch{At: time.Now()})
		case opDispatch:
			conn.heard.Store(true)
			if err = c.accept(f); err == nil && !established {
				established, err = conn.awaitSession(f)
			}
		default: // Discord adds opcodes without notice.
		}
		if err != nil {
			return err
		}
	}
}

// awaitSession reports whether f ends the handshake. From then on the heartbeat
// watches the connection; until then a deadline does.
func (conn *connection) awaitSession(f frame) (bool, error) {
	if f.event == Ready || f.event == Resumed {
		return true, conn.socket.SetReadDeadline(time.Time{})
	}
	return false, conn.socket.SetReadDeadline(time.Now().Add(patience))
}

func (c *client) accept(f frame) error {
	c.failedResumes = 0
	if f.event == Ready {
		c.session.id = f.data.Get("session_id").Str
		// Without a resume URL that may have the token, the first one serves.
		if address, err := trusted(c.API, f.data.Get("resume_gateway_url").Str); err == nil {
			c.session.url = address
		}
	}
	return c.deliver(Dispatch{Type: f.event, Data: f.data.Raw, At: time.Now()})
}

func (c *client) deliver(d Dispatch) error {
	if err := c.listener.Dispatch(d); err != nil {
		return &FatalError{err}
	}
	return nil
}

// read returns the next frame. One over the limit is skipped rather than
// refused, since a resume would only bring it again.
func (conn *connection) read() (frame, error) {
	_, body, err := conn.socket.NextReader()
	if err != nil {
		return frame{}, err
	}
	if conn.buffer.Reset(); conn.buffer.Cap() > 1<<20 {
		conn.buffer = bytes.Buffer{}
	}
	n, err := conn.buffer.ReadFrom(io.LimitReader(body, maxFrame+1))
	if err != nil || n > maxFrame {
		return frame{op: opUnreadable}, err
	}
	return parseFrame(conn.buffer.String()), nil
}

func send[T identify | resume | *int64](conn *connection, op opcode, data T) error {
	conn.writing.Lock()
	defer conn.writing.Unlock()
	if err := conn.socket.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	return conn.socket.WriteJSON(command[T]{op, data})
}
