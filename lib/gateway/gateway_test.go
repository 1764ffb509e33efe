package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"
)

// rig is a client, and a server whose every frame the test writes.
type rig struct {
	*testing.T
	url        string
	peers      chan *peer
	dispatches chan Dispatch
	waits      chan time.Duration
	refused    atomic.Bool
	result     chan error
	stop       context.CancelFunc
}

type peer struct {
	*rig
	socket *websocket.Conn
	path   string
}

func (r *rig) Dispatch(d Dispatch) error                { r.dispatches <- d; return nil }
func (r *rig) Disconnected(_ error, wait time.Duration) { r.waits <- wait }
func (r *rig) MembersRefused()                          { r.refused.Store(true) }

// newRig starts both. In located, %s stands for the server's URL.
func newRig(t *testing.T, located string) *rig {
	t.Parallel()
	r := &rig{T: t, peers: make(chan *peer, 99), dispatches: make(chan Dispatch, 99), waits: make(chan time.Duration, 99), result: make(chan error, 1)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if socket, err := new(websocket.Upgrader).Upgrade(w, req, nil); err == nil {
			_ = socket.SetReadDeadline(time.Now().Add(time.Minute))
			r.peers <- &peer{r, socket, req.URL.RequestURI()}
		}
	}))
	t.Cleanup(server.Close)
	api, _ := url.Parse(server.URL)
	r.url = "ws://" + api.Host
	var ctx context.Context
	ctx, r.stop = context.WithCancel(t.Context())
	locate := func(ctx context.Context) (string, error) { return fmt.Sprintf(located, r.url), ctx.Err() }
	go func() { r.result <- Run(ctx, Config{Token: "secret", API: api, Locate: locate, Members: true}, r) }()
	return r
}

const plain = `{"url":"%s/first"}`

func await[T any](r *rig, from chan T) T {
	r.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(time.Minute):
		r.Fatal("nothing came")
		panic("unreachable")
	}
}

func (p *peer) say(text string) {
	p.Helper()
	if err := p.socket.WriteMessage(websocket.TextMessage, []byte(text)); err != nil {
		p.Fatal(err)
	}
}

func (p *peer) close(code int) {
	_ = p.socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
}

// expect returns the data of the next frame with the opcode.
func (p *peer) expect(op opcode) gjson.Result {
	p.Helper()
	for {
		_, text, err := p.socket.ReadMessage()
		if err != nil {
			p.Fatal(err)
		}
		if f := parseFrame(string(text)); f.op == op {
			return f.data
		} else if f.op != opHeartbeat {
			p.Fatalf("got %s, want op %d", text, op)
		}
	}
}

func (p *peer) closeCode() int {
	for {
		if _, _, err := p.socket.ReadMessage(); err != nil {
			closed := new(websocket.CloseError)
			errors.As(err, &closed)
			return closed.Code
		}
	}
}

func (r *rig) hello(millis int) *peer {
	r.Helper()
	p := await(r, r.peers)
	p.say(fmt.Sprintf(`{"op":10,"d":{"heartbeat_interval":%d}}`, millis))
	return p
}

// ready takes a client as far as dispatch 2 of a session.
func (r *rig) ready(resumeURL string) *peer {
	r.Helper()
	p := r.hello(600_000)
	p.expect(opIdentify)
	p.say(`{"op":0,"s":1,"t":"READY","d":{"session_id":"abc","resume_gateway_url":"` + resumeURL + `"}}`)
	p.say(`{"op":0,"s":2,"t":"NEW_THING","d":{"a": "<\u00e9>"}}`)
	await(r, r.dispatches)
	if d := await(r, r.dispatches); d.Type != "NEW_THING" || d.Data != `{"a": "<\u00e9>"}` {
		r.Fatalf("got %+v", d)
	}
	return p
}

