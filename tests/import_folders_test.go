package tests

import (
	"fmt"
	"os"
	"testing"

	"guildpipe/lib/pipetest"
)

const importContents = `SELECT group_concat(content, ', ') FROM (SELECT content FROM messages ORDER BY id)`

// importOne returns an export of the nth message alone.
func importOne(n int, content string) string {
	return importExport{messages: []string{importExported(importID(n), content, "")}}.String()
}

// importSearch returns a search result that holds the nth message.
func importSearch(n int, content string) string {
	return `{"total_results":1,"messages":[[` + importAPI(importID(n), importChannel, content, `,"guild_id":"`+string(importGuild)+`"`) + `]]}`
}

func importTree(t *testing.T, files map[string]string) *pipetest.Env {
	t.Helper()
	e := pipetest.New(t)
	for path, content := range files {
		e.WriteFile("in/"+path, content)
	}
	return e
}

func TestWhatLiesBesideADataPackageIsImported(t *testing.T) {
	t.Parallel()
	files := importPackage("account", "messages", "c", false)
	files["servers/index.json"] = `{"70":"Owned"}`
	files["servers/70/guild.json"] = `{"id":"70","name":"Owned","owner_id":"4"}`
	files["servers/70/channels.json"] = `[{"id":"71","type":0,"name":"owned","position":0}]`
	files["old/exports.zip"] = importZip(t, map[string]string{"a.json": importOne(3, "zipped")})
	files["old/search.json"] = importSearch(4, "searched")
	files["old/user.json"] = importOne(5, "named like an account")
	files["old/2024/messages.json"] = importSearch(6, "named like a part")
	files["old/log.ndjson"] = `{"id":"1","cut` + "\n" + importSearch(7, "second line")
	files["messages/c31/pins.json"] = importSearch(8, "among the parts")
	files["old/guild.json"] = `{"id":"80","name":"Saved","features":[]}`
	files["old/81/channel.json"] = `{"id":"81","type":0,"name":"saved","guild_id":"80"}`
	files["old/index.json"] = `{"saved":"by hand"}`
	files["old/failed.json"] = ""
	files["old/page.html"] = "<!DOCTYPE html>"
	e := importTree(t, files)
	importFiles(e, "in").Exit(3).Says("page.html: this is an HTML export", "log.ndjson: line 1", "failed.json: the file is empty")
	const beside = "zipped, searched, named like an account, named like a part, second line, among the parts"
	e.Expect("two\nlines, \"quoted\", psst, "+beside, importContents)
	e.Expect("Saved|saved", `SELECT g.name, c.name FROM guilds g JOIN channels c ON c.guild_id = g.id WHERE g.id IN ('70', '80')`)
	e.Expect("0", `SELECT count(*) FROM guilds WHERE id = '70'`)

	e = importTree(t, map[string]string{"account/user.json": files["account/user.json"], "old/exports.zip": files["old/exports.zip"]})
	importFiles(e, "in").Exit(3).Says("has no messages")
	e.Expect("zipped", importContents)
}

func TestOnlyAnExportsOwnMediaFolderIsPassedOver(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"a.json": importOne(1, "export"), "a.json_Files/deep/upload.json": importOne(8, "upload"),
		"b.json.gz": gzipped(importOne(2, "packed")), "b.json_Files/upload.json": importOne(9, "upload"),
		"json_files/c.json": importOne(3, "in a folder"),
		"notes.txt":         "hi", "notes.txt_Files/d.json": importOne(4, "beside notes"),
	}
	e := importTree(t, files)
	for _, path := range []string{e.Path("in"), e.WriteFile("in.zip", importZip(t, files))} {
		other := e.Another()
		importFiles(other, path).OK().Quiet()
		other.Expect("export, packed, in a folder, beside notes", importContents)
	}
}

func TestLinkedFoldersAreFollowedOnce(t *testing.T) {
	t.Parallel()
	e := importTree(t, importPackage("account", "messages", "c", false))
	e.WriteFile("elsewhere/a.json", importOne(3, "linked"))
	link := func(name, target string) {
		if err := os.Symlink(e.Path(target), e.Path(name)); err != nil {
			t.Fatal(err)
		}
	}
	link("in/more", "elsewhere")
	link("elsewhere/back", "in")
	link("in/alias", "in/messages/c31")
	importFiles(e, "in").OK().Quiet()
	e.Expect("two\nlines, \"quoted\", psst, linked", importContents)

	link("in/drive", "not mounted")
	importFiles(e, "in").Exit(3).Says("drive: no such file")
}

func TestANamedFileBringsOnlyWhatDescribesIt(t *testing.T) {
	t.Parallel()
	files := importPackage("account", "messages", "c", false)
	files["messages/c32/staff.json"] = importOne(3, "not named")
	files["messages/c32/messages.csv"] = fmt.Sprintf("ID,Timestamp,Contents,Attachments\n%s,,not named,\n", importID(4))
	files["2024/messages.json"] = importOne(5, "named")
	files["2024/staff.json"] = importOne(6, "not named")
	files["2024/channel.json"] = `{"id":"2024","type":0,"name":"not named","guild_id":"80"}`
	e := importTree(t, files)
	importFiles(e, "in/2024/messages.json", "in/messages/c32/messages.json", "in/messages/c31/channel.json").OK().Quiet()
	e.Expect("psst|"+string(importUser)+"\nnamed|"+string(importUser), `SELECT content, author_id FROM messages ORDER BY id`)
	e.Expect("oars\nDirect Message with bow#0", `SELECT name FROM channels WHERE length(id) < 5 ORDER BY id`)
}

func TestAFoldersNumberIsNotTakenForAChannel(t *testing.T) {
	t.Parallel()
	part := fmt.Sprintf(`[{"ID":%s,"Contents":"moved"}]`, importID(1))
	e := importTree(t, map[string]string{"2024/messages.json": part, "2025/messages.json": part, "2025/channel.json": `{"id":"31","type":"GUILD_TEXT"}`})
	for _, paths := range [][]string{{"in"}, {"in/2024/messages.json", "in/2025/messages.json"}} {
		importFiles(e, append(paths, "--assume-guild", "55")...).Exit(3).Says("2024/messages.json: this is a data package's", "not that of its folder")
		e.Expect("0", `SELECT count(*) FROM messages`)
	}
}
