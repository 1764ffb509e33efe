package tail

import (
	"testing"
	"testing/synctest"
	"time"

	"guildpipe/lib/stream"
)

func TestRepairsAreScheduled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSchedule(time.Hour)
		next := func(want time.Duration, during func()) {
			t.Helper()
			asked := time.Now()
			if !s.await(t.Context()) || time.Since(asked) != want {
				t.Fatalf("a repair began after %v, want %v", time.Since(asked), want)
			}
			began := time.Now()
			during()
			time.Sleep(10 * time.Second)
			s.finished(began, 2*time.Hour)
		}
		s.soon() // Before the first session, this must not start a repair early.
		s.require(5 * time.Second)
		next(5*time.Second, func() {})
		next(time.Hour, func() { s.soon(); s.soon() })
		next(90*time.Second, func() { s.require(0) })
		next(0, func() { s.require(time.Minute); s.close() })
		next(0, s.soon)
		if s.await(t.Context()) {
			t.Error("a closed schedule began a repair that was not required")
		}
	})
}

func TestAPageYieldsToEventsButNotForEver(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		running := &tail{inbox: newLane(dir)}
		held := func() time.Duration {
			began := time.Now()
			running.yield()
			return time.Since(began)
		}
		idle := held()
		if err := running.inbox.push(stream.MessageCreate, time.Now(), "{}"); err != nil {
			t.Fatal(err)
		}
		if busy := held(); idle != 0 || busy != time.Second {
			t.Errorf("a page is held for %v with no event waiting, and %v with one", idle, busy)
		}
	})
}

func FuzzParseEvent(f *testing.F) {
	f.Add("MESSAGE_UPDATE", `{"id":"3","channel_id":"2","attachments":[{"id":"4","url":"u","filename":"a.txt"}]}`)
	f.Add("MESSAGE_DELETE_BULK", `{"ids":["3",null],"channel_id":"2","guild_id":1}`)
	f.Add("GUILD_DELETE", `{"id":"1"}`)
	f.Fuzz(func(t *testing.T, kind, data string) {
		e := parseEvent(stream.EventType(kind), time.Now(), data)
		if !e.identified() {
			return
		}
		if e.subject == ofMessage && (!e.messages[0].Valid() || !e.channel.Valid()) || !e.guild.Valid() && !e.channel.Valid() {
			t.Errorf("%+v could not be replayed", e)
		}
	})
}