func TestALostConnectionResumesOnTheResumeURL(t *testing.T) {
	for name, lose := range map[string]func(*peer){
		"cut":            func(p *peer) { _ = p.socket.Close() },
		"close 4000":     func(p *peer) { p.close(4000) },
		"close 1001":     func(p *peer) { p.close(1001) },
		"op 7":           func(p *peer) { p.say(`{"op":7}`) },
		"op 9 resumable": func(p *peer) { p.say(`{"op":9,"d":true}`) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, plain)
			lose(r.ready(r.url + "/again"))
			p := r.hello(600_000)
			if got := p.expect(opResume).Raw; got != `{"token":"secret","session_id":"abc","seq":2}` || p.path != "/again?encoding=json&v=10" {
				t.Errorf("resumed at %s with %s", p.path, got)
			}
		})
	}
}

func TestADeadSessionIdentifiesOnTheFirstURL(t *testing.T) {
	for name, lose := range map[string]func(*peer){
		"op 9":       func(p *peer) { p.say(`{"op":9,"d":false}`) },
		"close 4007": func(p *peer) { p.close(4007) },
		"close 4009": func(p *peer) { p.close(4009) },
		"close 4003 on resume": func(p *peer) {
			p.close(4003)
			p = p.hello(600_000)
			p.expect(opResume)
			p.close(4003)
		},
		"dead resume URL": func(p *peer) {
			p.close(4000)
			for range maxFailedResumes {
				_ = await(p.rig, p.peers).socket.Close()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, plain)
			lose(r.ready(r.url + "/again"))
			p := r.hello(600_000)
			p.expect(opIdentify)
			p.say(`{"op":1}`)
			if seq := p.expect(opHeartbeat).Raw; seq != "null" || !strings.HasPrefix(p.path, "/first?") {
				t.Errorf("identified at %s, and went on from %s", p.path, seq)
			}
		})
	}
}

func TestUnansweredHeartbeatsCloseResumably(t *testing.T) {
	r := newRig(t, plain)
	p := r.hello(20)
	p.expect(opIdentify)
	p.expect(opHeartbeat)
	if code := p.closeCode(); code != closeToResume {
		t.Errorf("closed with %d", code)
	}
	await(r, r.peers)
}

func TestStoppingEndsTheSession(t *testing.T) {
	r := newRig(t, plain)
	p := r.ready("")
	r.stop()
	if code, err := p.closeCode(), await(r, r.result); code != websocket.CloseNormalClosure || err != nil {
		t.Errorf("closed with %d, and returned %v", code, err)
	}
}

