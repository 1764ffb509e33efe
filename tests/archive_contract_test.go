package tests

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/message"
	"guildpipe/lib/pipetest"
)

// contractFile returns a run in which a message's file is read as text.
func contractFile(t *testing.T, minute int, fields, text string) string {
	r := loadPage(minute, loadMessage(101, "see", loadFile+fields))
	r.Attachments = []message.Extraction{{AttachmentID: "60", At: r.At, Status: message.TextSucceeded, Text: text}}
	return loadRun(t, loadChannel(1, "5", 0, ""), r)
}

func TestAttachmentTextCommitsWithItsMessageOrNotAtAll(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Load(contractFile(t, 1, "", "alpha")).OK()
	const both = `SELECT text_content, normalized_content, m.updated_at > ? FROM messages m, message_attachments`
	first := e.Value(`SELECT updated_at FROM messages`)
	for _, table := range []string{"messages", "message_attachments"} {
		e.Exec(`CREATE TRIGGER refuse BEFORE UPDATE ON ` + table + ` BEGIN SELECT RAISE(ABORT, 'refused'); END`)
		e.Load(contractFile(t, 2, "", "beta")).Exit(1).Says("refused")
		e.Expect("alpha|see\na.txt\nalpha|0", both, first)
		e.Exec(`DROP TRIGGER refuse`)
	}
	e.Load(contractFile(t, 2, "", "beta")).OK()
	e.Expect("beta|see\na.txt\nbeta|1", both, first)
}

func TestReadingTextLeavesTheMediaColumnsAlone(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	const media = `SELECT text_content, media_path, content_sha256, content_size, fetched_at, fetch_status, fetch_error FROM message_attachments`
	e.Load(contractFile(t, 1, "", "alpha")).OK()
	e.Expect("alpha|NULL|NULL|0|NULL||", media)
	e.Exec(`UPDATE message_attachments SET (media_path, content_sha256, content_size, fetched_at, fetch_status, fetch_error) = ('p', 'h', 5, 't', 's', 'e')`)
	e.Load(contractFile(t, 2, ","+loadEdited, "beta")).OK()
	e.Expect("beta|p|h|5|t|s|e", media)
}

func TestAnAttachmentRowCountsOnlyIfAllItsIDsMatch(t *testing.T) {
	t.Parallel()
	for change, used := range map[string]bool{
		"size = 1": true, "message_id = '102'": false, "guild_id = '2'": false, "channel_id = '6'": false, "attachment_id = '61'": false,
	} {
		e := pipetest.New(t)
		e.Load(contractFile(t, 1, "", "alpha")).OK()
		e.Exec(`UPDATE message_attachments SET ` + change + `; UPDATE messages SET text_version = 0, text_parts_json = '[]'`)
		e.Run("repair", "text").OK()
		if text := e.Value(`SELECT normalized_content FROM messages WHERE text_version = 2`); !strings.Contains(text, "a.txt") || strings.Contains(text, "alpha") != used {
			t.Errorf("with %s, the text is %q", change, text)
		}
	}
}

func TestSourcesAndAdmitTakeAnOlderArchiveAsItIs(t *testing.T) {
	t.Parallel()
	e := upkeepDiscrawl(t, 4)
	e.Discord.AddGuild("Lab").Text("general").Post("news")
	before := e.ReadFile(e.DB)
	e.Pipe(pipetest.Cmd("repair"), pipetest.Cmd("admit")).OK()
	e.Pipe(pipetest.Cmd("crawl"), pipetest.Cmd("admit")).OK().Prints("news")
	if e.ReadFile(e.DB) != before {
		t.Error("the archive has changed")
	}
}

func TestAScanLeavesTheThreadsThatItDidNotSee(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	room := e.Discord.AddGuild("Lab").Text("general")
	buried, vanished := room.Thread("buried"), room.Thread("vanished")
	vanished.Post("kept")
	e.Sync().OK()
	buried.Delete()
	vanished.Delete()
	e.Exec(`UPDATE channels SET deleted_at = updated_at, deletion_source = 'gateway' WHERE id = ?`, buried.ID)
	const threads = `SELECT raw_json, updated_at, deleted_at FROM channels WHERE parent_id = ? ORDER BY id`
	before := e.Value(threads, room.ID)
	e.Sync("--recheck", "all").OK()
	e.Expect(before, threads, room.ID)
}

func TestMembersAreListedAgainAfterADay(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	e.Sync().OK()
	g.AddMember("late")
	for _, step := range [][2]string{{"-23 hours", "0"}, {"-25 hours", "1"}} {
		e.Exec(`UPDATE sync_state SET (cursor, updated_at) = (SELECT t, t FROM (SELECT strftime('%Y-%m-%dT%H:%M:%SZ', 'now', ?) t))
			WHERE scope LIKE '%:members:last_success'`, step[0])
		e.Sync().OK()
		e.Expect(step[1], `SELECT count(*) FROM members WHERE username = 'late'`)
	}
}

func TestShardsOfMessagesAreAboutAMebibyte(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	room := e.Discord.AddGuild("Lab").Text("general")
	for range 2000 {
		var noise strings.Builder // It does not compress.
		for range 70 {
			noise.WriteString(rand.Text())
		}
		room.Send(discordtest.MessageSpec{Content: noise.String()})
	}
	e.Sync().OK()
	e.Run("snapshot", "pub").OK()
	shards := gjson.Get(e.ReadFile("pub/manifest.json"), `tables.#(name=="messages").file_manifests.#.size`).Array()
	if len(shards) < 3 || slices.ContainsFunc(shards[:len(shards)-1], func(size gjson.Result) bool { return size.Int() < 3<<18 || size.Int() > 5<<18 }) {
		t.Errorf("the shards' sizes are %v", shards)
	}
}
