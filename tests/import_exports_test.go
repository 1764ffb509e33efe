package tests

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func TestAnExportIsStoredWithItsEvidence(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	rich := importExported(importID(1), "see @Bow", `"type":"Reply","isPinned":true,"novel":{"kept":1.50},
		"timestamp":"2022-07-22T13:22:59.1+02:00","timestampEdited":"2022-07-23T01:00:00-05:00",
		"reference":{"type":"Default","messageId":"77","channelId":"900000000000000003","guildId":null},
		"mentions":[{"id":"88","name":"bow","nickname":"Bow"}],
		"attachments":[{"id":"61","url":"../../secret.txt","fileName":"plan.txt","fileSizeBytes":9}],
		"embeds":[{"title":"Regatta","description":"","author":{"name":"club"},"fields":[{"name":"When","value":"May"}],"footer":{"text":"rsvp"}}]`)
	e.WriteFile("a.json", importExport{messages: []string{
		rich,
		importExported(importID(2), "Joined the server.", `"type":"GuildMemberJoin"`),
		importExported(importID(3), "", `"type":"20","reference":{"type":"Forward","messageId":"78"},"forwardedMessage":{"content":"from afar"}`),
	}}.String())
	importFiles(e, "a.json").OK().Quiet()

	e.Expect("19|2022-07-22T11:22:59.100000000Z|2022-07-23T06:00:00.000000000Z|77|1|see @Bow\nplan.txt\nclub\nRegatta\nWhen\nMay\nrsvp",
		`SELECT message_type, created_at, edited_at, reply_to_message_id, pinned, normalized_content FROM messages WHERE id = ?`, importID(1))
	e.Expect("1", `SELECT raw_json ->> 'source' = 'discord_chat_exporter' AND instr(raw_json, ?) > 0 FROM messages WHERE id = ?`, rich, importID(1))
	e.Expect("7||Joined the server.", `SELECT message_type, content, raw_json ->> '$.original.content' FROM messages WHERE id = ?`, importID(2))
	e.Expect("20|forward:from afar", `SELECT message_type, normalized_content FROM messages WHERE id = ?`, importID(3))
	e.Expect("plan.txt|9|1", `SELECT filename, size, url IS NULL FROM message_attachments`)
	e.Expect("88", `SELECT target_id FROM mention_events`)
	e.Expect("Rowing Club|Boats|category|oars|text", `SELECT g.name, p.name, p.kind, c.name, c.kind
		FROM channels c JOIN channels p ON p.id = c.parent_id JOIN guilds g ON g.id = c.guild_id`)
	e.Run("query", "search", "regatta").OK().Prints(string(importID(1)))

	before := e.Table("messages")
	e.Run("repair", "text").OK()
	importSameRows(t, "text repair", fmt.Sprint(e.Table("messages")), fmt.Sprint(before))
	if requests := e.Discord.Stats().Requests; requests != 0 {
		t.Errorf("%d requests were made", requests)
	}
}

func TestOldExportsAndExportedDirectMessages(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.WriteFile("old.json", `{"guild":{"id":"11","name":"Old"},"channel":{"id":"12","type":"GuildTextChat","category":"Text","name":"lobby"},
		"messages":[{"id":"`+string(importID(1))+`","timestamp":"2019-05-01T10:00:00+00:00","content":"early","author":{"id":"13","name":"x"}}]}`)
	e.WriteFile("dm.json", importExport{guild: "0", parent: "0", kind: "DirectTextChat", messages: importRange(2, 2)}.String())
	e.WriteFile("empty.json", importExport{channel: "14", kind: "16"}.String())
	importFiles(e, "old.json", "dm.json", "empty.json").OK().Quiet()
	e.Expect("11|text|early\n@me|dm|stroke 2 é", `SELECT m.guild_id, kind, content FROM messages m JOIN channels c ON c.id = channel_id ORDER BY m.id`)
	e.Expect("type_16", `SELECT kind FROM channels WHERE id = '14'`)
}

