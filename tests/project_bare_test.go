package tests

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/pipetest"
)

// projectArchive collects a generated guild, with an attachment, a reply and a forward for certain.
func projectArchive(t *testing.T) *pipetest.Env {
	t.Helper()
	e := pipetest.New(t)
	guild := e.Discord.Generate(discordtest.World{Seed: 7, Messages: 600, Channels: 6, Threads: 4, Members: 10})
	room := guild.Text("projected")
	file := room.Attach("the log", discordtest.TextFile("run.log", "Ｅxit\r\n<status> 7"))
	file.Reply("thanks")
	file.Forward(room)
	e.Sync().OK()
	return e
}

func TestReprojectingAPublicationReproducesItsParts(t *testing.T) {
	t.Parallel()
	e := projectArchive(t)
	for _, args := range [][]string{{"full"}, {"public", "--public-only"}} {
		e.Run("snapshot", args...).OK()
		shards := args[0] + "/tables/messages/*.gz"
		published := e.Run("sh", "-c", "gzip -dc "+shards).OK().Prints("attachment_text", "reply_context", "forward_context")
		if got := e.Run("sh", "-c", "project "+shards).OK().Quiet(); got.Stdout != published.Stdout {
			t.Errorf("%s: the rows changed", args[0])
		}

		// With all that can be derived taken out, it must come back.
		var stripped strings.Builder
		for _, row := range published.JSON() {
			kept := gjson.Get(row.Get("text_parts_json").Str, `#(kind=="attachment_text")#`).Raw
			stripped.WriteString(jsontext.Overlay(row.Raw, `{"text_version":0,"normalized_content":"","text_parts_json":`+jsontext.Quote(kept)+"}") + "\n")
		}
		if got := e.Feed(stripped.String(), pipetest.Cmd("project")).OK(); got.Stdout != published.Stdout {
			t.Errorf("%s: the text was not derived again", args[0])
		}
	}
}

func TestQueryProjectLoadRebuildsText(t *testing.T) {
	t.Parallel()
	e := projectArchive(t)
	const text = `SELECT id, normalized_content, text_parts_json, text_version FROM messages ORDER BY id`
	want := e.Value(text)
	e.Exec(`UPDATE messages SET normalized_content = 'stale', text_parts_json = '[]', text_version = 0`)
	e.Pipe(pipetest.Cmd("query", "messages"), pipetest.Cmd("project"), pipetest.Cmd("load")).OK().Quiet()
	e.Expect(want, text)
}

func TestProjectKeepsTheOrderOfBareMessagesInEveryForm(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t).With("GOMAXPROCS", "4")
	var messages []string
	for n := range 6000 {
		messages = append(messages, importAPI(importID(6000-n), "3", strings.Repeat("ﬁ\t", n%90+1), `,"novel": [1.50]`))
	}
	lines := strings.Join(messages, "\n")
	want := e.Feed(lines, pipetest.Cmd("project")).OK().Quiet()
	rows := want.JSON()
	if len(rows) != len(messages) {
		t.Fatalf("%d rows for %d messages", len(rows), len(messages))
	}
	for n, row := range rows {
		if row.Get("raw_json").Str != messages[n] || row.Get("text_version").Int() != 2 ||
			row.Get("normalized_content").Str != strings.TrimSpace(strings.Repeat("fi ", n%90+1)) {
			t.Fatalf("row %d: %s", n, row.Raw)
		}
	}
	for name, content := range map[string]string{
		"array.ndjson":    "[" + strings.Join(messages, ",") + "]",
		"Windows [1].txt": "\ufeff" + strings.Join(messages, "\r\n\r\n"),
		"packed.jsonl.gz": gzipped(lines),
		"rows.ndjson":     want.Stdout,
	} {
		if e.Run("project", e.WriteFile(name, content)).OK().Quiet().Stdout != want.Stdout {
			t.Errorf("%s gave other rows", name)
		}
	}
	indented := e.WriteFile("indented.JSON", gjson.Get("["+strings.Join(messages[:50], ",")+"]", "@pretty").Raw)
	if got := e.Run("project", indented).OK().Stdout; !strings.HasPrefix(strings.ReplaceAll(want.Stdout, ": [1.50]", ":[1.50]"), got) || strings.Count(got, "\n") != 50 {
		t.Errorf("indented JSON gave %s", got)
	}
}

func projectRow(id, content, raw, extra string) string {
	return fmt.Sprintf(`{"id":%q,"guild_id":"1","channel_id":"3","created_at":"2024-01-01T00:00:00Z","content":%q,"raw_json":%s%s}`, id, content, asJSON(raw), extra)
}

