package discordtest

import (
	"fmt"
	"strconv"
)

type intents int

const (
	intentGuilds   intents = 1 << 0
	intentMembers  intents = 1 << 1
	intentMessages intents = 1 << 9
	intentContent  intents = 1 << 15
)

// session is a Gateway session. It outlives its socket, and keeps every
// dispatch for a resume.
type session struct {
	intents intents
	frames  [][]byte // the dispatch with sequence number n is frames[n-1]
	socket  *socket  // nil while disconnected
	ended   bool
}

func (n *session) add(event string, data []byte) {
	frame := put(make([]byte, 0, len(data)+64), `{"op":0,"s":`, strconv.Itoa(len(n.frames)+1), `,"t":"`, event, `","d":`)
	frame = append(append(frame, data...), '}')
	n.frames = append(n.frames, frame)
	if n.socket != nil {
		n.socket.send(frame)
	}
}

func (s *Server) dispatch(g *Guild, needs intents, event string, data object) {
	s.dispatchEach(g, needs, event, func(intents) []byte { return encode(data) })
}

func (s *Server) dispatchEach(g *Guild, needs intents, event string, data func(granted intents) []byte) {
	if s.silent > 0 || g.removed || g.outage {
		return
	}
	for _, n := range s.sessions {
		if !n.ended && n.intents&needs == needs {
			n.add(event, data(n.intents))
		}
	}
}

// Dispatch sends an event as given to every session, and changes nothing.
func (s *Server) Dispatch(event, data string) {
	defer s.lock()()
	for _, n := range s.sessions {
		if !n.ended {
			n.add(event, []byte(data))
		}
	}
}

// SendFrame sends text as given on every Gateway connection. A resume does
// not repeat it.
func (s *Server) SendFrame(text string) {
	s.eachSocket(func(k *socket) { k.send([]byte(text)) })
}

// Drop cuts every Gateway connection with no close frame. Sessions can be resumed.
func (s *Server) Drop() {
	s.eachSocket(func(k *socket) {
		k.detach()
		_ = k.conn.Close()
	})
}

// CloseGateway closes every Gateway connection with a code, after the frames
// already due. Codes after which Discord allows no resume end the session.
func (s *Server) CloseGateway(code int) {
	s.eachSocket(func(k *socket) {
		if k.session != nil && (code == 4004 || code == 4007 || code >= 4009 && code <= 4014) {
			k.session.ended = true
		}
		k.close(code)
	})
}

// Reconnect sends op 7, and then nothing more on those connections.
func (s *Server) Reconnect() {
	s.eachSocket(func(k *socket) {
		k.detach()
		k.send([]byte(`{"op":7,"d":null,"s":null,"t":null}`))
	})
}

// InvalidateSessions sends op 9. Unless resumable, it ends every session,
// connected or not, and what they had not been sent is lost.
func (s *Server) InvalidateSessions(resumable bool) {
	defer s.lock()()
	for _, n := range s.sessions {
		n.ended = n.ended || !resumable
	}
	for k := range s.sockets {
		if k.session != nil {
			k.invalidate(resumable)
		}
	}
}

// Connected returns how many Gateway connections are receiving events.
func (s *Server) Connected() (n int) {
	s.eachSocket(func(k *socket) {
		if k.session != nil {
			n++
		}
	})
	return n
}

func (s *Server) eachSocket(visit func(*socket)) {
	defer s.lock()()
	for k := range s.sockets {
		visit(k)
	}
}

func (s *Server) identify(k *socket, asked intents) {
	s.count(func(stats *Stats) { stats.Identifies, stats.Intents = stats.Identifies+1, int(asked) })
	if asked&intentContent != 0 && s.options.NoContentIntent || asked&intentMembers != 0 && s.options.NoMembersIntent {
		k.close(4014)
		return
	}
	id := fmt.Sprintf("%032x", len(s.sessions)+1)
	n := &session{intents: asked, socket: k}
	s.sessions[id], k.session = n, n
	n.add("READY", encode(object{
		"v": 10, "session_id": id, "resume_gateway_url": s.socketURL("resume"), "user": s.userObject(s.BotID, botName),
		"guilds": each(s.joined(), (*Guild).stub), "application": object{"id": s.BotID},
	}))
	if asked&intentGuilds != 0 {
		for _, g := range s.joined() {
			n.add("GUILD_CREATE", encode(g.gatewayObject()))
		}
	}
}

func (s *Server) resume(k *socket, id string, seen int) {
	s.count(func(stats *Stats) { stats.Resumes++ })
	n := s.sessions[id]
	switch {
	case n == nil || n.ended || !k.resumeURL:
		k.invalidate(false)
		return
	case seen < 0 || seen > len(n.frames):
		n.ended = true
		k.close(4007)
		return
	case n.socket != nil:
		n.socket.close(4000)
	}
	n.socket, k.session = k, n
	for _, frame := range n.frames[seen:] {
		k.send(frame)
	}
	n.add("RESUMED", []byte("{}"))
}