func TestOverlappingExportsGiveTheSameRowsInAnyOrder(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	edited := importExported(importID(150), "better", `"timestampEdited":"2025-02-10T00:00:00Z"`)
	renamed := importExported(importID(151), "the same words, with a name spelled anew", "")
	paths := []string{
		e.WriteFile("part 1.json", importExport{messages: importRange(1, 160)}.String()),
		e.WriteFile("part 2.json", importExport{at: "2025-03-01T00:00:00Z", name: "sculls", messages: append(importRange(152, 230), edited, renamed)}.String()),
		e.WriteFile("package.zip", importZip(t, map[string]string{
			"account/user.json":                         `{"id":"900000000000000004","username":"cox"}`,
			"messages/c900000000000000003/channel.json": `{"id":"900000000000000003","type":0,"name":"first name","guild":{"id":"900000000000000001","name":"Rowers"}}`,
			"messages/c900000000000000003/messages.csv": fmt.Sprintf("ID,Timestamp,Contents,Attachments\n%s,,<@1> raw,\n%s,,mine,\n", importID(5), importID(300)),
		})),
	}
	importFiles(e, paths...).OK().Quiet()
	e.Expect("231|better", `SELECT count(*), (SELECT content FROM messages WHERE id = ?) FROM messages`, importID(150))
	want, clocks := importRows(e), e.Value(`SELECT id, updated_at FROM messages ORDER BY id`)

	importFiles(e, paths...).OK().Quiet()
	importSameRows(t, "a second import", importRows(e), want)
	e.Expect(clocks, `SELECT id, updated_at FROM messages ORDER BY id`)
	for _, order := range [][]int{{2, 1, 0}, {1, 0, 2}, {0, 2, 1}} {
		other := e.Another()
		for _, n := range order {
			importFiles(other, paths[n]).OK()
		}
		importSameRows(t, fmt.Sprint("the order ", order), importRows(other), want)
	}
}

func TestTheAPIWinsOverAnImportBeforeOrAfter(t *testing.T) {
	t.Parallel()
	before := pipetest.New(t)
	guild := before.Discord.AddGuild("Lab")
	room := guild.Category("Rooms").Text("general")
	live := room.Send(discordtest.MessageSpec{Content: "hello <@5>", At: importID(1).Time()})
	room.Post("never exported")
	// The export is the newer, claims an edit, and has the channel elsewhere and of another kind.
	path := before.WriteFile("x.json", importExport{guild: guild.ID, channel: room.ID, kind: "GuildNews", at: "2090-01-01T00:00:00Z", messages: []string{
		importExported(live.ID, "hello @Five", `"timestampEdited":"2024-01-01T00:00:00Z","attachments":[{"id":"61","fileName":"gone.png"}]`),
		importExported(importID(0), "deleted long ago", ""),
	}}.String())

	importFiles(before, path).OK()
	before.Expect("0", `SELECT count(*) FROM sync_state WHERE scope LIKE 'channel:%' OR scope = 'sync:last_success'`)
	before.Sync().OK()
	after := before.Another()
	after.Sync().OK()
	importFiles(after, path).OK()

	after.Expect("deleted long ago\nhello <@5>\nnever exported", `SELECT content FROM messages WHERE deleted_at IS NULL AND edited_at IS NULL ORDER BY id`)
	after.Expect("text|general|Rooms", `SELECT c.kind, c.name, p.name FROM channels c JOIN channels p ON p.id = c.parent_id WHERE c.id = ?`, room.ID)
	importSameRows(t, "importing first", importRows(before), importRows(after))

	for _, e := range []*pipetest.Env{before, after} {
		e.Run("snapshot", "--public-only", "pub").OK()
		public := e.Run("sh", "-c", "project pub/tables/messages/*.gz").OK().Prints("never exported")
		if strings.Contains(public.Stdout, "deleted long ago") {
			t.Error("an imported message was published as public")
		}
	}
}

