package tests

import (
	"net/http"
	"testing"

	"guildpipe/lib/discordtest"
)

func TestCrawlRequestsNoMessagesWithoutTheContentIntent(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	general.Post("kept")
	e.Sync().OK()
	e.Discord.Configure(func(o *discordtest.Options) { o.NoContentIntent = true })
	general.Post("not yet")
	stats := crawlRequests(e, func() { e.Sync("--recheck", "all").Exit(3).Says("Message Content intent", "Developer Portal") })
	crawlEqual(t, "message requests", len(stats.MessageRequests), 0)
	e.Expect("kept", `SELECT content FROM messages`)
	crawlHealth(e, "degraded")

	e.Discord.Configure(func(o *discordtest.Options) { o.NoContentIntent = false })
	e.Sync().OK()
	e.AssertTruth()
	crawlHealth(e, "ok")
}

func TestCrawlGoesOnWithoutTheMembersIntent(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{NoMembersIntent: true})
	g.Text("general").Post("hello")
	e.Sync().OK().Quiet()
	e.AssertTruth()
	crawlEqual(t, "refusals", e.Discord.Stats().Refused, 0)
	e.Run("crawl", "--verbose").OK().Says("Server Members intent")
}

func TestCrawlDoesNotCallAChannelEmptyWithoutHistoryPermission(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	g.Text("open")
	known, fresh := g.Text("known"), g.Text("fresh")
	thread := known.Thread("thread")
	for _, c := range []*discordtest.Channel{known, fresh, thread} {
		c.Post("hello")
	}
	fresh.DenyHistory()
	e.Sync().OK().Says("channel "+string(fresh.ID), "Read Message History")
	known.DenyHistory()
	stats := crawlRequests(e, func() { e.Sync("--recheck", "all").OK() })
	crawlEqual(t, "message requests", stats.MessageRequests[known.ID]+stats.MessageRequests[fresh.ID]+stats.MessageRequests[thread.ID], 0)
	e.Expect("missing_history_permissions", crawlMark, fresh.ID)
	e.Expect("0", crawlCovered, fresh.ID)
	e.Expect("0", `SELECT count(*) FROM entity_checks WHERE outcome = 'missing'`)
	e.Sync().OK().Quiet()

	known.SetReadable(true)
	fresh.SetReadable(true)
	e.Sync().OK()
	e.Expect("", crawlMark, fresh.ID)
	e.AssertTruth()
}

func TestCrawlRemembersMissingAccessUntilSomethingChanges(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	refused := g.Text("refused")
	crawlHistory(refused, 2)
	clearFault := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Path: string(refused.ID), Status: 403, Code: discordtest.CodeMissingAccess})
	asks := func(what string, want int, flags ...string) {
		t.Helper()
		crawlEqual(t, what, crawlRequests(e, func() { e.Sync(flags...).OK() }).MessageRequests[refused.ID], want)
	}
	asks("at first", 1)
	e.Expect("missing_access", crawlMark, refused.ID)
	crawlHealth(e, "ok")
	g.Text("new").Post("found all the same")
	asks("while remembered", 0)
	e.AssertTruth(refused)
	asks("when named", 1, "--channel", string(refused.ID))
	refused.SetOverwrite(discordtest.Overwrite{ID: g.BotRole.ID, Allow: discordtest.Read})
	asks("after an overwrite changed", 1)
	g.Bot.SetRoles(g.BotRole, g.AddRole("Extra", 0))
	asks("after the bot's roles changed", 1)
	crawlAgeMarks(e, 1)
	asks("to confirm a first refusal", 1)
	crawlAgeMarks(e, 6)
	asks("after six days", 0)
	crawlAgeMarks(e, 8)
	clearFault()
	asks("after eight days", 1)
	e.Expect("", crawlMark, refused.ID)
	e.AssertTruth()
}

func TestCrawlCorroboratesUnknownChannel(t *testing.T) {
	for name, c := range map[string]struct {
		lookup       discordtest.Fault
		reason, mark string
		asksAgain    int
	}{
		"the lookup agrees":     {discordtest.Fault{Status: 404, Code: discordtest.CodeUnknownChannel}, "provider_unavailable_404", "unknown_channel", 0},
		"the channel is there":  {discordtest.Fault{}, "pending", "", 1},
		"the lookup is refused": {discordtest.Fault{Status: 403, Code: discordtest.CodeMissingAccess}, "pending", "unknown_channel", 0},
		"a 404 with no code":    {discordtest.Fault{Status: 404, Body: discordtest.HTMLPage}, "pending", "unknown_channel", 0},
	} {
		t.Run(name, func(t *testing.T) {
			e, g := crawlEnv(t, discordtest.Options{})
			general := g.Text("general")
			crawlHistory(general, 2)
			e.Sync().OK()
			general.Post("new")
			c.lookup.Route = discordtest.RouteChannel
			e.Discord.Inject(c.lookup)
			e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Status: 404, Code: discordtest.CodeUnknownChannel})
			crawlEqual(t, "lookups", crawlRequests(e, func() { e.Sync() }).ByRoute[discordtest.RouteChannel], 1)
			e.Expect(c.reason, crawlReason, general.ID)
			e.Expect(c.mark, crawlMark, general.ID)
			e.Expect("allowed|NULL|2", `SELECT collection_scope, deleted_at, (SELECT count(*) FROM messages WHERE deleted_at IS NULL) FROM channels`)
			e.Expect("0|1", `SELECT retry_count, error_message LIKE '%Unknown Channel%' FROM failure_ledger`)

			crawlEqual(t, "requests on the next run", crawlRequests(e, func() { e.Sync() }).MessageRequests[general.ID], c.asksAgain)
			crawlAgeMarks(e, 8)
			e.Sync()
			e.Expect(c.reason, crawlReason, general.ID)
			crawlEqual(t, "times recorded again", e.Int(`SELECT retry_count FROM failure_ledger`), 1+c.asksAgain)

			crawlAgeMarks(e, 8)
			e.Discord.ClearFaults()
			e.Sync().OK()
			e.Expect("", crawlMark, general.ID)
			e.Expect("0", crawlPending)
			e.AssertTruth()
		})
	}
}

func TestCrawlGoesOnWhenAThreadVanishesAfterBeingListed(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	thread := general.Thread("thread")
	thread.Post("stored")
	e.Sync().OK()
	general.Post("read all the same")
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Path: string(thread.ID), Count: 1, Before: func(*http.Request) { thread.Delete() }})
	e.Sync()
	e.Expect("provider_unavailable_404", crawlReason, thread.ID)
	e.Expect("1", crawlStored, thread.ID)
	e.AssertTruth()
	crawlHealth(e, "ok")
}
