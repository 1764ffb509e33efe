package tests

import (
	"os"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
)

func mergeDiscrawl(e *pipetest.Env, schema int) *mergeSource {
	hello := mergeMessage(100, "11", "hello", "6")
	s := mergeNewSource(e, "pub").atSchema(schema).set("messages", hello).set("message_attachments", mergeFile(hello, "900", "text")).
		set("mention_events", mergeMention(hello, "6")).set("message_events", mergeEvent(hello, "create", 1)).
		set("sync_state", mergeRow{"scope": "channel:11:history_complete", "cursor": "1", "updated_at": mergeTime(1)})
	s.publisher, s.perShard = "", 100
	return s
}

func TestMergeReadsDiscrawlOfEveryAge(t *testing.T) {
	t.Parallel()
	type edit = func(mergeRow, map[string]mergeRow)
	move := func(s *mergeSource, from, to string) {
		data, err := os.ReadFile(s.path(from))
		s.must(err)
		s.must(os.Remove(s.path(from)))
		s.put(to, data)
	}
	for name, c := range map[string]struct {
		schema int
		layout func(*mergeSource) edit
	}{
		"no fingerprints, and a jobs table": {2, func(s *mergeSource) edit {
			return func(m mergeRow, tables map[string]mergeRow) {
				for _, table := range tables {
					delete(table, "file_manifests")
				}
				s.put("tables/embedding_jobs/000000.jsonl.gz", []byte(gzipped(`{"message_id":"100","state":"pending"}`+"\n")))
				m["tables"] = append(m.list("tables"), mergeRow{"name": "embedding_jobs", "files": []string{"tables/embedding_jobs/000000.jsonl.gz"}})
			}
		}},
		"one file a table": {3, func(s *mergeSource) edit {
			return func(_ mergeRow, tables map[string]mergeRow) {
				for name, table := range tables {
					move(s, mergeFiles(table)[0], "tables/"+name+".jsonl.gz")
					table["file"], table["files"], table["file_manifests"] = "tables/"+name+".jsonl.gz", nil, nil
				}
			}
		}},
		"generations": {5, func(s *mergeSource) edit {
			return func(_ mergeRow, tables map[string]mergeRow) {
				for _, table := range tables {
					from := mergeFiles(table)[0]
					to := "tables/.generations/" + strings.Repeat(string(rune('0'+s.sequence)), 32) + strings.TrimPrefix(from, "tables")
					move(s, from, to)
					table["files"], table.list("file_manifests")[0]["path"] = []string{to}, to
				}
			}
		}},
		"media and embeddings": {7, func(*mergeSource) edit {
			return func(m mergeRow, _ map[string]mergeRow) {
				m["media"] = mergeRow{"attachments": 1, "files": []mergeRow{{"path": "media/attachments/ab/x.gz"}}}
				m["embeddings"] = []mergeRow{{"provider": "p", "files": []string{"embeddings/p/m/v/000000.jsonl.gz"}}}
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := pipetest.New(t)
			s := mergeDiscrawl(e, c.schema)
			s.write(c.layout(s)).merge().OK().Quiet()
			e.Expect("1|1|1|0|0", `SELECT count(*), (SELECT count(*) FROM mention_events), (SELECT count(*) FROM message_events),
				(SELECT count(*) FROM sync_state), (SELECT count(*) FROM embedding_jobs) FROM message_attachments`)
			s.rows["messages"] = append(s.rows["messages"], mergeMessage(99, "11", "hello again"))
			s.write(c.layout(s)).merge("--verbose").OK().Says("read 1 of 8 shards")
			mergeFinds(e, "hello", "100", "99")
			e.Verify()
		})
	}
}

func TestMergeWithdrawsNothingForDiscrawl(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	s := mergeDiscrawl(e, 7)
	s.send()
	before := mergeState(e)
	s.set("messages").set("message_attachments").set("members").set("mention_events").set("message_events").send()
	mergeSame(e, "discrawl withdrew", mergeState(e), before)

	s.sequence = 0
	s.write().merge().Exit(4).Says("older")
	s.merge("--replace").OK()
	e.Expect("0|3", `SELECT count(*), (SELECT count(*) FROM channels) FROM messages`)
	s.must(os.RemoveAll(s.dir))
	e.Run("merge", "--forget", "./pub/").OK()
	e.Expect("0", `SELECT count(*) FROM channels`)
}

func TestMergeDropsAMentionThatDiscrawlsEditDropped(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	s := mergeDiscrawl(e, 7)
	s.send()
	s.set("messages", mergeMessage(100, "11", "hello, nobody").with("edited_at", mergeTime(2))).set("mention_events").send()
	e.Expect("0", `SELECT count(*) FROM mention_events`)
}

func TestMergeWarnsOfAnAdvisoryCountThatIsNotMet(t *testing.T) {
	t.Parallel()
	mergeDiscrawl(pipetest.New(t), 2).write(func(_ mergeRow, tables map[string]mergeRow) {
		tables["members"]["file_manifests"], tables["members"]["rows"] = nil, 77
	}).merge().OK().Says("members has 1 rows, but the manifest says 77")
}

func TestMergeTidiesDiscrawlsRows(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	blank, unplaced := mergeMessage(100, "11", "a").with("guild_id", "", "deleted_at", " "), mergeMessage(101, "99", "b")
	s := mergeDiscrawl(e, 7).set("messages", blank, unplaced, mergeMessage(102, "50", "private").with("guild_id", "@me"), mergeRow{}).
		set("message_attachments", mergeFile(blank, "900", ""), mergeFile(unplaced, "901", "").with("guild_id", ""))
	s.rows["guilds"] = append(s.rows["guilds"], s.rows["guilds"][0].with("id", "@me"))
	s.rows["channels"] = append(s.rows["channels"], mergeChannel("50", "", "dm").with("guild_id", "@me"))
	s.text = func(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n") }
	s.send()
	e.Expect("100|1|NULL\n101|1|NULL", `SELECT id, guild_id, deleted_at FROM messages ORDER BY id`)
	e.Expect("1\n1", `SELECT guild_id FROM message_attachments`)
	mergeNowhere(e, "@me")
}