func TestImportsUnderAnExclusionOrATombstoneAreSkipped(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.WriteFile("in/kept.json", importExport{channel: "21", parent: "20", messages: importRange(1, 1)}.String())
	e.WriteFile("in/gone.json", importExport{channel: "22", parent: "20"}.String())
	importFiles(e, "in").OK()
	e.Exec(`UPDATE channels SET deleted_at = '2025-01-01T00:00:00.000000000Z' WHERE id = '22'`)
	e.Run("admit", "policy", "exclude", string(importCategory)).OK()

	e.WriteFile("in/gone.json", importExport{channel: "22", parent: "20", name: "revived", at: "2026-01-01T00:00:00Z", messages: importRange(2, 3)}.String())
	e.WriteFile("in/excluded.json", importExport{messages: importRange(4, 6)}.String())
	// The export of a thread does not say which category it is under.
	e.WriteFile("in/thread.json", importExport{channel: "24", parent: "23", kind: "GuildPublicThread", messages: importRange(7, 10)}.String())
	e.Pipe(pipetest.Cmd("crawl", "files", "in"), pipetest.Cmd("admit"), pipetest.Cmd("project"), pipetest.Cmd("load", "--verbose")).OK().Says("9 excluded")

	e.Expect("21", `SELECT channel_id FROM messages`)
	e.Expect("oars|1", `SELECT name, deleted_at IS NOT NULL FROM channels WHERE id = '22'`)
	e.Expect("0", `SELECT count(*) FROM failure_ledger`)
}

func TestExportsAsPeopleSaveThemGiveTheSameRows(t *testing.T) {
	t.Parallel()
	clean := importExport{messages: importRange(1, 3)}.String()
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	e := pipetest.New(t)
	importFiles(e, e.WriteFile("clean.json", clean)).OK()
	e.Expect("3", `SELECT count(*) FROM messages`)
	want := importRows(e)

	for name, content := range map[string]string{
		"Club - Boats - oars [9003] [part 2].JSON": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"one line.txt":   strings.ReplaceAll(clean, "\n", ""),
		"wide.json":      string(wide),
		"joined.json":    clean + "\n\ufeff" + clean,
		"packed.JSON.GZ": gzipped(clean),
		"zipped.ZIP": importZip(t, map[string]string{
			`Exports\a.json`: clean, "__MACOSX/._a.json": "\x00\x05", "notes.txt": "hi",
			"Exports/a.json_Files/upload.json": importExport{messages: importRange(9, 9)}.String(),
		}),
	} {
		other := e.Another()
		importFiles(other, other.WriteFile(name, content)).OK().Quiet()
		importSameRows(t, name, importRows(other), want)
	}
	other := e.Another()
	other.Feed(clean, pipetest.Ingest("crawl", "files", "-")...).OK().Quiet()
	importSameRows(t, "stdin", importRows(other), want)
}

func TestACutExportYieldsEveryWholeMessage(t *testing.T) {
	t.Parallel()
	whole := importExport{messages: importRange(1, 130)}.String()
	for name, c := range map[string]struct {
		content string
		stored  int
	}{
		"within a message.json": {importCutAt(whole, "stroke 120 "), 119},
		"before the count.json": {importCutAt(whole, `"messageCount"`), 130},
		"in the header.json":    {whole[:200], 0},
		"packed.json.gz":        {strings.TrimSuffix(gzipped(whole), gzipped(whole)[len(gzipped(whole))-6:]), 130},
	} {
		e := pipetest.New(t)
		e.WriteFile(name, c.content)
		e.WriteFile("good.json", importExport{messages: importRange(500, 500)}.String())
		importFiles(e, name, "good.json").Exit(3).Says(name, "cut off")
		e.Expect(fmt.Sprint(c.stored+1), `SELECT count(*) FROM messages`)
	}
}

func TestOneBadMessageDoesNotStopAnExport(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	text := importExport{messages: append([]string{
		importExported(importID(1), "no id", `"id":"x"`),
		importExported(importID(2), "LATIN", ""),
		importExported(importID(3), strings.Repeat("long ", 2<<20), ""),
		importExported(importID(4), "", `"timestampEdited":"last week"`),
	}, importRange(5, 6)...)}.String()
	e.WriteFile("a.json", strings.Replace(text, "LATIN", "caf\xe9", 1))
	importFiles(e, "a.json").Exit(3).Says("a.json: line 21: a message has no valid id", "not UTF-8", "limit of 8 MiB", "timestampEdited")
	e.Expect("stroke 5 é\nstroke 6 é", `SELECT content FROM messages ORDER BY id`)
}

