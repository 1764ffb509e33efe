package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
)

func TestTailRecordsCreatesEditsAndDeletions(t *testing.T) {
	r := tailRunning(t)
	kept, single, bulk := r.general.Post("aardvark"), r.general.Post("wombat"), r.general.PostMany(3)
	kept.Edit("zebra")
	single.Delete()
	r.general.BulkDelete(bulk...)
	r.flush()
	r.Expect("create update", tailEvents, kept.ID)
	for _, m := range append(bulk, single) {
		r.Expect("create delete", tailEvents, m.ID)
		r.Expect("1|1", `SELECT deleted_at IS NOT NULL, content != '' FROM messages WHERE id = ?`, m.ID)
	}
	r.Expect("aardvark\nzebra", `SELECT payload_json ->> 'content' FROM message_events WHERE message_id = ? ORDER BY event_id`, kept.ID)
	for word, hits := range map[string]int{"zebra": 1, "aardvark": 0, "wombat": 0} {
		if found := r.Run("query", "search", word).Lines(); len(found) != hits {
			t.Errorf("%q is found %d times", word, len(found))
		}
	}
	r.finish()
}

func TestTailCommitsAWriteAndItsEventTogether(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.start()
	r.Exec(`CREATE TRIGGER no_events BEFORE INSERT ON message_events BEGIN SELECT raise(ABORT, 'no room'); END`)
	r.noHistory()
	m := r.general.Post("all or nothing")
	r.Eventually("load gives up, or records the failure", func() bool {
		return strings.Contains(r.tail.Stderr(), "no room")
	})
	r.Expect("0", `SELECT count(*) FROM messages WHERE id = ?`, m.ID)
}

func TestTailAppendsAStaleEventAndKeepsTheNewerRow(t *testing.T) {
	r := tailRunning(t)
	m := r.general.Post("one")
	created := m.EventJSON()
	m.Edit("two")
	updated := m.EventJSON()
	m.Edit("three")
	r.Discord.Dispatch("MESSAGE_CREATE", created)
	r.Discord.Dispatch("MESSAGE_UPDATE", updated)
	r.flush()
	r.Expect("create update update create update", tailEvents, m.ID)
	r.Expect("three", `SELECT content FROM messages WHERE id = ?`, m.ID)

	m.Delete()
	r.Discord.Dispatch("MESSAGE_UPDATE", updated)
	r.flush()
	r.Expect("1|three", `SELECT deleted_at IS NOT NULL, content FROM messages WHERE id = ?`, m.ID)
	r.finish()
}

const tailPreview = `{"embeds":[{"type":"link","title":"Preview"}]}`

func TestTailRefetchesAPartialUpdateWithoutHoldingUpTheRest(t *testing.T) {
	r := tailRunning(t)
	m := r.general.Post("a link")
	asked, release := r.hold(discordtest.RouteMessage, m.ID)
	m.UpdatePartially(tailPreview)
	asked()
	r.flush()
	release()
	r.await("1", `SELECT count(*) FROM message_events WHERE message_id = ? AND event_type = 'update'`, m.ID)
	r.Expect("a link|NULL|1", `SELECT content, edited_at, normalized_content LIKE '%Preview%' FROM messages WHERE id = ?`, m.ID)
	r.Expect("a link", `SELECT payload_json ->> 'content' FROM message_events WHERE message_id = ? AND event_type = 'snapshot'`, m.ID)
}

func TestTailFencesADelayedRefetch(t *testing.T) {
	r := tailRunning(t)
	m := r.general.Post("a link")
	asked, release := r.hold(discordtest.RouteMessage, m.ID)
	m.UpdatePartially(tailPreview)
	asked()
	// Neither version is an edit, so only the fence can order them.
	r.Discord.Silently(func() { m.Update(`{"embeds":[{"type":"link","title":"Newer"}]}`) })
	r.Sync().OK()
	release()
	r.await("1", `SELECT count(*) FROM message_events WHERE message_id = ? AND event_type = 'update'`, m.ID)
	r.Expect("Newer", `SELECT raw_json ->> '$.embeds[0].title' FROM messages WHERE id = ?`, m.ID)
}

func TestTailReplaysAFailedRefetch(t *testing.T) {
	r := tailRunning(t)
	m := r.general.Post("a link")
	r.noHistory()
	mend := r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessage, Status: http.StatusInternalServerError})
	m.UpdatePartially(tailPreview)
	const failed = `SELECT related_id || ' ' || resolution_reason FROM failure_ledger WHERE operation = 'tail_message' AND message_id = ?`
	r.await("update ", failed, m.ID)
	r.Expect("a link|1", `SELECT content, normalized_content LIKE '%Preview%' FROM messages WHERE id = ?`, m.ID)
	mend()
	r.await("update exact_message_reconciled", failed, m.ID)
	r.Expect("create update snapshot", tailEvents, m.ID)
	r.Expect("0", `SELECT count(*) FROM guildpipe_coverage WHERE high >= CAST(? AS INTEGER)`, m.ID)
}

func TestTailNeverTakesA404ForADeletion(t *testing.T) {
	r := tailRunning(t)
	m := r.general.Post("a link")
	r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessage, Status: http.StatusNotFound, Code: discordtest.CodeUnknownMessage})
	m.UpdatePartially(tailPreview)
	r.await("create update", tailEvents, m.ID)
	r.finish()
}

