package tests

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
)

// importPackage returns a data package whose top folders have the names given.
func importPackage(account, messages, prefix string, csv bool) map[string]string {
	files := map[string]string{
		account + "/user.json":                      `{"email":"private@example.org","id":"900000000000000004","username":"cox","payments":[{"card":"private"}]}`,
		account + "/../Activities/games/user.json":  `{"id":"666","username":"someone else"}`,
		account + "/../activity/events.json":        `{"event_type":"send_message","channel_id":"31","private":true}` + "\nnot even JSON",
		messages + "/index.json":                    `{"31":"oars in Rowing Club","32":"Direct Message with bow#0","33":null}`,
		messages + "/" + prefix + "31/channel.json": `{"id":"31","type":"GUILD_TEXT","name":"oars","guild":{"id":"900000000000000001","name":"Rowing Club"}}`,
		messages + "/" + prefix + "32/channel.json": `{"id":"32","type":1,"recipients":["88","900000000000000004"]}`,
		messages + "/" + prefix + "33/channel.json": `{"id":"33","type":"PUBLIC_THREAD"}`,
	}
	const links = "https://cdn.example/attachments/31/61/a%20b.png?ex=0 https://cdn.example/attachments/31/62/c.txt"
	oars, dm := messages+"/"+prefix+"31/", messages+"/"+prefix+"32/"
	if csv {
		files[oars+"messages.csv"] = fmt.Sprintf("ID,Timestamp,Contents,Attachments\n%s,2022-07-22 11:23:00.1+00:00,\"two\nlines, \"\"quoted\"\"\",%s\n", importID(1), links)
		files[dm+"Messages.CSV"] = fmt.Sprintf("\ufeffid,timestamp,contents,attachments\r\n\r\n%s,2022-07-22 11:23:01+00:00,psst,", importID(2))
	} else {
		files[oars+"messages.json"] = fmt.Sprintf(`[{"ID":%s,"Timestamp":"2022-07-22 11:23:00","Contents":"two\nlines, \"quoted\"","Attachments":%q}]`, importID(1), links)
		files[dm+"messages.json"] = fmt.Sprintf("\ufeff[\r\n {\"ID\": %q, \"Timestamp\": \"\", \"Contents\": \"psst\", \"Attachments\": \"\"}\r\n]", importID(2))
	}
	return files
}

func TestEveryFormOfTheDataPackageGivesTheSameMessages(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]map[string]string{
		"new":        importPackage("Account", "Messages", "c", false),
		"old":        importPackage("account", "messages", "", true),
		"translated": importPackage("my data [1]/Compte", "my data [1]/メッセージ", "c", false),
	} {
		for _, zipped := range []bool{true, false} {
			e := pipetest.New(t)
			if zipped {
				e.WriteFile(name, importZip(t, files))
			} else {
				for path, content := range files {
					e.WriteFile(name+"/"+path, content)
				}
			}
			importFiles(e, name).OK().Quiet()
			e.Expect(fmt.Sprintf("%s|%s|31|%s|2022-07-22T11:23:00.101000000Z|two\nlines, \"quoted\"\n%s|@me|32|%[3]s|2022-07-22T11:23:01.101000000Z|psst",
				importID(1), importGuild, importUser, importID(2)),
				`SELECT id, guild_id, channel_id, author_id, created_at, content FROM messages ORDER BY id`)
			e.Expect("61|a b.png\n62|c.txt", `SELECT attachment_id, filename FROM message_attachments ORDER BY 1`)
			e.Expect("31|text|oars\n32|dm|Direct Message with bow#0", `SELECT id, kind, name FROM channels ORDER BY id`)
			e.Expect("discord_data_package|psst", `SELECT raw_json ->> 'source', raw_json ->> '$.original.Contents' FROM messages WHERE channel_id = '32'`)
			if rows := importRows(e); strings.Contains(rows, "private") {
				t.Errorf("%s: private data was copied:\n%s", name, rows)
			}
		}
	}
}

func TestAPackageChannelWithNoGuildIsNotADirectMessage(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	files := importPackage("account", "messages", "c", false)
	delete(files, "account/user.json")
	files["messages/c33/messages.csv"] = fmt.Sprintf("ID,Timestamp,Contents,Attachments\n%s,,in a guild that I left,\n", importID(3))
	files["messages/c34/messages.csv"] = fmt.Sprintf("ID,Timestamp,Contents,Attachments\n%s,,no channel.json,\n", importID(4))
	e.WriteFile("p.zip", importZip(t, files))

	importFiles(e, "p.zip").Exit(3).Says("skipped 2 messages in 2 channels", "(33, 34)", "have no author")
	e.Expect("31|1\n32|1", `SELECT channel_id, author_id IS NULL FROM messages ORDER BY id`)

	importFiles(e, "p.zip", "--channel", "33", "--assume-guild", "55").OK()
	e.Expect("33|55|thread_public", `SELECT c.id, m.guild_id, kind FROM messages m JOIN channels c ON c.id = channel_id WHERE m.id > ?`, importID(2))

	other := e.Another()
	importFiles(other, e.Path("p.zip"), "--guild", string(importGuild), "--channel", "31,32").OK()
	other.Expect("31", `SELECT channel_id FROM messages UNION SELECT id FROM channels`)
}

func TestAPackageProvesNoAncestry(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("admit", "policy", "exclude", string(importCategory)).OK()
	importFiles(e, e.WriteFile("p.zip", importZip(t, importPackage("a", "m", "c", true)))).OK()
	e.Expect("unknown|0", `SELECT collection_scope, (SELECT count(*) FROM messages WHERE channel_id = '31') FROM channels WHERE id = '31'`)
}

func TestDamageInAPackageIsNamedAndTheRestKept(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	files := importPackage("a", "m", "c", true)
	files["m/c31/messages.csv"] = fmt.Sprintf("ID,Timestamp,Contents,Attachments\n1.00000E+18,,rounded,\n%s,,whole,\n%s,short\n%s,,\"cut", importID(3), importID(4), importID(5))
	files["m/c32/messages.json"] = fmt.Sprintf(`[{"ID":%s,"Contents":"whole too"},{"ID":1`, importID(6))
	files["m/c33/messages.csv"] = "ID,Timestamp,Contents,Attachments\r5,,one long line,\r"
	e.WriteFile("p.zip", importZip(t, files))
	importFiles(e, "p.zip").Exit(3).Says("c33/messages.csv: line 1: the first line is not", "messages.csv: line 2: the ID \"1.00000E+18\" has lost digits", "line 4: 2 fields", "line 5: a quoted field",
		"p.zip/m/c32/messages.json: line 1: the file is cut off")
	e.Expect("psst\nwhole\nwhole too", `SELECT content FROM messages ORDER BY id`)
}

func TestAZipEntryPastTheLimitIsRefusedUnread(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	if _, err := w.CreateRaw(&zip.FileHeader{Name: "../huge.json", Method: zip.Deflate, UncompressedSize64: 9 << 30}); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	e := pipetest.New(t)
	e.Run("crawl", "files", e.WriteFile("a.zip", out.String())).Exit(3).Says("a.zip/huge.json", "limit of 8 GiB")
}