func TestProjectLeavesWhatItCannotDerive(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	receipt := projectRow("11", "cached", `{"channel_id":"3","desktop_cache_note":"raw desktop cache payload intentionally not stored","guild_id":"1","id":"11","source":"discord_desktop"}`, "")
	rows := strings.Join([]string{
		receipt,
		projectRow("12", "", `{}`, `,"deleted_at":"2024-02-01T00:00:00Z","author_id":null`),
		projectRow("13", "exported", `{"id":"13","channel_id":"3","content":"exported","source":"discord_chat_exporter"}`, `,"text_version":0`),
		projectRow("14", "from a later release", `{"id":"14","channel_id":"3","content":"from a later release"}`, `,"text_version":3`),
		`{"record":"novel", "raw":[1]}`,
	}, "\n") + "\n"
	if got := e.Feed(rows, pipetest.Cmd("project")).OK().Quiet(); got.Stdout != rows {
		t.Errorf("got:\n%s", got.Stdout)
	}
	e.Feed(receipt, pipetest.Cmd("project", "--format", "text")).OK().Prints("unknown: cached")
}

func TestProjectNamesBadInputAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	good := importAPI(importID(1), "3", "good", "")
	in := strings.Join([]string{
		`{"id":`,
		"[" + good + `,{"id":"5"},` + good + "]",
		projectRow("12", "these words", `{"id":"12","channel_id":"3","content":"other words"}`, ""),
		projectRow("13", "x", `{"id":`, ""),
		strings.Repeat("[", 300) + strings.Repeat("]", 300),
		`{"guild":{"id":"1"},"messages":[]}`,
		good,
	}, "\n")
	for _, format := range []string{"ndjson", "text"} {
		got := e.Feed(in, pipetest.Cmd("project", "--format", format)).Exit(3).Says("line 1: not valid JSON", "line 2: message 5 has no valid channel_id",
			"line 3: message 12: raw_json has another", "line 4: message 13: raw_json is not valid", "line 5: nested", "line 6: this is an export")
		if len(got.Lines()) != 3 {
			t.Errorf("got:\n%s", got.Stdout)
		}
	}
	e.Run("project", "--only", "embeds").Exit(2).Says("embed_title")
	e.Run("project", "--format", "xml").Exit(2)
}

func TestProjectListsAttributedText(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	in := e.WriteFile("in.ndjson", importAPI(importID(0), "3", "=cmd()\n\x1b[2J", `,"embeds":[{"title":"T","footer":{"text":"F"}}],"referenced_message":{"id":"9","content":"Q"}`))

	lines := e.Run("project", in, "--only", "Authored, reply", "--only", "embed-title", "--format", "text").OK().Lines()
	if want := []string{"2022-07-22T11:22:59Z cox: =cmd() ␛[2J", "2022-07-22T11:22:59Z cox [embed_title]: T", "2022-07-22T11:22:59Z cox [reply_context]: Q"}; !slices.Equal(lines, want) {
		t.Errorf("text = %q", lines)
	}

	records, err := csv.NewReader(strings.NewReader(e.Run("project", "--format", "csv", in).OK().Stdout)).ReadAll()
	if err != nil || len(records) != 5 {
		t.Fatalf("csv = %q, %v", records, err)
	}
	cell := func(row int, column string) string { return records[row][slices.Index(records[0], column)] }
	if cell(1, "text") != "'=cmd()\n␛[2J" || cell(1, "author") != "cox" || cell(4, "kind") != "reply_context" || cell(4, "quoted_message_id") != "9" {
		t.Errorf("csv = %q", records)
	}

	parts := e.Run("project", "--only", "authored,embed", in).OK().JSON()
	if len(parts) != 3 || parts[0].Get("text").Str != "=cmd()\n\x1b[2J" || parts[2].Get("path").Str != "/embeds/0/footer/text" {
		t.Errorf("ndjson = %v", parts)
	}
}

func TestProjectListsAStreamAndNoticesItsCut(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	guild := e.Discord.AddGuild("Lab")
	guild.Text("general").Attach("", discordtest.TextFile("a.txt", "from the file"))
	stream := e.Run("crawl").OK().Stdout

	parts := e.Feed(stream, pipetest.Cmd("project", "--only", "attachment_text")).OK().JSON()
	if len(parts) != 1 || parts[0].Get("text").Str != "from the file" || parts[0].Get("guild_id").Str != string(guild.ID) {
		t.Errorf("parts = %v", parts)
	}
	once := e.Feed(stream, pipetest.Cmd("project")).OK().Prints(`"kind":"attachment_text"`).Stdout
	if twice := e.Feed(once, pipetest.Cmd("project")).OK().Stdout; twice != once {
		t.Errorf("projecting twice gave:\n%s", twice)
	}
	e.Feed(importCutAt(stream, `{"record":"end"`), pipetest.Cmd("project")).Exit(1).Says("no end record").Prints("from the file")
}
