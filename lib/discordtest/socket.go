package discordtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"
)

// socket is one Gateway connection. The world's lock guards its fields, and
// its queue has no bound, so that a slow client never blocks a script.
type socket struct {
	conn      *websocket.Conn
	resumeURL bool
	session   *session
	queue     [][]byte
	closeCode int
	wake      chan struct{}
}

func (s *Server) socketURL(name string) string { return "ws://" + s.host + string(RouteGateway) + name }

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	s.countRequest(RouteGateway, r)
	if fault := s.takeFault(RouteGateway, r); fault != nil {
		if s.intercept(fault, w, r) {
			return
		}
		if out, replaced := fault.replacement(w); replaced {
			s.send(w, out)
			return
		}
	}
	conn, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	defer conn.Close()
	conn.SetReadLimit(4096)
	k := &socket{conn: conn, resumeURL: strings.Contains(r.URL.Path, "resume"), wake: make(chan struct{}, 1)}
	s.greet(k, r)
	go s.writeFrames(k)
	err = s.readFrames(k)

	defer s.lock()()
	if k.session != nil && websocket.IsCloseError(err, websocket.CloseNormalClosure, websocket.CloseGoingAway) {
		k.session.ended = true
	}
	k.detach()
	delete(s.sockets, k)
	close(k.wake)
}

func (s *Server) greet(k *socket, r *http.Request) {
	defer s.lock()()
	s.sockets[k] = struct{}{}
	if r.URL.Query().Get("v") != "10" {
		k.close(4012)
		return
	}
	interval := cmp.Or(s.options.Heartbeat, 41250*time.Millisecond)
	k.send(fmt.Appendf(nil, `{"op":10,"d":{"heartbeat_interval":%d},"s":null,"t":null}`, interval.Milliseconds()))
}

func (s *Server) readFrames(k *socket) error {
	for {
		_, frame, err := k.conn.ReadMessage()
		if err != nil {
			return err
		}
		s.receive(k, frame)
	}
}

func (s *Server) receive(k *socket, frame []byte) {
	defer s.lock()()
	op, data := gjson.GetBytes(frame, "op").Int(), gjson.GetBytes(frame, "d")
	switch {
	case k.closeCode != 0:
	case !json.Valid(frame):
		k.close(4002)
	case op == 1:
		s.count(func(stats *Stats) { stats.Heartbeats++ })
		if !s.options.NoAcks {
			k.send([]byte(`{"op":11,"d":null,"s":null,"t":null}`))
		}
	case op != 2 && op != 6:
		k.close(4001)
	case k.session != nil:
		k.close(4005)
	case strings.TrimPrefix(data.Get("token").Str, "Bot ") != Token:
		k.close(4004)
	case op == 2:
		s.identify(k, intents(data.Get("intents").Int()))
	default:
		s.resume(k, data.Get("session_id").Str, int(data.Get("seq").Int()))
	}
}

func (s *Server) writeFrames(k *socket) {
	for range k.wake {
		unlock := s.lock()
		frames, code := k.queue, k.closeCode
		k.queue = nil
		unlock()
		for _, frame := range frames {
			if k.conn.WriteMessage(websocket.TextMessage, frame) != nil {
				return // The reader fails too.
			}
		}
		if code != 0 {
			_ = k.conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
			return
		}
	}
}

func (k *socket) send(frame []byte) {
	if k.closeCode == 0 {
		k.queue = append(k.queue, frame)
		k.nudge()
	}
}

func (k *socket) close(code int) {
	k.detach()
	k.closeCode = code
	k.nudge()
}

func (k *socket) invalidate(resumable bool) {
	k.detach()
	k.send(fmt.Appendf(nil, `{"op":9,"d":%t,"s":null,"t":null}`, resumable))
}

func (k *socket) detach() {
	if k.session != nil {
		k.session.socket, k.session = nil, nil
	}
}

func (k *socket) nudge() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}
