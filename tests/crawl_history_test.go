package tests

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func TestCrawlArchivesAGuildAndThenOnlyWhatIsNew(t *testing.T) {
	e, _ := crawlEnv(t, discordtest.Options{ThreadPage: 2, MemberPage: 7})
	g := e.Discord.Generate(discordtest.World{Seed: 3, Messages: 1500, Channels: 12, Threads: 25})
	e.Sync().OK().Quiet()
	e.AssertTruth()
	e.Expect(fmt.Sprint(len(g.Members())), `SELECT count(*) FROM members WHERE guild_id = ?`, g.ID)
	crawlEqual(t, "the CDN saw the token", e.Discord.Stats().CDNSawToken, false)

	quiet := crawlRequests(e, func() { e.Sync().OK().Quiet() })
	crawlEqual(t, "message requests with nothing new", quiet.ByRoute[discordtest.RouteMessages], 0)
	crawlEqual(t, "member requests within the day", quiet.ByRoute[discordtest.RouteMembers], 0)
	crawlEqual(t, "exact lookups", quiet.ByRoute[discordtest.RouteChannel], 0)

	var busy *discordtest.Channel
	for _, c := range g.Channels() {
		if c.Type == discordtest.Text && c.Truth().Messages > 0 && c.Truth().Readable {
			busy = c
		}
	}
	busy.PostMany(130)
	later := crawlRequests(e, func() { e.Sync().OK().Quiet() })
	e.AssertTruth()
	crawlEqual(t, "messages fetched", later.MessagesServed, 130)
	crawlEqual(t, "message requests", later.ByRoute[discordtest.RouteMessages], 2)
}

func TestCrawlReadsEveryKindOfChannel(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	for _, kind := range []discordtest.ChannelType{discordtest.Text, discordtest.Voice, discordtest.Stage, discordtest.Announcement} {
		g.AddChannel(discordtest.ChannelSpec{Type: kind, Name: "room"}).Post("in a channel")
	}
	for _, kind := range []discordtest.ChannelType{discordtest.Forum, discordtest.Media, discordtest.Announcement, discordtest.Text} {
		parent := g.AddChannel(discordtest.ChannelSpec{Type: kind, Name: "parent"})
		for _, archived := range []bool{false, true} {
			thread := parent.AddThread(discordtest.ThreadSpec{Name: "thread", Private: kind == discordtest.Text})
			thread.Post("in a thread")
			thread.SetArchived(archived)
		}
	}
	e.Sync().OK().Quiet()
	e.AssertTruth()
	e.Expect("12", `SELECT count(*) FROM messages WHERE guild_id = ?`, g.ID)

	quiet := crawlRequests(e, func() { e.Sync("--recheck", "0").OK() })
	crawlEqual(t, "message requests, empty channels included", quiet.ByRoute[discordtest.RouteMessages], 0)
}

func TestCrawlDoesNotTakeAShortPageForTheEnd(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{MessagePage: 7})
	messages := crawlHistory(g.Text("general"), 40)
	messages[39].Delete() // last_message_id now names a message that will never come.
	e.Sync().OK()
	e.AssertTruth()
	crawlEqual(t, "message requests", crawlRequests(e, func() { e.Sync().OK() }).ByRoute[discordtest.RouteMessages], 0)
}

func TestCrawlLeavesNoHoleAfterACutOrFilteredRun(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{ThreadPage: 2})
	general := g.Text("general")
	crawlHistory(general, 250)
	var oldest *discordtest.Channel
	for i := range 5 {
		oldest = general.AddThread(discordtest.ThreadSpec{Name: "old", Archived: true, At: crawlDaysAgo(30 + i)})
		crawlHistory(oldest, 2)
	}
	lines := e.Run("crawl").OK().Lines()
	firstPage := 0
	for !strings.HasPrefix(lines[firstPage], `{"record":"page"`) {
		firstPage++
	}
	damaged := map[string]string{
		"cut before any history": strings.Join(lines[:firstPage], "\n") + "\n",
		"cut inside a page":      strings.Join(lines[:firstPage+3], "\n") + "\n" + lines[firstPage+3][:len(lines[firstPage+3])/2],
		"a thread filtered out":  crawlWithout(lines, string(oldest.ID)),
		"a middle page dropped":  crawlWithout(lines, `{"record":"page"`, string(general.Messages()[150].ID)),
		"a message filtered out": strings.ReplaceAll(strings.Join(lines, "\n")+"\n", string(general.Messages()[120].ID), string(general.Messages()[121].ID)),
	}
	for name, stream := range damaged {
		t.Log(name)
		other := e.Another()
		other.Load(stream)
		if len(other.Differences()) == 0 {
			t.Errorf("%s: the damage did nothing", name)
		}
		other.Sync().OK()
		other.AssertTruth()
	}
}

