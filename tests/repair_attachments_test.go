package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/stamp"
)

const repairText = `SELECT text_status, text_error, text_content FROM message_attachments WHERE message_id = ?`

func TestCrawlGivesEachAttachmentAStatusAndAReason(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	origin, _, _ := strings.Cut(e.Discord.URL, "/api")
	e.Discord.Handle("/moved", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, strings.Replace(origin, "127.0.0.1", "localhost", 1)+"/reached", http.StatusFound)
	})
	e.Discord.Handle("/reached", func(http.ResponseWriter, *http.Request) { t.Error("a foreign host was asked for a file") })
	want := map[*discordtest.Message]string{}
	for result, file := range map[string]discordtest.File{
		"succeeded||hello":             discordtest.TextFile("a.txt", " hello\n"),
		"empty||":                      discordtest.TextFile("b.txt", " \n"),
		"failed|empty_response|":       {Name: "c.txt", Type: "text/plain", Size: 9},
		"skipped|not_eligible|":        {Name: "d.png", Type: "image/png", Body: "picture"},
		"skipped|too_large|":           discordtest.TextFile("e.txt", strings.Repeat("x", 256<<10+1)),
		"skipped|unsupported_type|":    {Name: "f.txt", ServedAs: "image/png", Body: "picture"},
		"skipped|unsupported_content|": discordtest.TextFile("g.txt", "\x00\x01\x02"),
		"skipped|foreign_host|":        {Name: "h.txt", URL: origin + "/moved"},
	} {
		want[general.Attach("", file)] = result
	}
	e.Sync().Exit(3)
	for m, result := range want {
		e.Expect(result, repairText, m.ID)
	}
	crawlEqual(t, "downloads on a routine recheck", crawlRequests(e, func() { e.Sync().OK() }).CDNRequests, 0)
	e.Expect("1", `SELECT count(*) FROM messages WHERE normalized_content = 'a.txt' || char(10) || 'hello'`)
}

func TestRepairRetriesAttachmentsWithFreshLinksAndKeepsEarlierText(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	m := g.Text("general").Attach("see", discordtest.TextFile("a.txt", "first"))
	e.Sync().OK()
	clearFault := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteCDN, Status: 503})
	e.Sync("--recheck", "all").Exit(3)
	e.Expect("failed|http_503|first", repairText, m.ID)
	crawlHealth(e, "degraded")
	clearFault()

	clearFault = e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessage, Status: 502})
	e.Repair().Exit(3)
	e.Expect("failed|http_502|first", repairText, m.ID)
	clearFault()

	e.Discord.ExpireURLs()
	m.SetFileBody(0, "later")
	e.Repair().OK().Quiet()
	e.Expect("succeeded||later", repairText, m.ID)
	e.Expect("see\na.txt\nlater|NULL", `SELECT normalized_content, deleted_at FROM messages`)
	e.Expect("1", `SELECT count(*) FROM attachment_text_history WHERE text_content = 'first'`)
	e.Expect("snapshot|0", `SELECT event_type, payload_json LIKE '%later%' FROM message_events`)
	e.Expect("0", `SELECT count(*) FROM sync_state WHERE scope LIKE 'repair:attachments:%'`)
	crawlHealth(e, "ok")
}

func TestRepairBacksOffAndAppendsNoDuplicateSnapshot(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	g.Text("general").Attach("see", discordtest.TextFile("a.txt", "text"))
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteCDN, Status: 500})
	e.Sync().Exit(3)
	downloads := func(flags ...string) int { return crawlRequests(e, func() { e.Repair(flags...) }).CDNRequests }
	crawlEqual(t, "the first two retries", downloads()+downloads(), 2)
	crawlEqual(t, "while waiting", downloads(), 0)
	age := func() {
		e.Exec(`UPDATE message_attachments SET text_attempted_at = ?`, stamp.Format(time.Now().Add(-15*time.Minute)))
	}
	age()
	crawlEqual(t, "after the wait", downloads(), 1)
	age()
	crawlEqual(t, "after the same wait again", downloads(), 0)
	crawlEqual(t, "with --now", downloads("--now"), 1)
	e.Expect("1", `SELECT count(*) FROM message_events`)
}

