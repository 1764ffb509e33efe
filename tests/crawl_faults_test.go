package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"guildpipe/lib/discordtest"
)

func TestCrawlSurvivesEachFaultAndRecovers(t *testing.T) {
	const messages, threads = discordtest.RouteMessages, discordtest.RoutePublicThreads
	for name, fault := range map[string]discordtest.Fault{
		"500":                        {Route: messages, Skip: 1, Status: 500},
		"502 with HTML":              {Route: messages, Status: 502, Body: discordtest.HTMLPage},
		"200 with HTML":              {Route: messages, Body: discordtest.HTMLPage},
		"200 with an object":         {Route: messages, Body: `{"message":"hello"}`},
		"403 from the edge":          {Route: messages, Status: 403, Body: discordtest.HTMLPage},
		"a cut body":                 {Route: messages, Cut: true},
		"a stall":                    {Route: messages, Stall: time.Hour},
		"a global 429":               {Route: messages, RetryAfter: 5 * time.Millisecond, Scope: discordtest.GlobalScope, Header: http.Header{"Retry-After": {"0"}}},
		"a 429 of half an hour":      {Route: messages, RetryAfter: 30 * time.Minute},
		"a page that repeats":        {Route: messages, Repeat: true},
		"a failing thread list":      {Route: threads, Status: 500},
		"a thread list that repeats": {Route: threads, Repeat: true},
		"a failing CDN":              {Route: discordtest.RouteCDN, Status: 503},
	} {
		t.Run(name, func(t *testing.T) {
			e, g := crawlEnv(t, discordtest.Options{ThreadPage: 2})
			struck := g.Text("struck")
			crawlHistory(struck, 120)
			struck.Attach("a file", discordtest.TextFile("notes.txt", "from the file"))
			for i := range 3 {
				crawlHistory(struck.AddThread(discordtest.ThreadSpec{Name: "old", Archived: true, At: crawlDaysAgo(40 + i)}), 1)
			}
			crawlHistory(g.Text("other"), 120)
			fault.Path = string(struck.ID)
			e.Discord.Inject(fault)

			faulty := e
			if fault.Stall > 0 {
				faulty = e.With("GUILDPIPE_TIMEOUT", "750ms")
			}
			result := faulty.Sync().Exit(3).Says(string(struck.ID))
			e.AssertTruth(struck)
			crawlHealth(e, "degraded")
			crawlLeaks(e, result.Stderr)

			e.Discord.ClearFaults()
			e.Pipe([]string{"scripts/sync"}).OK()
			e.Pipe([]string{"scripts/repair"}).OK()
			e.AssertTruth()
			e.Expect("from the file", `SELECT text_content FROM message_attachments`)
			crawlHealth(e, "ok")
		})
	}
}

func TestCrawlRecordsAFailedCatalogRequestAndSettlesIt(t *testing.T) {
	for route, code := range map[discordtest.Route]int{
		discordtest.RouteUser: 1, discordtest.RouteGuilds: 1, discordtest.RouteGuild: 3, discordtest.RouteMember: 3,
		discordtest.RouteChannels: 3, discordtest.RouteActiveThreads: 3, discordtest.RouteMembers: 3, discordtest.RoutePrivateThreads: 3,
	} {
		t.Run(string(route), func(t *testing.T) {
			e, g := crawlEnv(t, discordtest.Options{})
			g.Text("general").Thread("thread").Post("hello")
			e.Discord.Inject(discordtest.Fault{Route: route, Status: 500})
			e.Sync().Exit(code).Says("HTTP 500")
			e.Expect("1", crawlPending)
			e.Discord.ClearFaults()
			crawlEqual(t, "message requests by repair", len(crawlRequests(e, func() { e.Repair().OK() }).MessageRequests), 0)
			e.Expect("metadata_reconciled", `SELECT resolution_reason FROM failure_ledger`)
			e.Sync().OK()
			e.AssertTruth()
		})
	}
}