func TestFatalClosesNameTheRemedy(t *testing.T) {
	for code, want := range map[int]string{4004: "DISCORD_BOT_TOKEN", 4010: "fewer guilds", 4011: "fewer guilds", 4012: "upgrade", 4013: "upgrade"} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			r := newRig(t, plain)
			r.ready("").close(code)
			if err := await(r, r.result); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestARefusedIntentDropsMembersOnce(t *testing.T) {
	r := newRig(t, plain)
	for _, want := range []int64{33283, 33281} {
		p := r.hello(600_000)
		if got := p.expect(opIdentify).Get("intents").Int(); got != want {
			t.Errorf("asked for intents %d, want %d", got, want)
		}
		p.close(4014)
	}
	if err := await(r, r.result); err == nil || !strings.Contains(err.Error(), "Message Content") || !r.refused.Load() {
		t.Errorf("got %v; told of the fallback: %v", err, r.refused.Load())
	}
}

func TestUnreadableFramesKeepTheConnection(t *testing.T) {
	r := newRig(t, plain)
	p := r.ready("")
	p.say(`{"op":42,"d":{}}`)
	for _, text := range []string{
		`{"op":0,"t":"A","d":{`, `[]`, `{"op":0,"s":3,"d":{}}`, `{"op":0,"t":"A"}`,
		`{"op":0,"t":"A","d":"` + strings.Repeat("x", maxFrame+99) + `"}`,
	} {
		p.say(text)
		if d := await(r, r.dispatches); d.Type != "" {
			t.Errorf("%.40s was taken for %s", text, d.Type)
		}
	}
	p.say(`{"op":1}`)
	if seq := p.expect(opHeartbeat).Raw; seq != "3" {
		t.Errorf("the heartbeat says %s", seq)
	}
}

func TestTheLastIdentifiesOfTheDayAreNotSpent(t *testing.T) {
	r := newRig(t, `{"url":"%s","session_start_limit":{"remaining":3,"reset_after":7200000}}`)
	if wait := await(r, r.waits); wait < time.Hour || len(r.peers) > 0 {
		t.Errorf("waits %v after %d connections", wait, len(r.peers))
	}
}

func TestIdentifiesAreCappedAndSpaced(t *testing.T) {
	for _, spaced := range []bool{true, false} {
		p, start, count := newPacer(spaced), time.Now(), 0
		for now := start; now.Sub(start) < 24*time.Hour && count < 1000; count++ {
			p.identified(now)
			wait := p.untilIdentify(now)
			if spaced && wait < identifySpacing {
				t.Fatalf("identify %d follows after %v", count, wait)
			}
			now = now.Add(wait)
		}
		if count > 500 || count < 400 {
			t.Errorf("%d identifies in a day", count)
		}
	}
}

func TestBackoffGrowsToALimitAndStartsOver(t *testing.T) {
	p := newPacer(true)
	var wait time.Duration
	for range 40 {
		wait = p.afterFailure(time.Second)
	}
	if again := p.afterFailure(time.Hour); wait < maxBackoff/2 || wait > maxBackoff || again > firstBackoff {
		t.Errorf("waits %v after many failures, and %v after a steady connection", wait, again)
	}
}

// The rule is judged on its own here: none of these names is dialled.
func TestOnlyTrustedGatewaysGetTheToken(t *testing.T) {
	for _, c := range []struct {
		api, named string
		want       bool
	}{
		{"https://discord.com/api/v10", "wss://gateway.discord.gg", true},
		{"https://discord.com/api/v10", "wss://gateway-us-east1-b.discord.gg/", true},
		{"https://discord.com/api/v10", "ws://gateway.discord.gg", false},
		{"https://discord.com/api/v10", "wss://gateway.discord.gg.example", false},
		{"https://discord.com/api/v10", "wss://gateway.discord.gg@other.example", false},
		{"https://proxy.example/api", "wss://PROXY.example:8443", true},
		{"https://proxy.example/api", "ws://proxy.example", false},
		{"http://127.0.0.1:80/api", "ws://127.0.0.1:81", true},
		{"http://127.0.0.1:80/api", "ws://other.example", false},
		{"http://127.0.0.1:80/api", "", false},
	} {
		api, _ := url.Parse(c.api)
		if _, err := trusted(api, c.named); (err == nil) != c.want {
			t.Errorf("%s named %q: %v", c.api, c.named, err)
		}
	}
}

func TestAnUntrustedResumeURLIsNotUsed(t *testing.T) {
	r := newRig(t, plain)
	r.ready(strings.Replace(r.url, "127.0.0.1", "localhost", 1) + "/again").close(4000)
	if p := await(r, r.peers); !strings.HasPrefix(p.path, "/first?") {
		t.Errorf("resumed at %s", p.path)
	}
}

func FuzzParseFrame(f *testing.F) {
	f.Add(`{"op":0,"s":2,"t":"A","d":{"a":[1]}}`)
	f.Add(`{"op":9,"d":false}`)
	f.Fuzz(func(t *testing.T, text string) {
		got := parseFrame(text)
		if got.op == opDispatch && (got.event == "" || !gjson.Valid(got.data.Raw) || !strings.Contains(text, got.data.Raw)) {
			t.Errorf("%q gave %+v", text, got)
		}
	})
}
