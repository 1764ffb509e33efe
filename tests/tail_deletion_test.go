package tests

import (
	"testing"
	"time"

	"guildpipe/lib/discordtest"
)

const tailDeleted = `SELECT deleted_at IS NOT NULL FROM channels WHERE id = ?`

func TestTailLetsNoDeletionOvertakeARefetchOrADownload(t *testing.T) {
	for _, doomed := range []string{"thread", "channel"} {
		t.Run(doomed, func(t *testing.T) {
			r := tailWorld(t, discordtest.Options{})
			ticket, other := r.guild.Text("ticket"), r.guild.Text("other")
			thread := ticket.Thread("inside")
			r.start()
			r.noHistory()
			link := thread.Post("a link")
			refetching, answer := r.hold(discordtest.RouteMessage, link.ID)
			downloading, send := r.hold(discordtest.RouteCDN, thread.ID)
			link.UpdatePartially(tailPreview)
			transcript := thread.Attach("closed", discordtest.TextFile("transcript.txt", "all that was said"))
			refetching()
			downloading()
			deleted := map[string]*discordtest.Channel{"thread": thread, "channel": ticket}[doomed]
			deleted.Delete()

			// Other channels' lookups, downloads and deletions do not wait.
			var unannounced *discordtest.Channel
			r.Discord.Silently(func() { unannounced = r.guild.Text("unannounced") })
			r.await("succeeded", `SELECT text_status FROM message_attachments WHERE message_id = ?`,
				unannounced.Attach("", discordtest.TextFile("a.txt", "text")).ID)
			other.Delete()
			r.await("1", tailDeleted, other.ID)

			answer()
			send()
			r.await("1", tailDeleted, deleted.ID)
			r.Expect("create snapshot update", tailEvents, link.ID)
			r.Expect("succeeded||all that was said", repairText, transcript.ID)
		})
	}
}

// stallRefetches makes n partial updates whose refetches are told to wait for longer than a test may.
func (r *tailRig) stallRefetches(c *discordtest.Channel, n int) []*discordtest.Message {
	r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessage, Path: string(c.ID), RetryAfter: 110 * time.Second})
	links := c.PostMany(n)
	for _, m := range links {
		m.UpdatePartially(tailPreview)
	}
	return links
}

func TestTailReadsADeletedChannelsFilesAheadOfItsBacklog(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	ticket := r.guild.Text("ticket")
	r.start()
	r.noHistory()
	busy := r.stallRefetches(r.general, 20)
	transcript := ticket.Attach("closed", discordtest.TextFile("transcript.txt", "all that was said"))
	r.Discord.Dispatch("CHANNEL_DELETE", ticket.JSON()) // The file is still served.
	r.await("1", tailDeleted, ticket.ID)
	r.Expect("succeeded||all that was said", repairText, transcript.ID)
	r.tail.Stop()
	for _, m := range busy {
		r.Expect("create update", tailEvents, m.ID)
	}
}

func TestTailKeepsUpdatesWhenADeletionCanWaitNoLonger(t *testing.T) {
	for _, end := range []string{"time", "signal"} {
		t.Run(end, func(t *testing.T) {
			r := tailWorld(t, discordtest.Options{})
			ticket := r.guild.Text("ticket")
			r.start("--timeout", map[string]string{"time": "1s", "signal": "1m"}[end])
			r.noHistory()
			links := r.stallRefetches(ticket, 12)
			ticket.Delete()
			if r.flush(); end == "signal" {
				r.tail.Stop()
			}
			r.Await("1", tailDeleted, ticket.ID)
			for _, m := range links {
				r.Expect("create update", tailEvents, m.ID)
			}
			if end == "time" {
				r.await("0", crawlPending+` AND operation = 'tail_message'`)
				r.tail.Stop().Says("was deleted before")
			}
		})
	}
}
