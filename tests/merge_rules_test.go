package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
)

func TestMergeWithdrawsEveryKindOfRow(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	kept, gone := mergeMessage(100, "11", "kept"), mergeMessage(101, "12", "zebra", "6")
	s := mergeNewSource(e, "pub").set("messages", kept)
	s.rows["channels"] = s.rows["channels"][:2]
	s.send()
	before := mergeState(e)

	wider := mergeNewSource(e, "pub").set("messages", kept, gone).set("members", mergeMember("5", "ada"), mergeMember("6", "zebra")).
		set("message_attachments", mergeFile(gone, "900", "zebra file")).set("mention_events", mergeMention(gone, "6")).
		set("message_events", mergeEvent(gone, "create", 1))
	wider.sequence, s.sequence = 1, 2
	wider.send()
	mergeFinds(e, "zebra", "101")
	mergeAddVector(e, "101")
	e.Exec(`INSERT INTO attachment_text_history VALUES ('900', '101', '1', '12', 'h', 'earlier', NULL, '')`)

	s.send()
	mergeSame(e, "withdrawal left something", mergeState(e), before)
	mergeNowhere(e, "zebra")
	e.Expect("0|0|1", `SELECT (SELECT count(*) FROM message_embeddings), (SELECT count(*) FROM message_embedding_history),
		(SELECT count(*) FROM attachment_text_history)`)
	e.Verify()
	e.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	if file, err := os.ReadFile(e.DB); err != nil || strings.Contains(string(file), "zebra file") {
		t.Errorf("the withdrawn text is still in the file's free space (%v)", err)
	}
	e.Exec(`INSERT INTO guildpipe_search (guildpipe_search) VALUES ('optimize'); VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
	if file, err := os.ReadFile(e.DB); err != nil || strings.Contains(string(file), "zebra") {
		t.Errorf("the withdrawn word is still in the optimized index (%v)", err)
	}
}

func TestMergeKeepsARowThatMovesBetweenShards(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	a, b, c := mergeMessage(100, "11", "a"), mergeMessage(101, "11", "b"), mergeMessage(102, "11", "c")
	twice := mergeEvent(b, "create", 1)
	s := mergeNewSource(e, "pub").set("messages", b, c).set("message_events", twice, mergeEvent(b, "update", 2), twice)
	s.send()
	mergeAddVector(e, "102")
	s.set("messages", a, b, c).send()
	s.set("messages", b, c).set("message_events", twice, mergeEvent(b, "update", 2)).send()
	e.Expect("2|1|2", `SELECT count(*), (SELECT count(*) FROM message_embeddings), (SELECT count(*) FROM message_events) FROM messages`)
}

func TestMergeWhoWinsBetweenSources(t *testing.T) {
	t.Parallel()
	version := func(content string, pairs ...any) mergeRow { return mergeMessage(100, "11", content).with(pairs...) }
	for name, c := range map[string]struct {
		loser, winner             mergeRow
		loserPublic, winnerPublic bool
		want                      string
	}{
		"later edit": {
			loser:  version("old", "edited_at", mergeTime(2), "updated_at", mergeTime(8)),
			winner: version("new", "edited_at", mergeTime(3)), want: "new|0",
		},
		"later update, as a time": {
			loser:  version("old", "updated_at", "2024-01-02T00:00:00Z"),
			winner: version("new", "updated_at", "2024-01-02T00:00:00.5Z"), want: "new|0",
		},
		"tombstone": {loser: version("old", "edited_at", mergeTime(8)), winner: version("new", "deleted_at", mergeTime(2)), want: "new|1"},
		"full over public": {
			loser: version("old", "edited_at", mergeTime(8)), loserPublic: true, winner: version("new"), want: "new|0",
		},
		"public tombstone on a full row":   {loser: version("old"), winner: mergeTombstone(version("")), winnerPublic: true, want: "old|1"},
		"public tombstone on a public row": {version("old"), mergeTombstone(version("")), true, true, "|1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, winnerFirst := range []bool{true, false} {
				e := pipetest.New(t)
				loser, winner := mergeNewSource(e, "loser").set("messages", c.loser), mergeNewSource(e, "winner").set("messages", c.winner)
				loser.public, winner.public = c.loserPublic, c.winnerPublic
				if winnerFirst {
					winner.send()
				}
				loser.send()
				winner.send()
				e.Expect(c.want, `SELECT content, deleted_at IS NOT NULL FROM messages`)

				// The other source's version comes back, though its folder is out of reach.
				loser.must(os.RemoveAll(loser.dir))
				winner.set("messages").send()
				e.Expect("old|0", `SELECT content, deleted_at IS NOT NULL FROM messages`)
				mergeFinds(e, "old", "100")
				mergeNowhere(e, `"new"`)
			}
		})
	}
}

func TestMergeTakesASoleSourcesCurrentRow(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	s := mergeNewSource(e, "pub").set("messages", mergeMessage(100, "11", "later").with("edited_at", mergeTime(5), "deleted_at", mergeTime(6)))
	s.send()
	s.set("messages", mergeMessage(100, "11", "restored")).send()
	e.Expect("restored|NULL|"+mergeTime(1), `SELECT content, deleted_at, updated_at FROM messages`)
	mergeFinds(e, "restored", "100")
}

func TestMergeRetiresReplacedVectorsAndAttachmentText(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	edited, pinned, deleted := mergeMessage(100, "11", "draft"), mergeMessage(101, "11", "steady"), mergeMessage(102, "11", "zebra")
	s := mergeNewSource(e, "pub").set("messages", edited, pinned, deleted).set("message_attachments", mergeFile(edited, "900", "one"))
	s.public = true
	s.send()
	for _, id := range []string{"100", "101", "102"} {
		mergeAddVector(e, id)
	}
	s.set("messages", mergeMessage(100, "11", "final").with("edited_at", mergeTime(2)), pinned.with("pinned", 1), mergeTombstone(deleted)).
		set("message_attachments", mergeFile(edited, "900", "two")).send()
	e.Expect("101", `SELECT message_id FROM message_embeddings`)
	e.Expect("100|draft", `SELECT message_id, normalized_content FROM message_embedding_history`)
	e.Expect("two|one", `SELECT a.text_content, h.text_content FROM message_attachments a JOIN attachment_text_history h USING (attachment_id)`)
	mergeFinds(e, "draft")
	mergeNowhere(e, "zebra")
}

func TestMergeBringsEventsAndMentionsOnceOnEveryMerge(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	first, second := mergeMessage(100, "11", "hi", "6"), mergeMessage(101, "11", "ho", "7")
	a := mergeNewSource(e, "a").set("messages", first).set("message_events", mergeEvent(first, "create", 1)).
		set("mention_events", mergeMention(first, "6"), mergeMention(first, "6").with("event_id", 2))
	a.publisher = ""
	a.send()
	b := mergeNewSource(e, "b").set("messages", first, second).
		set("message_events", mergeEvent(first, "create", 1).with("event_at", "2024-01-01T00:00:00.000000000Z"), mergeEvent(second, "create", 1)).
		set("mention_events", mergeMention(first, "6"), mergeMention(second, "7"))
	b.send()
	a.set("message_events", mergeEvent(first, "create", 1), mergeEvent(first, "update", 2)).send()
	e.Expect("100|create\n100|update\n101|create", `SELECT message_id, event_type FROM message_events ORDER BY 1, 2`)
	e.Expect("100|6\n101|7", `SELECT message_id, target_id FROM mention_events ORDER BY 1`)
}

func TestMergeMentionsFollowTheStoredVersion(t *testing.T) {
	t.Parallel()
	for _, editFirst := range []bool{true, false} {
		e := pipetest.New(t)
		old, edit := mergeMessage(100, "11", "hi", "6"), mergeMessage(100, "11", "ho", "7").with("edited_at", mergeTime(2))
		a := mergeNewSource(e, "a").set("messages", old).set("mention_events", mergeMention(old, "6"))
		b := mergeNewSource(e, "b").set("messages", edit).set("mention_events", mergeMention(edit, "7"))
		if editFirst {
			b.send()
		}
		a.send()
		b.send()
		e.Expect("7", `SELECT target_id FROM mention_events`)
		e.Run("merge", "--forget", b.dir).OK()
		e.Expect("6", `SELECT target_id FROM mention_events`)
		e.Run("merge", "--forget", "a-id").OK()
		e.Expect("0|0|0", `SELECT count(*), (SELECT count(*) FROM guildpipe_source_rows), (SELECT count(*) FROM guildpipe_sources) FROM mention_events`)
	}
}

func TestMergeObeysTheReadersPolicy(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("admit", "policy", "exclude", "10").OK()
	inside, moving := mergeMessage(100, "11", "inside", "6"), mergeMessage(101, "13", "moving")
	s := mergeNewSource(e, "pub").set("messages", inside, moving, mergeMessage(102, "12", "outside"), mergeMessage(103, "99", "unplaced")).
		set("message_attachments", mergeFile(inside, "900", "text")).set("mention_events", mergeMention(inside, "6")).
		set("message_events", mergeEvent(inside, "create", 1))
	s.rows["channels"] = append(s.rows["channels"], mergeChannel("13", "10", "text").with("collection_scope", "allowed"))
	s.write().merge("--verbose").OK().Says("6 rows kept out")
	const children = `SELECT (SELECT count(*) FROM message_attachments) + (SELECT count(*) FROM mention_events) + (SELECT count(*) FROM message_events)`
	e.Expect("outside", `SELECT content FROM messages`)
	e.Expect("0", children)
	e.Expect("10|excluded\n11|excluded\n12|allowed\n13|excluded", `SELECT id, collection_scope FROM channels ORDER BY id`)

	// No messages shard changes in either step.
	s.rows["channels"][3] = mergeChannel("13", "", "text")
	s.send()
	e.Expect("moving\noutside", `SELECT content FROM messages ORDER BY id`)
	e.Run("admit", "policy", "remove", "10").OK()
	s.merge().OK()
	e.Expect("inside\nmoving\noutside\nunplaced", `SELECT content FROM messages ORDER BY id`)
	e.Expect("3", children)

	// An exclusion keeps what is there, but does not shield it from withdrawal.
	e.Run("admit", "policy", "exclude", "11").OK()
	s.merge().OK()
	mergeFinds(e, "outside", "102")
	e.Expect("1", `SELECT count(*) FROM messages WHERE content = 'inside'`)
	s.rows["messages"][0] = mergeTombstone(inside)
	s.send()
	e.Expect("0", `SELECT count(*) FROM messages WHERE content = 'inside'`)
}

func TestMergeTakesTheHistoryOfADeletedChannel(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	s := mergeNewSource(e, "pub").set("messages", mergeMessage(100, "12", "before the end"))
	s.rows["channels"][2]["deleted_at"] = mergeTime(3)
	s.send()
	e.Expect("before the end|excluded", `SELECT content, collection_scope FROM messages JOIN channels c ON c.id = channel_id`)
}

func TestMergeDryRunReportsAndWritesNothing(t *testing.T) {
	t.Parallel()
	e, s := mergeWithUpdate(t)
	before := mergeWhole(e)
	s.write().merge("--dry-run").OK().Quiet().Prints("messages: 3 added, 0 changed, 1 withdrawn", "read 3 of 6 shards")
	e.Run("merge", "--forget", s.dir, "--dry-run").OK().Prints("messages: 0 added, 0 changed, 1 withdrawn")
	mergeSame(e, "a dry run wrote", mergeWhole(e), before)

	fresh := e.Another()
	fresh.Run("merge", s.dir, "--dry-run").OK().Prints("messages: 3 added")
	if _, err := os.Stat(fresh.DB); err == nil {
		t.Error("a dry run made an archive")
	}
}

func TestMergeKnowsASourceByItsPublisherID(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	s := mergeNewSource(e, "pub").set("messages", mergeMessage(100, "11", "first"))
	s.send()
	s.dir = e.Path("moved")
	s.set("messages", mergeMessage(101, "11", "second")).send()
	e.Expect("second", `SELECT content FROM messages`)

	s.publisher = "successor"
	s.set("messages", mergeMessage(102, "11", "third")).write().merge().OK().Says("merge --forget pub-id")
	e.Run("merge", "--forget", s.dir).Exit(1).Says("several sources")
	e.Run("merge", "--forget", "pub-id").OK()
	e.Expect("third", `SELECT content FROM messages`)
	if got := e.Run("query", "status").JSON()[0].Get("sources.#.source").Raw; got != `["successor"]` {
		t.Errorf("status lists %s", got)
	}
}

func TestMergeOfALargePublicationBeginsAFeedGeneration(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	s := mergeNewSource(e, "pub")
	s.perShard = 6000
	for id := range 10_000 {
		s.rows["messages"] = append(s.rows["messages"], mergeMessage(20_000-id, "11", fmt.Sprint("word", id)))
	}
	s.send()
	e.Expect("snapshot_import|0", `SELECT reason, (SELECT count(*) FROM change_log WHERE table_name = 'messages')
		FROM change_feed_tables WHERE table_name = 'messages'`)
	s.rows["messages"] = s.rows["messages"][:9999]
	s.send()
	e.Expect(`d|["10001"]`, `SELECT op, row_key FROM change_log WHERE table_name = 'messages'`)
	mergeFinds(e, "word9998", "10002")
	mergeFinds(e, "word9999")
}
