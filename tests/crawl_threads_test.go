package tests

import (
	"testing"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/stamp"
)

func TestCrawlFindsAThreadOpenedAndArchivedBetweenRuns(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{ThreadPage: 3})
	general := g.Text("general")
	for i := range 12 { // Pairs share an archive time, and so straddle page edges.
		at := crawlDaysAgo(40 + i/2).Truncate(24 * time.Hour)
		crawlHistory(general.AddThread(discordtest.ThreadSpec{Name: "old", Archived: true, At: at}), 1)
	}
	e.Sync().OK()
	e.AssertTruth()

	brief := general.Thread("brief")
	brief.Post("here and gone")
	brief.SetArchived(true)
	stats := crawlRequests(e, func() { e.Sync().OK() })
	e.AssertTruth()
	if pages := stats.ByRoute[discordtest.RoutePublicThreads]; pages > 2 {
		t.Errorf("the list was read for %d pages, far past the last scan", pages)
	}
}

func TestCrawlFallsBackToJoinedThreadsAndSaysSo(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{ThreadPage: 2})
	g.BotRole.SetPermissions(0)
	general := g.Text("general")
	for i := range 6 {
		crawlHistory(general.AddThread(discordtest.ThreadSpec{Name: "private", Private: true, Joined: i > 0, Archived: true, At: crawlDaysAgo(40 + i)}), 1)
	}
	const limit = `SELECT cursor FROM sync_state WHERE scope LIKE '%:private_threads_limit'`
	e.Sync().OK().Quiet()
	e.Expect("5", `SELECT count(*) FROM messages`)
	e.Expect("joined_only", limit)
	e.Run("query", "status").OK().Prints(`"joined_threads_only":1`, "Manage Threads")
	crawlEqual(t, "refusals", e.Discord.Stats().Refused, 0)

	g.BotRole.SetPermissions(discordtest.ManageThreads)
	e.Sync().OK()
	e.Expect("6", `SELECT count(*) FROM messages`)
	e.Expect("", limit)
}

func TestCrawlRemembersARefusedThreadList(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general, other := g.Text("general"), g.Text("other")
	crawlHistory(other.AddThread(discordtest.ThreadSpec{Name: "joined", Private: true, Joined: true, Archived: true, At: crawlDaysAgo(40)}), 1)
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RoutePublicThreads, Path: string(general.ID), Status: 403, Code: discordtest.CodeMissingAccess})
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RoutePrivateThreads, Status: 403, Code: discordtest.CodeMissingPermissions})
	e.Sync().OK()
	e.AssertTruth()
	e.Expect("missing_access", `SELECT cursor FROM sync_state WHERE scope LIKE '%:thread_catalog_unavailable'`)
	crawlEqual(t, "refusals on the next run", crawlRequests(e, func() { e.Sync().OK() }).Faults, 0)
}

func TestCrawlLooksUpWhatDropsOffAListOnce(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general, hidden, deleted := g.Text("general"), g.Text("hidden"), g.Text("deleted")
	active := general.Thread("active")
	archived := general.AddThread(discordtest.ThreadSpec{Name: "archived", Archived: true, At: crawlDaysAgo(40)})
	for _, c := range []*discordtest.Channel{hidden, deleted, active, archived} {
		crawlHistory(c, 2)
	}
	e.Sync().OK()
	hidden.SetReadable(false)
	for _, c := range []*discordtest.Channel{deleted, active, archived} {
		c.Delete()
	}

	clearFault := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteChannel, Status: 500})
	e.Sync().Exit(3)
	e.Expect("0", `SELECT count(*) FROM sync_state WHERE scope LIKE '%:unavailable'`)
	clearFault()

	crawlEqual(t, "lookups", crawlRequests(e, func() { e.Sync().OK().Quiet() }).ByRoute[discordtest.RouteChannel], 4)
	e.Expect("missing_access", crawlMark, hidden.ID)
	for _, c := range []*discordtest.Channel{deleted, active, archived} {
		e.Expect("unknown_channel", crawlMark, c.ID)
		e.Expect("provider_unavailable_404", crawlReason, c.ID)
	}
	e.Expect("0|8", `SELECT count(deleted_at), (SELECT count(*) FROM messages WHERE deleted_at IS NULL) FROM channels`)
	crawlEqual(t, "lookups on the next run", crawlRequests(e, func() { e.Sync().OK() }).ByRoute[discordtest.RouteChannel], 0)

	hidden.Messages()[0].Edit("edited while hidden")
	hidden.SetReadable(true)
	e.Sync().OK()
	e.Expect("", crawlMark, hidden.ID)
	e.Sync().OK()
	e.AssertTruth()
}

func TestCrawlMarksTheChannelsOfAGuildThatTheBotHasLeft(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{ThreadPage: 2})
	e.Discord.AddGuild("Second")
	general := g.Text("general")
	for i := range 5 { // Most will not be listed again.
		general.AddThread(discordtest.ThreadSpec{Name: "old", Archived: true, At: crawlDaysAgo(40 + i)})
	}
	crawlHistory(general, 2)
	e.Sync().OK()
	g.RemoveBot()
	e.Sync().OK().Says("no longer in guild " + string(g.ID))
	e.Expect("missing_access", crawlMark, general.ID)
	e.Expect("0", `SELECT count(deleted_at) FROM guilds`)
	e.Sync().OK().Quiet()

	g.Restore()
	general.Post("welcome back")
	e.Sync().OK()
	e.Expect("0", `SELECT count(*) FROM sync_state WHERE scope LIKE '%:unavailable'`)
	e.AssertTruth()
}

func TestCrawlTrustsNoThreadCursorButItsOwn(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{ThreadPage: 2})
	general := g.Text("general")
	e.Sync().OK()
	for i := range 5 {
		crawlHistory(general.AddThread(discordtest.ThreadSpec{Name: "old", Archived: true, At: crawlDaysAgo(40 + i)}), 1)
	}
	e.Exec(`INSERT INTO sync_state VALUES ('channel:' || ?1 || ':archived_public_threads_after', ?2, ?2)`, general.ID, stamp.Format(crawlDaysAgo(1)))
	e.Sync().OK()
	e.AssertTruth()
}

func TestCrawlLooksUpAThreadsUnlistedParent(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	g.Text("made just after the list").Thread("thread").Post("hello")
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteChannels, Body: "null"})
	clearFault := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteChannel, Status: 500})
	crawlEqual(t, "message requests", len(crawlRequests(e, func() { e.Sync().Exit(3).Says("parent") }).MessageRequests), 0)
	clearFault()
	e.Sync().OK()
	e.AssertTruth()
	e.Expect("0", crawlPending)
}

func TestCrawlLeavesAChannelAloneThatIsListedButUnknown(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	ghost := g.Text("ghost")
	ghost.Post("hello")
	e.Discord.Inject(discordtest.Fault{Path: "/channels/" + string(ghost.ID), Status: 404, Code: discordtest.CodeUnknownChannel})
	crawlEqual(t, "lookups", crawlRequests(e, func() { e.Sync() }).ByRoute[discordtest.RouteChannel], 1)
	e.Expect("provider_unavailable_404", crawlReason, ghost.ID)
	crawlEqual(t, "requests on the next run", crawlRequests(e, func() { e.Sync().OK() }).Faults, 0)
}
