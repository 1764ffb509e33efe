package tests

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

// The model test meets these interleavings only by chance. Here each is forced.

func TestAFailureThatArrivesAfterItsChannelWasHiddenIsSettled(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t).With("GUILDPIPE_RETRY_WAIT", "1ms")
	general := e.Discord.AddGuild("Lab").Text("general")
	general.Post("hello")
	general.Thread("aside").Post("psst")
	e.Sync().OK()
	mend := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Status: http.StatusBadGateway})
	late := e.Run("crawl").Exit(3).Stdout
	mend()
	general.SetReadable(false)
	e.Sync().OK()
	e.Load(late).Exit(3)
	e.Sync().OK()
	e.Expect("provider_access_refused\nprovider_access_refused", `SELECT resolution_reason FROM failure_ledger`)
}

func TestAThreadIsReadAgainWhenItsParentComesBackWithinReach(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	parent := r.guild.Text("parent")
	old := parent.Thread("aside").Send(discordtest.MessageSpec{Content: "before", At: time.Now().AddDate(0, 0, -3)})
	r.start()
	parent.DenyHistory()
	old.UpdatePartially(`{"pinned":true}`)
	r.await("provider_access_refused", `SELECT resolution_reason FROM failure_ledger WHERE message_id = ?`, old.ID)
	r.tail.Stop()
	old.Edit("while out of reach")
	parent.SetReadable(true)
	r.Sync().OK()
	r.AssertTruth()
}

// modelMisled returns a stream in which Discord calls a channel unknown, and then fails its lookup.
func modelMisled(e *pipetest.Env) string {
	e.T.Helper()
	defer e.Discord.ClearFaults()
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Status: http.StatusNotFound, Code: discordtest.CodeUnknownChannel})
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteChannel, Status: http.StatusBadGateway})
	return e.With("GUILDPIPE_RETRY_WAIT", "1ms").Run("crawl").Exit(3).Stdout
}

func TestAnUnknownChannelWhoseFailureWasFilteredOutIsAskedForAgain(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.AddGuild("Lab").Text("general").Post("hello")
	lines := slices.DeleteFunc(strings.SplitAfter(modelMisled(e), "\n"), func(line string) bool { return strings.HasPrefix(line, `{"record":"failure"`) })
	e.Load(strings.Join(lines, "")).OK()
	e.Sync().OK()
	e.AssertTruth()
}

func TestAPendingUnknownChannelIsSettledWhenItLeavesTheList(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	general := e.Discord.AddGuild("Lab").Text("general")
	general.Post("hello")
	e.Load(modelMisled(e)).Exit(3)
	general.SetReadable(false)
	e.Sync().OK()
	e.Expect("provider_access_refused", `SELECT resolution_reason FROM failure_ledger`)
}

func TestAChannelThatMovesBackIntoScopeIsPublishedAfterOneSync(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	attic := g.Category("attic")
	general := attic.Text("general")
	say := func(content string) *discordtest.Message {
		return general.Send(discordtest.MessageSpec{Content: content, At: crawlDaysAgo(9)})
	}
	cleared, _ := say("zqcleared"), say("kept")
	e.Sync().OK()
	e.Run("admit", "policy", "exclude", string(attic.ID)).OK()
	cleared.Delete()
	general.Move(g.Category("hall"))
	e.Sync().OK()
	e.Run("snapshot", "--public-only", "pub").OK()
	snapshotHolds(e, "pub", []string{"kept"}, []string{"zq"})
}

func TestAnEmptyPageCoversNothingIfHistoryPermissionWentDuringTheRun(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	general := e.Discord.AddGuild("Lab").Text("general")
	general.Send(discordtest.MessageSpec{Content: "old", At: crawlDaysAgo(9)})
	general.AddThread(discordtest.ThreadSpec{Name: "aside", At: crawlDaysAgo(9)}).Send(discordtest.MessageSpec{Content: "older", At: crawlDaysAgo(8)})
	mend := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Before: func(*http.Request) { general.DenyHistory() }})
	e.Sync().Exit(3).Says("lost Read Message History")
	e.Expect("0", `SELECT count(*) FROM guildpipe_coverage`)
	mend()
	general.SetReadable(true)
	e.Sync().OK()
	e.AssertTruth()
}