func TestRepairRetriesOnlyActionableAttachmentsOldestFirst(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general, excluded := g.Text("general"), g.Text("excluded")
	file := discordtest.TextFile("a.txt", "text")
	order := []*discordtest.Message{excluded.Attach("excluded", file)}
	for _, content := range []string{"deleted", "unknown", "newer", "older"} {
		order = append(order, general.Attach(content, file))
	}
	order[3], order[4] = order[4], order[3]
	clearFault := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteCDN, Status: 500})
	e.Sync().Exit(3)
	clearFault()
	for i, m := range order {
		e.Exec(`UPDATE message_attachments SET text_attempted_at = ? WHERE message_id = ?`, stamp.Format(crawlDaysAgo(9-i)), m.ID)
	}
	e.Run("admit", "policy", "exclude", string(excluded.ID)).OK()
	e.Load(repairEvent("MESSAGE_DELETE", g, `{"id":"`+string(order[1].ID)+`","channel_id":"`+string(general.ID)+`"}`)).OK()
	e.Exec(`UPDATE message_attachments SET text_status = 'unknown', text_attempted_at = NULL WHERE message_id = ?`, order[2].ID)

	const done = `SELECT m.content FROM messages m JOIN message_attachments a ON a.message_id = m.id WHERE text_status = 'succeeded' ORDER BY 1`
	e.Repair("--limit", "1").OK()
	e.Expect("older", done)
	crawlEqual(t, "requests for the rest", crawlRequests(e, func() { e.Repair().OK() }).ByRoute[discordtest.RouteMessage], 1)
	e.Expect("newer\nolder", done)
	crawlHealth(e, "ok")
}

func TestAFailedAttachmentOutOfReachDegradesNothing(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	file, closing := discordtest.TextFile("a.txt", "text"), g.Text("closing")
	vanishing := g.Text("general").Attach("see", file)
	closing.Thread("inside").Attach("see", file)
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteCDN, Status: 500})
	e.Sync().Exit(3)
	crawlHealth(e, "degraded")
	vanishing.Delete()
	closing.SetReadable(false)
	e.Sync().OK()
	crawlHealth(e, "ok")
	e.Expect("failed|NULL", `SELECT DISTINCT text_status, deleted_at FROM message_attachments, messages`)
}

const repairMissing = `SELECT count(*) FROM entity_checks WHERE outcome = 'missing'`

// repairOldFailure archives a message, too old for the routine recheck, whose file could not be read.
func repairOldFailure(e *pipetest.Env, c *discordtest.Channel) *discordtest.Message {
	m := c.Send(discordtest.MessageSpec{Content: "see", At: crawlDaysAgo(5), Files: []discordtest.File{discordtest.TextFile("a.txt", "text")}})
	defer e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteCDN, Status: 500})()
	e.Sync().Exit(3)
	return m
}

func TestRepairMarksTheMessageOfAFailedAttachmentMissing(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	repairOldFailure(e, g.Text("general")).Delete()
	e.Sync().OK()
	crawlHealth(e, "degraded")
	const coverage = `SELECT * FROM guildpipe_coverage`
	before := e.Value(coverage)
	e.Repair().OK().Quiet()
	queryStatus(e, "", 0, "health=ok", "missing_messages=1", "deleted_messages=0")
	e.Expect(before, coverage)
	crawlEqual(t, "later requests", crawlRequests(e, func() { e.Repair("--now").OK() }).ByRoute[discordtest.RouteMessage], 0)
}

func TestASightingOutweighsAnEarlier404OfRepair(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	m := repairOldFailure(e, g.Text("general"))
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessage, Count: 1, Status: 404, Code: discordtest.CodeUnknownMessage})
	unknown := e.Run("repair").OK().Stdout
	e.Load(unknown).OK()
	e.Expect("1", repairMissing)
	e.Sync("--recheck", "7d").OK()
	e.Load(unknown).OK()
	e.Expect("0", repairMissing)
	e.Repair().OK()
	e.Expect("succeeded||text", repairText, m.ID)
}

// No list shows that a thread which was archived long ago has gone.
func TestAFailedAttachmentInAnUnlistedThreadIsSettled(t *testing.T) {
	for mark, answer := range map[string]discordtest.Fault{
		"unknown_channel": {Status: 404, Code: discordtest.CodeUnknownChannel},
		"missing_access":  {Status: 403, Code: discordtest.CodeMissingAccess},
	} {
		t.Run(mark, func(t *testing.T) {
			e, g := crawlEnv(t, discordtest.Options{})
			general := g.Text("general")
			for i := range 110 { // More than a page.
				general.AddThread(discordtest.ThreadSpec{Name: "newer", Archived: true, At: crawlDaysAgo(3).Add(time.Duration(i) * time.Minute)})
			}
			thread := general.AddThread(discordtest.ThreadSpec{Name: "old", Archived: true, At: crawlDaysAgo(6)})
			repairOldFailure(e, thread)
			thread.Delete()
			answer.Path = "/channels/" + string(thread.ID)
			e.Discord.Inject(answer)
			e.Sync().OK()
			e.Repair().Exit(3)
			e.Sync().OK()
			crawlHealth(e, "ok")
			e.Expect(mark, crawlMark, thread.ID)
		})
	}
}