// crawlWithout returns a stream less the lines that hold all of the phrases.
func crawlWithout(lines []string, phrases ...string) string {
	var kept strings.Builder
	for _, line := range lines {
		for _, phrase := range phrases {
			if !strings.Contains(line, phrase) {
				kept.WriteString(line + "\n")
				break
			}
		}
	}
	return kept.String()
}

func TestCrawlResumesWhereAKilledRunStopped(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	crawlHistory(g.Text("general"), 350)
	var stalled atomic.Bool
	clearFault := e.Discord.Inject(discordtest.Fault{
		Route: discordtest.RouteMessages, Skip: 2, Stall: time.Hour, Before: func(*http.Request) { stalled.Store(true) },
	})
	run := e.With("GUILDPIPE_TIMEOUT", "1h").Start(pipetest.Ingest("crawl")...)
	e.Await("200", `SELECT count(*) FROM messages`)
	run.Eventually("the third request stalls", stalled.Load)
	run.Kill()
	clearFault()
	crawlEqual(t, "messages fetched again", crawlRequests(e, func() { e.Sync().OK() }).MessagesServed, 150)
	e.AssertTruth()
}

func TestCrawlEndsOnInterruptWhileItsOutputIsBlocked(t *testing.T) {
	e, _ := crawlEnv(t, discordtest.Options{})
	e.Discord.Generate(discordtest.World{Seed: 1, Messages: 30000})
	cmd := e.Command(pipetest.Cmd("crawl"))
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start crawl", err)
	}
	if _, err := io.CopyN(io.Discard, out, 300<<10); err != nil {
		t.Fatal(err)
	}
	served := -1
	e.Eventually("crawl stops fetching", func() bool {
		time.Sleep(200 * time.Millisecond)
		before := served
		served = e.Discord.Stats().MessagesServed
		return served == before
	})
	if served > 6000 {
		t.Errorf("crawl held %d messages that it could not write", served)
	}
	if err := cmd.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	crawlEqual(t, "exit code", cmd.ProcessState.ExitCode(), 130)
}

func TestCrawlRechecksRecentMessagesAndFindsEditsAndAbsences(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	old, recent := crawlHistory(general, 3), general.PostMany(3)
	e.Sync().OK()
	old[0].Edit("an old edit")
	recent[0].Edit("a recent edit")
	recent[2].Delete()
	const content = `SELECT content FROM messages WHERE id = ?`

	crawlEqual(t, "requests with --recheck 0", len(crawlRequests(e, func() { e.Sync("--recheck", "0").OK() }).MessageRequests), 0)
	crawlEqual(t, "messages read again", crawlRequests(e, func() { e.Sync().OK() }).MessagesServed, 2)
	e.Expect("a recent edit", content, recent[0].ID)
	e.Expect("missing", `SELECT outcome FROM entity_checks WHERE table_name = 'messages' AND row_key = json_array(?)`, recent[2].ID)
	e.Expect("0", `SELECT count(*) FROM messages WHERE deleted_at IS NOT NULL`)

	const clocks = `SELECT id, updated_at FROM messages WHERE id != ? ORDER BY id`
	before := e.Value(clocks, old[0].ID)
	e.Sync("--recheck", "all").OK()
	e.Expect("an old edit", content, old[0].ID)
	e.Expect(before, clocks, old[0].ID)
	e.AssertTruth()
}