func TestTailReadsAttachmentsBehindTheirMessage(t *testing.T) {
	r := tailRunning(t)
	r.noHistory()
	asked, release := r.hold(discordtest.RouteCDN, r.general.ID)
	m := r.general.Attach("notes", discordtest.TextFile("notes.txt", "quokka census"))
	asked()
	r.await("create", tailEvents, m.ID)
	release()
	r.await("1", `SELECT normalized_content LIKE '%quokka census%' FROM messages WHERE id = ?`, m.ID)
	r.Expect("succeeded", `SELECT text_status FROM message_attachments`)
	r.Expect("0", `SELECT count(*) FROM message_events WHERE payload_json LIKE '%quokka%'`)

	downloads := r.Discord.Stats().CDNRequests
	m.Edit("the notes")
	r.flush()
	r.Expect("1", `SELECT normalized_content LIKE 'the notes%quokka census%' FROM messages WHERE id = ?`, m.ID)
	if stats := r.Discord.Stats(); stats.CDNRequests != downloads || stats.CDNSawToken {
		t.Errorf("%d downloads; token sent: %v", stats.CDNRequests, stats.CDNSawToken)
	}
}

func TestTailRetriesAFailedDownload(t *testing.T) {
	r := tailRunning(t)
	r.noHistory()
	r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteCDN, Count: 1, Status: http.StatusServiceUnavailable})
	r.general.Attach("notes", discordtest.TextFile("notes.txt", "second time lucky"))
	r.await("second time lucky", `SELECT text_content FROM message_attachments`)
	r.tail.Stop().Says("http_503")
}

func TestTailTombstonesAMessageThatACronPageStillHolds(t *testing.T) {
	r := tailRunning(t)
	var m *discordtest.Message
	r.Discord.Silently(func() { m = r.general.Post("in the pipe") })
	page := r.Run("crawl").OK().Prints("in the pipe").Stdout
	m.Delete()
	r.await("delete", tailEvents, m.ID)
	r.Load(page).OK()
	r.Expect("1", `SELECT deleted_at IS NOT NULL FROM messages WHERE id = ?`, m.ID)
	r.finish()
}

func TestTailCountsAndSurvivesBadEvents(t *testing.T) {
	r := tailRunning(t)
	r.Discord.Dispatch("HOLOGRAM_CREATE", `{"id":"1"}`)
	r.Discord.Dispatch("TYPING_START", `null`)
	r.Discord.SendFrame(`{"op":0,"t":"MESSAGE_CREATE","d":{"id":`)
	r.Discord.SendFrame(`{"op":0,"t":"MESSAGE_CREATE","d":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `}`)
	events := strings.Fields(`MESSAGE_CREATE MESSAGE_UPDATE MESSAGE_DELETE MESSAGE_DELETE_BULK CHANNEL_UPDATE THREAD_DELETE
		THREAD_LIST_SYNC GUILD_CREATE GUILD_DELETE GUILD_ROLE_UPDATE GUILD_MEMBER_ADD GUILD_MEMBER_REMOVE`)
	for _, event := range events {
		for _, data := range []string{`{}`, `null`, `[1]`, `"text"`, `{"id":true,"ids":7,"channel_id":[],"guild_id":"x"}`} {
			r.Discord.Dispatch(event, data)
		}
	}
	r.flush()
	r.awaitWorker("malformed", fmt.Sprint(2+5*len(events)))
	r.awaitWorker("ignored", "2")
	r.Expect("0", `SELECT count(*) FROM failure_ledger`)
	r.finish()
}

func TestTailRecoversAMessageWhoseEventCannotBeApplied(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.start("--repair-every", "200ms")
	r.noHistory()
	var m *discordtest.Message
	r.Discord.Silently(func() { m = r.general.Post("whole") })
	r.Discord.Dispatch("MESSAGE_CREATE", strings.Replace(m.EventJSON(), `"whole"`, `{"odd":1}`, 1))
	r.await("exact_message_reconciled", `SELECT resolution_reason FROM failure_ledger WHERE message_id = ?`, m.ID)
	r.Expect("snapshot", tailEvents, m.ID)
	r.finish()
}

func TestTailRepairsPeriodically(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.start("--repair-every", "200ms")
	r.Discord.Silently(func() { r.general.Post("the Gateway lost this") })
	r.finish()
}

func TestTailRetriesACatchUpThatFailed(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.general.Post("history")
	mend := r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteGuilds, Status: http.StatusBadGateway})
	r.tail = r.Tail()
	r.await("1", `SELECT count(*) FROM failure_ledger WHERE resolved_at IS NULL`)
	r.flush()
	mend()
	r.await("0", `SELECT count(*) FROM failure_ledger WHERE resolved_at IS NULL`)
	r.finish()
}

func TestTailHonoursItsFilters(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	sibling, elsewhere := r.guild.Text("sibling"), r.Discord.AddGuild("Other").Text("elsewhere")
	old := r.general.Send(discordtest.MessageSpec{Content: "old", At: time.Now().AddDate(0, 0, -3)})
	const stored = `SELECT coalesce(group_concat(content, ' ' ORDER BY content), '') FROM messages WHERE content != 'marker'`

	r.start("--channel", string(r.general.ID), "--since", "1d")
	sibling.Post("sibling")
	elsewhere.Post("elsewhere")
	old.Edit("still old")
	r.general.Thread("below").Post("below")
	r.flush()
	r.Expect("below", stored)
	r.tail.Stop()

	r.start("--guild", string(r.guild.ID), "--since", "1d")
	elsewhere.Post("elsewhere")
	r.flush()
	r.Expect("below sibling", stored)
	r.Expect("Lab", `SELECT name FROM guilds`)
	r.tail.Stop()

	r.start("--catalog-only")
	r.general.Post("unwanted")
	r.await("later", `SELECT name FROM channels WHERE id = ?`, r.guild.Text("later").ID)
	r.Expect("below sibling", stored)
}