func TestAFileOfAnotherKindIsNamedWithWhatToUse(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	zipped := importZip(t, map[string]string{"a.json": importExport{}.String()})
	for name, c := range map[string][2]string{
		"a.html":       {"<!DOCTYPE html>\n<html>", "HTML export"},
		"a.csv":        {"\ufeff\"AuthorID\",\"Author\",\"Date\"\r\n", "DiscordChatExporter's CSV"},
		"a.txt":        {"==========\nGuild: Club\nChannel: oars\n", "plain text"},
		"a.db":         {"SQLite format 3\x00", "--db"},
		"rows.json":    {`{"id":"1","raw_json":"{}"}`, "project FILE | load"},
		"messages.csv": {"ID,Timestamp,Contents,Attachments\n", "package's ZIP or folder"},
		"other.json":   {`{"name":"left-pad"}`, "neither an export"},
		"empty.json":   {"", "empty"},
		"a.png":        {"\x89PNG", "not a file that can be imported"},
		"cut.zip":      {zipped[:len(zipped)-9], "download it again"},
		"bare.zip":     {importZip(t, map[string]string{"Account/user.json": `{"id":"1"}`}), "Messages ticked"},
	} {
		e.WriteFile(name, c[0])
		e.Run("crawl", "files", name).Exit(3).Says(name+": ", c[1]).Prints(`"record":"end"`)
	}
	e.WriteFile("folder/a.html", "<!doctype html>")
	e.WriteFile("folder/z.json", importExport{messages: importRange(1, 2)}.String())
	importFiles(e, "missing.json", "folder").Exit(3).Says("missing.json: no such file", "a.html: this is an HTML export")
	e.Expect("2", `SELECT count(*) FROM messages`)

	e.Run("crawl", "files").Exit(2)
	e.Run("crawl", "files", "folder", "--since", "7d").Exit(2)
	e.Run("crawl", "files", "folder", "--assume-guild", "club").Exit(2)
}

func TestSavedAPIJSONIsKeptAsItCame(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	message := func(n int) string { return importAPI(importID(n), importChannel, "saved", `,"novel":1.50`) }
	e.WriteFile("in/900000000000000003/messages.json", "[\n  "+message(1)+",\n  "+message(2)+"\n]")
	e.WriteFile("in/search.json", `{"total_results":1,"messages":[[`+message(3)+`]]}`)
	e.WriteFile("in/pins.json", `{"items":[{"pinned_at":"2024-01-01T00:00:00Z","message":`+message(4)+`}],"has_more":false}`)
	e.WriteFile("in/lines.ndjson", message(5)+"\r\n\r\n"+message(6)+"\r\n")

	importFiles(e, "in").Exit(3).Says("skipped 6 messages in 1 channel", string(importChannel), "--assume-guild")
	e.Expect("0", `SELECT count(*) FROM messages`)

	e.WriteFile("in/zz channels.json", `[{"id":"900000000000000003","type":0,"name":"oars","guild_id":"900000000000000001"}]`)
	importFiles(e, "in").OK().Quiet()
	e.Expect("6|"+string(importGuild), `SELECT count(*), guild_id FROM messages GROUP BY guild_id`)
	e.Expect(message(2), `SELECT raw_json FROM messages WHERE id = ?`, importID(2))

	e.WriteFile("torn.ndjson", message(7)+"\n"+message(8)[:40]+"\n"+`{"id":"1",`+"\n"+message(9)+"\n")
	importFiles(e, "torn.ndjson").Exit(3).Says("torn.ndjson: line 2", "torn.ndjson: line 3")
	e.Expect("8", `SELECT count(*) FROM messages`)
}

func TestAnImportThatWaitsForInputCanBeInterrupted(t *testing.T) {
	t.Parallel()
	p := pipetest.New(t).Start(pipetest.Cmd("crawl", "files", "-"))
	p.Eventually("the run begins", func() bool { return p.Stdout() != "" })
	p.Signal(syscall.SIGINT)
	p.Eventually("the run ends while its input is open", func() bool { return strings.Contains(p.Stdout(), `"status":"interrupted"`) })
	p.Wait().Exit(130).Quiet()
}