func TestCrawlRechecksTwoHundredLongUnreadPagesOldestFirst(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{MessagePage: 1})
	excluded, older, newer := g.Text("excluded"), g.Text("older"), g.Text("newer")
	crawlHistory(excluded, 30)
	crawlHistory(older, 150)
	crawlHistory(newer, 100)[99].Edit("edited")
	e.Sync().OK()
	e.Run("admit", "policy", "exclude", string(excluded.ID)).OK()
	for c, days := range map[*discordtest.Channel]int{excluded: 90, older: 60, newer: 40} {
		e.Exec(`UPDATE guildpipe_coverage SET read_at = ? WHERE channel_id = ?`, crawlDaysAgo(days).UnixNano(), c.ID)
	}
	for _, want := range []string{"0 150 50", "0 0 50", "0 0 0"} {
		asked := crawlRequests(e, func() { e.Sync().OK() }).MessageRequests
		crawlEqual(t, "pages", fmt.Sprint(asked[excluded.ID], asked[older.ID], asked[newer.ID]), want)
	}
}

func TestCrawlFlagsLastOneRun(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general, other, elsewhere := g.Text("general"), g.Text("other"), e.Discord.AddGuild("Second").Text("elsewhere")
	thread := general.Thread("thread")
	crawlHistory(general, 5)
	for _, c := range []*discordtest.Channel{general, other, elsewhere, thread} {
		c.Post("recent")
	}
	const stored = `SELECT count(*) FROM messages`
	e.Sync("--channel", string(general.ID), "--since", "2d").OK().Quiet()
	e.Expect("2", stored)
	e.Expect("1", crawlStored, thread.ID)
	e.Expect("0", `SELECT count(*) FROM sync_state WHERE scope = 'channel:' || ? || ':history_complete'`, general.ID)
	e.Sync("--catalog-only").OK()
	e.Expect("2|4", `SELECT (`+stored+`), count(*) FROM channels`)
	e.Sync("--guild", string(g.ID)).OK()
	e.Expect("8", stored)
	e.Sync().OK()
	e.AssertTruth()

	e.Run("crawl", "--guild", "99").Exit(1).Says("--guild 99", "invite")
	e.Run("crawl", "--channel", "99").Exit(1).Says("no such channel")
	e.Run("crawl", "--guild", string(g.ID), "--channel", string(elsewhere.ID)).Exit(2)
	for _, flags := range [][]string{{"--since", "soon"}, {"--since", "2999-01-01"}, {"--recheck", "-1h"}, {"--guild", "lab"}, {"--rate", "-1"}, {"--api-url", "discord"}, {"--timeout", "0"}} {
		crawlEqual(t, "output after a usage error", e.Run("crawl", flags...).Exit(2).Says(flags[0]).Stdout, "")
	}
}

func TestCrawlMissesNothingThatIsPostedWhileItRuns(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	crawlHistory(general, 3)
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Count: 1, After: func(*http.Request) { general.Post("just after the reply") }})
	e.Sync("--recheck", "0").OK()
	e.Expect("3", crawlStored, general.ID)
	e.Sync("--recheck", "0").OK()
	e.AssertTruth()
}

func TestCrawlKeepsThePageAroundAMessageThatNoRecordCanCarry(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	general.PostMany(5)
	deep := general.PostRaw(`{"content":"deep","future":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `}`)
	e.Sync().Exit(3).Says("message "+string(deep.ID), "nested deeper")
	e.Expect("5", crawlStored, general.ID)
	e.Expect(string(deep.ID), `SELECT message_id FROM failure_ledger WHERE resolved_at IS NULL`)

	deep.Update(`{"future":[]}`)
	e.Repair().OK()
	e.Expect("exact_message_reconciled", crawlReason, general.ID)
	e.AssertTruth()
}

func TestCrawlReportsProgressThatEndsAtOne(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	e.Sync().OK()
	crawlHistory(general.Thread("long"), 450)
	var shares []float64
	for _, record := range e.Run("crawl").OK().JSON() {
		if record.Get("record").Str == "page" {
			shares = append(shares, record.Get("progress").Float())
		}
	}
	if len(shares) != 5 || shares[2] < 0.4 || shares[2] > 0.8 || shares[4] != 1 {
		t.Errorf("five pages were reported as %v", shares)
	}
}
