package tests

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func TestTailCatchesUpOnWhatHappenedWhileItWasOff(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	edited, deleted := r.general.Post("first draft"), r.general.Post("regret")
	r.start()
	r.finish()

	edited.Edit("second draft")
	deleted.Delete()
	r.general.PostMany(150)
	r.general.AddThread(discordtest.ThreadSpec{Name: "come and gone"}).Post("aside")
	r.start()
	r.AssertTruth()
}

func TestTailTakesABurstOfTenThousand(t *testing.T) {
	r := tailRunning(t)
	r.general.PostMany(10_000)
	r.await("10000", `SELECT count(*) FROM message_events WHERE event_type = 'create'`)
	r.finish()
}

func TestTailResumesWithEveryEventExactlyOnce(t *testing.T) {
	r := tailRunning(t)
	for _, lose := range []func(){
		r.Discord.Drop, r.Discord.Reconnect, func() { r.Discord.InvalidateSessions(true) }, func() { r.Discord.CloseGateway(4000) },
	} {
		m := r.general.Post("before")
		lose()
		m.Edit("meanwhile")
		m.Delete()
		r.flush()
		r.Expect("create update delete", tailEvents, m.ID)
	}
	if stats := r.Discord.Stats(); stats.Identifies != 1 || stats.Resumes < 4 {
		t.Errorf("%d identifies and %d resumes", stats.Identifies, stats.Resumes)
	}
	r.finish()
}

func TestTailCatchesUpAfterEveryNewSession(t *testing.T) {
	r := tailRunning(t)
	for _, lose := range []func(){func() { r.Discord.InvalidateSessions(false) }, func() { r.Discord.CloseGateway(4009) }} {
		old := r.general.Post("before")
		r.flush()
		r.Discord.Silently(func() {
			old.Edit("in the gap")
			r.general.PostMany(3)
		})
		lose()
		r.AwaitTruth()
	}
	if n := r.Discord.Stats().Identifies; n != 3 {
		t.Errorf("%d identifies", n)
	}
	r.finish()
}

func TestTailBeatsAndSpoolsWhileLoadIsBlocked(t *testing.T) {
	r := tailWorld(t, discordtest.Options{Heartbeat: 100 * time.Millisecond})
	r.start()
	r.noHistory()
	release := r.HoldWriteLock()
	padding := strings.Repeat(" ", 60_000) // In all, more than the pipes and the tail's memory hold.
	var last *discordtest.Message
	for range 400 {
		last = r.general.PostRaw(`{"content":"big","padding":"` + padding + `"}`)
	}
	last.Delete()
	beats := r.Discord.Stats().Heartbeats
	r.tail.Eventually("heartbeats go on", func() bool { return r.Discord.Stats().Heartbeats > beats+15 })
	r.Expect("0", `SELECT count(*) FROM messages`)
	release()
	r.await("create delete", tailEvents, last.ID)
	r.Expect("400", `SELECT count(*) FROM message_events WHERE event_type = 'create'`)
	if n := r.Discord.Stats().Identifies; n != 1 {
		t.Errorf("%d identifies", n)
	}
	r.finish()
}

func TestTailRecoversFromAKillOfAnyStage(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	for stage := range 4 {
		r.start()
		posted := r.general.PostMany(200)
		r.tail.SignalStage(stage, syscall.SIGKILL)
		posted[0].Edit("edited in the dark")
		posted[1].Delete()
		if result := r.tail.Stop(); result.Code == 0 {
			t.Errorf("a pipeline that lost stage %d ended well", stage)
		}
	}
	r.start()
	r.AssertTruth()
}

func TestTailStopsOnASignalWithAWholeStream(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := r.Start(pipetest.Cmd("crawl", "tail"))
		p.Eventually("it is live", func() bool { return strings.Contains(p.Stdout(), `\"live\"`) })
		m := r.general.Post("last words")
		p.Eventually("the event is written", func() bool { return strings.Contains(p.Stdout(), string(m.ID)) })
		p.Signal(signal)
		result := p.Wait().Exit(130).Quiet()
		records := result.JSON()
		if end := records[len(records)-1]; end.Get("record").Str != "end" || end.Get("status").Str != "interrupted" {
			t.Fatalf("the stream ends with %s", end.Raw)
		}
		r.Load(result.Stdout)
		r.Expect("stopped", `SELECT cursor ->> 'state' FROM sync_state WHERE scope = 'worker:tail'`)
		r.Expect(string(m.ID), `SELECT cursor FROM sync_state WHERE scope = 'tail:last_event'`)
		r.Expect("0", `SELECT count(*) FROM sync_state WHERE scope = 'sync:last_success'`)
	}
	r.AssertTruth()
}

// Nothing here ever lets go, so a stage that waited would hang the test.
func TestTailStopsOnASignalWhileEverythingIsBlocked(t *testing.T) {
	r := tailRunning(t)
	m := r.general.Post("link")
	asked, _ := r.hold(discordtest.RouteMessage, m.ID)
	m.UpdatePartially(`{"pinned":true}`)
	asked()
	release := r.HoldWriteLock()
	for range 200 {
		r.general.PostRaw(`{"content":"big","padding":"` + strings.Repeat(" ", 60_000) + `"}`)
	}
	r.tail.Stop().Exit(130)
	release()
	r.Sync().OK()
	r.AssertTruth()
}