func TestCrawlClaimsNothingFromAServerThatIgnoresTheCursor(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	var newest []string
	for _, m := range crawlHistory(general, 150)[50:] {
		newest = append(newest, m.JSON())
	}
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Body: "[" + strings.Join(newest, ",") + "]"})
	e.Sync().Exit(3).Says("repeats")
	e.Expect("0", crawlCovered, general.ID)
	e.Discord.ClearFaults()
	e.Sync().OK()
	e.AssertTruth()
}

func TestCrawlStopsCleanlyOnALongGlobalWait(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	crawlHistory(general, 250)
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Skip: 1, Count: 1, RetryAfter: 30 * time.Minute, Scope: discordtest.GlobalScope})
	stats := crawlRequests(e, func() { e.Sync().Exit(3).Says("run again after 20") })
	crawlEqual(t, "message requests", stats.MessageRequests[general.ID], 2)
	e.Expect("100", crawlStored, general.ID)
	crawlHealth(e, "degraded")
	e.Sync().OK()
	e.AssertTruth()
	crawlHealth(e, "ok")
}

func TestCrawlGivesUpDuringAnOutage(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	for range 200 {
		general.Thread("thread").Post("hello")
	}
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Status: 503})
	if asked := len(crawlRequests(e, func() { e.Sync().Exit(3).Says("stopped early") }).MessageRequests); asked > 100 {
		t.Errorf("%d channels were tried in vain", asked)
	}
	e.Discord.ClearFaults()
	e.Sync().OK()
	e.AssertTruth()
	e.Expect("0", crawlPending)
}

func TestCrawlStaysWithinTheRateLimits(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{RateLimit: true, MessagePage: 2})
	general := g.Text("general")
	crawlHistory(general, 16)
	for range 60 {
		general.Thread("thread").Post("hello")
	}
	// Half of the overall limit, so that no delay of the machine's can bunch requests past it.
	e.Sync("--rate", "25").OK().Quiet()
	crawlEqual(t, "429s", e.Discord.Stats().RateLimited, 0)
	e.AssertTruth()
}

func TestCrawlKeepsTheTokenOutOfEverything(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	g.Text("general").Attach("a file", discordtest.TextFile("notes.txt", "text"))
	e.Discord.Inject(discordtest.Fault{Path: "/threads/", Status: 500, Body: `{"code":0,"message":"you sent \u001b[31m` + discordtest.Token + `"}`})
	run := e.Run("crawl", "--verbose").Exit(3).Says("you sent")
	loaded := e.Load(run.Stdout)
	misplaced := []string{
		e.Run("crawl", discordtest.Token).Exit(2).Stderr,
		e.Run("crawl", "--token-file", discordtest.Token).Exit(2).Stderr,
		e.With("DISCORD_BOT_TOKEN", `"`+discordtest.Token+`"`).Run("crawl").Exit(2).Says("quotes").Stderr,
		e.Run("crawl", "--help").OK().Stdout,
	}
	crawlLeaks(e, append(misplaced, run.Stdout, run.Stderr, loaded.Stderr, e.Repair("--verbose").Stderr)...)
	crawlEqual(t, "an escape code on stderr", strings.Contains(run.Stderr, "\x1b"), false)
	crawlEqual(t, "the CDN saw the token", e.Discord.Stats().CDNSawToken, false)
}

func TestCrawlChecksTheToken(t *testing.T) {
	e, _ := crawlEnv(t, discordtest.Options{})
	e.With("DISCORD_BOT_TOKEN", "").Run("crawl").Exit(2).Says("DISCORD_BOT_TOKEN", "--token-file")
	e.With("DISCORD_BOT_TOKEN", "expired").Run("crawl").Exit(1).Says("token was refused", "Developer Portal")
	crawlEqual(t, "requests with a refused token", e.Discord.Stats().Requests, 1)

	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(discordtest.Token + "\r\n")) {
		wide = append(wide, byte(unit), 0)
	}
	for _, saved := range []string{discordtest.Token, "\ufeff" + discordtest.Token + "\r\n", "Bot " + discordtest.Token + "\n\n", string(wide)} {
		e.With("DISCORD_BOT_TOKEN", "expired").Run("crawl", "--token-file", e.WriteFile("token", saved)).OK()
	}
	e.Run("crawl", "--token-file", e.WriteFile("token", "\n")).Exit(2).Says("empty")
}
