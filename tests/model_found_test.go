package tests

import (
	"net/http"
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
	r.Sync().OK() // This lifts the mark, and the next run rereads.
	r.Sync().OK()
	r.AssertTruth()
}
