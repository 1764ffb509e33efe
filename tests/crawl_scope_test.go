package tests

import (
	"net/http"
	"testing"

	"guildpipe/lib/discordtest"
)

func TestCrawlRequestsNoContentUnderAnExcludedCategory(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	staff := g.Category("staff")
	inside := staff.Text("inside")
	thread := inside.AddThread(discordtest.ThreadSpec{Name: "thread", Archived: true, At: crawlDaysAgo(40)})
	crawlHistory(thread, 2)
	inside.Attach("a file", discordtest.TextFile("notes.txt", "private"))
	g.Text("outside").Post("hello")
	e.Run("admit", "policy", "exclude", string(staff.ID)).OK()

	stats := crawlRequests(e, func() { e.Sync().OK().Quiet() })
	crawlEqual(t, "content requests", stats.MessageRequests[inside.ID]+stats.MessageRequests[thread.ID]+stats.CDNRequests, 0)
	e.Expect("inside\nstaff\nthread", `SELECT name FROM channels WHERE collection_scope = 'excluded' ORDER BY name`)
	e.AssertTruth(staff)

	e.Run("admit", "policy", "remove", string(staff.ID)).OK()
	e.Sync().OK()
	e.AssertTruth()
}

func TestCrawlSkipsAChannelThatLeavesScopeMidway(t *testing.T) {
	for name, file := range map[string]bool{"before the next page": false, "before a download": true} {
		t.Run(name, func(t *testing.T) {
			e, g := crawlEnv(t, discordtest.Options{})
			leaving := g.Text("leaving")
			if file {
				leaving.Send(discordtest.MessageSpec{At: crawlDaysAgo(30), Files: []discordtest.File{discordtest.TextFile("a.txt", "text")}})
			}
			crawlHistory(leaving, 250)
			g.Text("staying").Post("hello")
			fault := discordtest.Fault{Route: discordtest.RouteMessages, Path: string(leaving.ID), Status: 500}
			clearFault := e.Discord.Inject(fault)
			e.Sync().Exit(3)
			clearFault()

			fault.Status, fault.After = 0, func(*http.Request) { e.Run("admit", "policy", "exclude", string(leaving.ID)) }
			e.Discord.Inject(fault)
			stats := crawlRequests(e, func() { e.Sync().OK() })
			crawlEqual(t, "pages", stats.MessageRequests[leaving.ID], 1)
			crawlEqual(t, "downloads", stats.CDNRequests, 0)
			e.Expect("0", crawlStored, leaving.ID)
			e.Expect("excluded_by_collection_policy", crawlReason, leaving.ID)
			e.AssertTruth(leaving)
			crawlHealth(e, "ok")
		})
	}
}

func TestCrawlResolvesAncestryBeforeContent(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	category := g.Category("unlisted")
	inside := category.Text("inside")
	inside.Post("hello")
	e.Run("admit", "policy", "include-category", string(category.ID)).OK()
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteChannels, Body: "[" + inside.JSON() + "]"})
	clearFault := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteChannel, Status: 403, Code: discordtest.CodeMissingAccess})

	stats := crawlRequests(e, func() { e.Sync().Exit(3).Says("ancestor " + string(category.ID)) })
	crawlEqual(t, "message requests", len(stats.MessageRequests), 0)
	e.Expect("pending", crawlReason, inside.ID)

	clearFault()
	e.Sync().OK()
	e.Expect("0", crawlPending)
	e.AssertTruth()
}