func TestTailForEndsWellAfterItsCatchUp(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.general.Post("history")
	asked, release := r.hold(discordtest.RouteMessages, r.general.ID)
	p := r.Tail("--for", "2s")
	asked()
	p.Eventually("it stops listening", func() bool { return r.Discord.Connected() == 0 })
	release()
	p.Wait().OK().Quiet()
	r.Expect("1", `SELECT count(*) FROM sync_state WHERE scope = 'sync:last_success'`)
	r.AssertTruth()
}

func TestTailThatNeverConnectsDoesNotEndWell(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteGateway, Status: http.StatusBadGateway})
	r.Run("crawl", "tail", "--for", "300ms").Exit(1).Says("before the Gateway was reached")
}

func TestTailEndsOnAFatalCloseAndKeepsWhatCameBefore(t *testing.T) {
	r := tailRunning(t)
	m := r.general.Post("just in time")
	r.Discord.CloseGateway(4004)
	result := r.tail.Wait().Exit(1).Says("4004", "DISCORD_BOT_TOKEN")
	r.Expect("create", tailEvents, m.ID)
	r.Expect("failed|1", `SELECT cursor ->> 'state', cursor ->> 'error' LIKE '%4004%' FROM sync_state WHERE scope = 'worker:tail'`)
	if strings.Contains(result.Stderr, discordtest.Token) || r.Discord.Stats().Identifies != 1 {
		t.Errorf("it tried again, or showed the token: %s", result)
	}
}

func TestTailRunsWithoutTheMembersIntent(t *testing.T) {
	r := tailWorld(t, discordtest.Options{NoMembersIntent: true})
	r.start()
	r.flush()
	r.awaitWorker("members_intent", "0")
	r.tail.Stop().Says("without the Server Members intent")
}

func TestTailFallsBackWhenTheMembersIntentIsWithdrawn(t *testing.T) {
	r := tailRunning(t)
	r.awaitWorker("members_intent", "1")
	r.Discord.Configure(func(o *discordtest.Options) { o.NoMembersIntent = true })
	r.Discord.InvalidateSessions(false)
	r.awaitWorker("members_intent", "0")
	r.awaitWorker("state", "live")
	r.flush()
	r.tail.Stop().Says("without the Server Members intent")
}

func TestTailRefusesToStartWithoutWhatItNeeds(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.With("DISCORD_BOT_TOKEN", "wrong").Run("crawl", "tail").Exit(1).Says("token was refused")
	r.Run("crawl", "tail", "--for", "soon").Exit(2).Says("--for")
	r.Run("crawl", "tail", "--repair-every", "0").Exit(2).Says("--repair-every must be above 0")
	r.Run("crawl", "tail", "--channel", "12345").Exit(1).Says("--channel 12345", "check the id")
	r.Discord.Configure(func(o *discordtest.Options) { o.NoContentIntent = true })
	r.Run("crawl", "tail").Exit(1).Says("Message Content intent")
	if n := r.Discord.Stats().Identifies; n != 0 {
		t.Errorf("%d identifies", n)
	}
}

func TestTailSendsTheTokenToNoOtherHost(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	var visits atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer other.Close()
	named := strings.Replace(other.URL, "http://127.0.0.1", "ws://localhost", 1)
	r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteGatewayBot, Body: `{"url":"` + named + `"}`})
	r.Run("crawl", "tail").Exit(1).Says("will not send the token")
	if visits.Load() != 0 {
		t.Error("the other host was dialled")
	}
}

func TestTailHasOneOwnerForEachArchive(t *testing.T) {
	r := tailRunning(t)
	if err := os.Symlink(r.DB, r.Path("alias.db")); err != nil {
		t.Fatal(err)
	}
	for _, db := range []string{r.DB, "alias.db"} {
		if result := r.Run("crawl", "tail", "--db", db).Exit(1).Says("another tail"); result.Stdout != "" {
			t.Errorf("the second tail wrote %s", result.Stdout)
		}
	}
	r.tail.Kill()
	r.start()
	r.flush()
}

func TestTailShowsInStatus(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.general.Post("history")
	asked, release := r.hold(discordtest.RouteMessages, r.general.ID)
	r.tail = r.Tail()
	asked()
	r.awaitWorker("state", "catching_up")
	r.flush() // Events do not wait for the catch-up.
	release()
	r.awaitWorker("state", "live")
	r.Run("query", "status").OK().Prints(`"live"`)
	r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteGateway, Status: http.StatusBadGateway})
	r.Discord.Drop()
	r.awaitWorker("state", "connecting")
	r.tail.Stop()
	r.Run("query", "status").OK().Prints(`"stopped"`)
}

func TestTailScriptRunsBesideSyncAndMerge(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.general.PostMany(120)
	publisher := r.Another()
	publisher.Sync().OK()
	publisher.Run("snapshot", "site").OK()

	r.tail = r.Start(pipetest.Cmd("scripts/tail"))
	r.awaitWorker("state", "live")
	sync, merge := r.Start(pipetest.Cmd("scripts/sync")), r.Start(pipetest.Cmd("merge", publisher.Path("site")))
	for _, m := range r.general.Messages()[:40] {
		m.Edit("edited beside the others")
		r.general.Post("new").Delete()
	}
	sync.Wait().OK()
	merge.Wait().OK()
	r.flush()
	r.finish()
}
