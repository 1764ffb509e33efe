package discordtest_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"

	"guildpipe/lib/discordtest"
)

type gateway struct {
	t    *testing.T
	conn *websocket.Conn
}

func (c client) dial(address string) gateway {
	c.t.Helper()
	conn, response, err := new(websocket.Dialer).Dial(address+"?v=10&encoding=json", nil)
	if err != nil {
		c.t.Fatal(err)
	}
	_ = response.Body.Close()
	c.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	g := gateway{c.t, conn}
	g.expect("op", "10")
	return g
}

func (c client) identify() gateway {
	c.t.Helper()
	g := c.dial(c.get("/gateway/bot").Get("url").Str)
	g.send(`{"op":2,"d":{"token":%q,"intents":33283}}`, discordtest.Token)
	return g
}

func (c client) resume(ready gjson.Result, seq int) gateway {
	c.t.Helper()
	g := c.dial(ready.Get("resume_gateway_url").Str)
	g.send(`{"op":6,"d":{"token":%q,"session_id":%q,"seq":%d}}`, discordtest.Token, ready.Get("session_id").Str, seq)
	return g
}

func (g gateway) send(format string, args ...any) {
	g.t.Helper()
	if err := g.conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, format, args...)); err != nil {
		g.t.Fatal(err)
	}
}

// expect reads a frame, checks one path of it, and returns its data.
func (g gateway) expect(path, want string) gjson.Result {
	g.t.Helper()
	_, frame, err := g.conn.ReadMessage()
	if got := gjson.GetBytes(frame, path).String(); err != nil || got != want {
		g.t.Fatalf("want %s = %s, got %s, error %v", path, want, frame, err)
	}
	return gjson.GetBytes(frame, "d")
}

func (g gateway) expectClose(code int) {
	g.t.Helper()
	_, frame, err := g.conn.ReadMessage()
	if closed := new(websocket.CloseError); !errors.As(err, &closed) || closed.Code != code {
		g.t.Fatalf("want close code %d, got %s, error %v", code, frame, err)
	}
}

func TestResumeReplaysWhatWasMissed(t *testing.T) {
	t.Parallel()
	s := start(t, discordtest.Options{})
	c := s.AddGuild("g").Text("c")
	g := s.identify()
	ready := g.expect("t", "READY")
	g.expect("d.channels.0.name", "c")
	g.send(`{"op":1,"d":2}`)
	g.expect("op", "11")

	s.Reconnect()
	g.expect("op", "7")
	s.Silently(func() { c.Post("unheard") })
	c.Post("missed")
	g = s.resume(ready, 2)
	g.expect("[s,t,d.content]", `[3,"MESSAGE_CREATE","missed"]`)
	g.expect("t", "RESUMED")

	s.CloseGateway(4000)
	g.expectClose(4000)
	s.InvalidateSessions(false)
	s.resume(ready, 4).expect("[op,d]", "[9,false]")
}

func TestAnIntentThatIsNotGrantedClosesTheGateway(t *testing.T) {
	t.Parallel()
	start(t, discordtest.Options{NoMembersIntent: true}).identify().expectClose(4014)
}

func TestEventsFollowWhatTheBotCanSee(t *testing.T) {
	t.Parallel()
	s := start(t, discordtest.Options{})
	guild := s.AddGuild("g")
	category := guild.Category("cat")
	c := category.Text("c")
	c.Thread("t")
	g := s.identify()
	g.expect("t", "READY")
	g.expect("d.threads.#", "1")

	c.SetReadable(false)
	g.expect("[t,d.name,d.flags]", `["CHANNEL_UPDATE","___hidden___",131072]`)
	c.Post("unseen")
	c.SetReadable(true)
	g.expect("[t,d.name]", `["CHANNEL_UPDATE","c"]`)
	g.expect("[t,d.threads.0.name]", `["THREAD_LIST_SYNC","t"]`)

	category.Delete()
	g.expect("t", "CHANNEL_DELETE")
	g.expect("[t,d.parent_id]", `["CHANNEL_UPDATE",null]`)
	guild.BeginOutage()
	g.expect("[t,d.unavailable]", `["GUILD_DELETE",true]`)
	guild.Restore()
	g.expect("t", "GUILD_CREATE")
	guild.RemoveBot()
	g.expect("[t,d.unavailable]", `["GUILD_DELETE"]`)
}
