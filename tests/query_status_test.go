package tests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/stamp"
	"guildpipe/lib/worker"
)

// queryStatus requires an exit code, and values at gjson paths, given as path=value.
func queryStatus(e *pipetest.Env, flags string, code int, fields ...string) {
	e.T.Helper()
	objects := e.Run("query", queryArgs("status "+flags)...).Exit(code).JSON()
	if len(objects) != 1 {
		e.T.Fatalf("status wrote %d objects", len(objects))
	}
	for _, field := range fields {
		path, want, _ := strings.Cut(field, "=")
		if got := objects[0].Get(path).String(); got != want {
			e.T.Errorf("%s is %s, want %s in %s", path, got, want, objects[0].Raw)
		}
	}
}

func TestStatusIsDegradedWhileAFailureIsPending(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	g.Text("general").Post("hello")
	broken := g.Text("broken")
	broken.Post("later")
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Path: string(broken.ID), Status: 400, Code: discordtest.CodeInvalidForm})
	e.Sync().Exit(3)

	queryStatus(e, "", 3, "health=degraded", "pending_failures=1", "messages=1", "coverage.complete=1", "coverage.none=1",
		"problems.0.kind=sync_messages", "failures.0.channel_id="+string(broken.ID), "notes.0.kind=gaps")
	e.Run("query", "status", "--format", "table").Exit(3).Prints("degraded", "1 pending failure", "→ ", "scripts/sync")
	e.Run("query", "status", "--format", "csv").Exit(3).Prints("\ndegraded,false,1,")

	e.Discord.ClearFaults()
	e.Sync().OK()
	queryStatus(e, "--max-age 1h", 0, "health=ok", "problems=[]", "notes=[]", "sources=[]", "messages=2", "coverage.complete=2")
}

func TestStatusCountsOnlyActionableAttachmentFailures(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	excluded := g.Text("excluded")
	excluded.Attach("a", discordtest.TextFile("a.txt", "a"))
	deleted := g.Text("general").Attach("b", discordtest.TextFile("b.txt", "b"))
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteCDN, Status: 404})
	e.Sync()

	queryStatus(e, "", 3, "health=degraded", "attachment_failures=2", "problems.0.kind=attachment_text")
	e.Run("admit", "policy", "exclude", string(excluded.ID)).OK()
	queryStatus(e, "", 3, "attachment_failures=1", "channels.excluded=1")
	e.Exec(`UPDATE messages SET deleted_at = updated_at WHERE id = ?`, deleted.ID)
	queryStatus(e, "", 0, "health=ok", "attachment_failures=0", "deleted_messages=1")
	e.Expect("2", `SELECT count(*) FROM message_attachments WHERE text_status = 'failed'`)
}

func TestStatusShowsLimitsAndWorkWithoutDegrading(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	general, closed := g.Text("general"), g.Text("closed")
	general.Send(discordtest.MessageSpec{Content: "old", At: time.Now().AddDate(-1, 0, 0)})
	general.Post("new")
	closed.Post("hidden")
	closed.DenyHistory()
	e.Sync("--since", "7d").OK()
	set := func(key, value string) {
		e.Exec(`INSERT OR REPLACE INTO sync_state VALUES (?, ?, ?)`, key, value, stamp.Format(time.Now()))
	}
	report := func(age time.Duration) {
		value, err := worker.State{Phase: worker.Live, ReportedAt: time.Now().Add(-age)}.Encode()
		if err != nil {
			t.Fatal(err)
		}
		set("worker:tail", value)
	}
	set("repair:text-v2:"+e.Value(`SELECT DISTINCT scope_policy FROM channels`), `{"scanned":500,"rejected":2,"complete":false}`)
	set("sync:last_success", stamp.Format(time.Now().Add(-72*time.Hour)))
	report(71 * time.Hour)

	queryStatus(e, "", 0, "health=ok", "coverage.complete=0", "coverage.partial=1", "coverage.unavailable=1",
		"worker.state=stale", "text_repair.scanned=500", `notes.#.kind=["gaps","no_access","text_repair","worker"]`)
	e.Run("query", "status", "--format", "table").OK().Prints("unfinished, 500 scanned, 2 rejected", "3 days ago", "Rechecked")
	queryStatus(e, "--max-age 4d", 0, "stale=false")
	queryStatus(e, "--max-age 2d", 3, "stale=true", "health=degraded", "problems.0.kind=stale")
	report(-time.Hour) // It stays live however slow the test is.
	queryStatus(e, "--max-age 2d", 0, "worker.state=live", "coverage.partial=1")
	e.Run("query", "status", "--max-age", "soon").Exit(2).Says("--max-age")
}

func TestChannelsSaysWhatIsCollectedAndPublicAndWhy(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	work := g.Category("Work")
	general, dev := g.Text("general"), work.Text("dev")
	general.PostMany(3)
	general.AddThread(discordtest.ThreadSpec{Name: "ideas", Archived: true}).Post("one")
	dev.Post("never read")
	g.AddChannel(discordtest.ChannelSpec{Name: "staff", Private: true}).Post("secret")
	e.Run("admit", "policy", "exclude", string(work.ID)).OK()
	e.Sync().OK()

	var got []string
	for _, row := range e.Run("query", "channels").OK().JSON() {
		got = append(got, row.Get("[name,scope,scope_reason,public,public_reason,messages,coverage]").Raw)
	}
	why := fmt.Sprintf(`"excluded","the policy excludes %s",false,"collection scope not allowed",0`, work.ID)
	want := []string{
		`["general","allowed",null,true,null,3,"complete"]`,
		`["ideas","allowed",null,true,null,1,"complete"]`,
		`["staff","allowed",null,false,"@everyone cannot read it",1,"complete"]`,
		`["Work",` + why + `,null]`,
		`["dev",` + why + `,"none"]`,
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if names := queryColumn(e, "name", "channels", "--channel", "general", "--no-threads"); len(names) != 1 {
		t.Errorf("got %v", names)
	}
	e.Run("query", "channels", "--format", "table").OK().Prints("\n  › ideas", "\n  #dev", "no: @everyone cannot read it")

	general.SetReadable(false)
	e.Sync().OK()
	if got := queryColumn(e, "coverage", "channels", "--channel", "general"); fmt.Sprint(got) != "[unavailable unavailable]" {
		t.Errorf("a hidden channel and its thread have the coverage %v", got)
	}
}

func TestStatusOfAReaderNamesItsSources(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.AddGuild("Lab").Text("general").PostMany(2)
	e.Sync().OK()
	e.Run("snapshot", "--public-only", e.Path("site")).OK()
	reader := e.Another()
	reader.Run("merge", e.Path("site")).OK()

	queryStatus(reader, "--max-age 1h", 0, "messages=2", "sources.0.messages=2", "sources.0.public_only=true", "notes=[]", "last_success=")
	reader.Run("query", "status", "--format", "table").OK().Prints("Merged", "2 messages, published")
	reader.Verify()
}
