package tests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/archive/feed"
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

const loadEdited = `"edited_timestamp":"2025-06-01T00:00:00+00:00"`

func TestLoadKeepsProviderJSONAndDatesAsTheyCame(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	raw := loadMessage(101, "", `"embeds":[{"type":"hologram","title":"a <b>\u00e9"}],"components":[{"type":97}],"new":1.50,`+
		`"mentions":[{"id":"8","username":"bo","global_name":"Bo"}],"mention_roles":["3"]`)
	e.Load(loadRun(t, loadChannel(1, "5", 0, ""), loadPage(1, raw))).OK().Quiet()
	e.Expect(raw, `SELECT raw_json FROM messages`)
	e.Expect("1||2025-01-01T00:00:00.000000000Z|NULL|a <b>é|2", `SELECT guild_id, content, created_at, edited_at, normalized_content, text_version FROM messages`)
	e.Expect("user|8|Bo\nrole|3|", `SELECT target_type, target_id, target_name FROM mention_events ORDER BY event_id`)
	e.Expect("7|0", `SELECT user_version, (SELECT count(*) FROM message_events) FROM pragma_user_version`)
	e.Expect("101\n1\n199", `SELECT cursor FROM sync_state WHERE scope LIKE 'channel:5:%' ORDER BY scope`)
}

func TestLoadAdvancesUpdatedAtOnlyForAChange(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	file := func(signature int) string {
		return fmt.Sprintf(`"attachments":[{"id":"60","filename":"a.png","url":"https://cdn.test/a.png?ex=%d&is=1&hm=%[1]d"}]`, signature)
	}
	e.Load(loadRun(t, loadPage(1, loadMessage(101, "one", file(1)+`,"mention_roles":["3","4"]`)))).OK()
	before := e.Value(`SELECT updated_at, raw_json FROM messages`)
	e.Load(loadRun(t, loadPage(2, loadMessage(101, "one", file(2)+`,"mention_roles":["3","4"],"author":{"id":"7","username":"renamed"}`)))).OK()
	e.Expect(before, `SELECT updated_at, raw_json FROM messages`)
	e.Expect("2026-01-01T00:02:00.000000000Z|unchanged", `SELECT checked_at, outcome FROM entity_checks WHERE table_name = 'messages'`)

	e.Load(loadRun(t, loadPage(3, loadMessage(101, "", "")))).OK()
	e.Expect(before, `SELECT updated_at, raw_json FROM messages`) // Blanks replace nothing.

	e.Load(loadRun(t, loadPage(4, loadMessage(101, "one", file(3)+`,"mention_roles":["3","4"],"pinned":true`)))).OK()
	e.Expect("1|NULL|1|0", `SELECT pinned, edited_at, updated_at > ?, (SELECT count(*) FROM message_events) FROM messages`, before)

	e.Load(loadRun(t, loadPage(5, loadMessage(101, "two", loadEdited+`,"mention_roles":["4"]`)))).OK()
	e.Expect("snapshot|00:04|one\nsnapshot|00:05|two", `SELECT event_type, substr(event_at, 12, 5), payload_json ->> 'content' FROM message_events ORDER BY event_id`)
	e.Expect("2|4|0", `SELECT event_id, target_id, (SELECT count(*) FROM message_attachments) FROM mention_events`)
	e.Verify()
}

func TestLoadGivesOneResultInAnyOrderAndAnyNumberOfTimes(t *testing.T) {
	t.Parallel()
	work := failure.Work{Operation: failure.SyncMessages, Source: failure.Discord, GuildID: "1", ChannelID: "5"}
	mark := func(minute int, value string) *stream.Record {
		return &stream.Record{Kind: stream.Checkpoint, At: loadAt(minute), Checkpoint: &stream.State{Key: statekey.Channel("5", statekey.Unavailable), Value: value}}
	}
	runs := []string{
		loadRun(t, loadChannel(1, "5", 0, ""), loadPage(1, loadMessage(101, "first", ""), loadMessage(102, "doomed", ""), loadMessage(103, "vanishes", ""))),
		loadRun(t, mark(2, statekey.MissingAccess), &stream.Record{Kind: stream.Failure, At: loadAt(2), Failure: &failure.Failure{Work: work, Message: "older"}}),
		loadRun(t, loadEvent(3, stream.MessageDelete, `{"id":"102","channel_id":"5"}`), loadEvent(3, stream.MessageUpdate, loadMessage(101, "second", loadEdited))),
		loadRun(t, mark(4, ""), &stream.Record{Kind: stream.Failure, At: loadAt(4), Failure: &failure.Failure{Work: work, Message: "newer"}}),
		loadRun(t, loadChannel(5, "4", 4, ""), loadChannel(5, "5", 0, "4"), loadPage(5, loadMessage(101, "second", loadEdited+`,"pinned":true`))),
	}
	for seed := range uint64(8) {
		e := pipetest.New(t)
		var all string
		for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(runs)) {
			all += runs[i]
			if seed%2 == 0 {
				e.Load(runs[i])
			}
		}
		if seed%2 == 1 {
			e.Load(all) // In one transaction.
		}
		e.Expect("101|second|1|0\n102|doomed|0|1\n103|vanishes|0|0", `SELECT id, content, pinned, deleted_at IS NOT NULL FROM messages ORDER BY id`)
		e.Expect(`["103"]`, `SELECT row_key FROM entity_checks WHERE outcome = 'missing' AND row_key != '["102"]'`)
		e.Expect("4|0|newer", `SELECT parent_id, (SELECT count(*) FROM sync_state WHERE scope LIKE '%unavailable'),
			(SELECT error_message FROM failure_ledger) FROM channels WHERE id = '5'`)
		e.Verify()
		before := loadState(e)
		if e.Load(all); loadState(e) != before {
			t.Fatalf("seed %d: loading again changed the archive from\n%s\nto\n%s", seed, before, loadState(e))
		}
	}
}

func TestLoadClearsAMissingMarkOnALaterSighting(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	const marked = `SELECT outcome, substr(succeeded_at, 12, 5), deleted_at FROM entity_checks, messages WHERE table_name = 'messages'`
	e.Load(loadRun(t, loadPage(1, loadMessage(101, "here", "")), loadPage(3), loadPage(2, loadMessage(101, "here", "")))).OK()
	e.Expect("missing|00:02|NULL", marked)
	e.Load(loadRun(t, loadPage(4, loadMessage(101, "here", "")))).OK()
	e.Expect("unchanged|00:04|NULL", marked)
}

func TestLoadProjectsFromStoredExtraction(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	page := func(minute int, content, fields string, attempts ...message.Extraction) string {
		r := loadPage(minute, loadMessage(101, content, fields+`"attachments":[{"id":"60","filename":"a.txt","url":"https://cdn.test/a.txt"}]`))
		for _, a := range attempts {
			a.AttachmentID, a.At = "60", r.At
			r.Attachments = append(r.Attachments, a)
		}
		return loadRun(t, r)
	}
	const row = `SELECT normalized_content, text_status, substr(text_succeeded_at, 12, 5) FROM messages, message_attachments`
	e.Load(page(1, "see", "", message.Extraction{Status: message.TextSucceeded, Text: "alpha"})).OK()
	e.Load(page(2, "look", loadEdited+",", message.Extraction{Status: message.TextFailed, Error: "timeout"})).Exit(3)
	e.Expect("look\na.txt\nalpha|failed|00:01", row)
	e.Load(page(3, "look", loadEdited+",", message.Extraction{Status: message.TextSucceeded, Text: "beta"})).OK()
	e.Expect("look\na.txt\nbeta|succeeded|00:03", row)
	e.Expect("alpha|101|1|5", `SELECT text_content, message_id, guild_id, channel_id FROM attachment_text_history`)
	e.Expect("2|0", `SELECT count(*), count(*) FILTER (WHERE payload_json LIKE '%alpha%' OR payload_json LIKE '%beta%') FROM message_events`)
}

func TestLoadStoresUnprojectedMessagesAsVersionZero(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	run := loadRun(t, loadPage(1, loadMessage(101, "red\nfox", `"embeds":[{"title":"t"}]`)))
	e.Feed(run, pipetest.Cmd("load")).OK()
	e.Expect("0|[]|red fox", `SELECT text_version, text_parts_json, normalized_content FROM messages`)
	e.Load(run).OK()
	e.Expect("2|red fox\nt", `SELECT text_version, normalized_content FROM messages`)
}

func TestLoadBelievesNothingThatAFilterMayHaveFalsified(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	cursor := statekey.Channel("5", statekey.PublicThreadsAfter)
	run := loadRun(t, loadChannel(1, "6", 11, "5"), loadPage(1, loadMessage(101, "secret", ""), loadMessage(102, "two", "")),
		&stream.Record{Kind: stream.Checkpoint, Checkpoint: &stream.State{Key: cursor, Value: "x"}})
	projected := e.Feed(run, pipetest.Cmd("project")).OK().Stdout
	const believed = `SELECT count(*) FROM sync_state WHERE scope IN (?, 'sync:last_success')`

	filtered := strings.Replace(projected, ","+loadMessage(102, "two", ""), "", 1)
	e.Feed(strings.Replace(filtered, `"content":"secret"`, `"content":"redacted"`, 1), pipetest.Cmd("load")).OK()
	e.Expect("redacted|redacted|0", `SELECT content, normalized_content, text_parts_json LIKE '%secret%' FROM messages`)
	e.Expect("", loadCovered)
	e.Expect("0", believed, cursor)

	lines := strings.SplitAfter(projected, "\n")
	e.Feed(lines[0]+strings.Join(lines[2:], ""), pipetest.Cmd("load")).OK()
	e.Expect("0|199", loadCovered)
	e.Expect("0", believed, cursor)

	e.Feed(projected, pipetest.Cmd("load")).OK()
	e.Expect("2", believed, cursor)
}

func TestLoadKeepsThePageAroundAMessageThatItCannotRead(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	run := loadRun(t, loadPage(1, loadMessage(101, "one", ""), loadMessage(102, "", `"content":{}`), loadMessage(103, "three", "")))
	e.Feed(run, pipetest.Cmd("project"), pipetest.Cmd("load", "--verbose")).Exits(0, 3).
		Says("line 2: the content of message 102", "3 in = 2 stored + 0 unchanged + 0 excluded + 1 rejected")
	e.Expect("0|101\n103|199", loadCovered)
	e.Expect("102|NULL", `SELECT message_id, resolved_at FROM failure_ledger`)
	e.Load(loadRun(t, loadPage(2, loadMessage(101, "one", ""), loadMessage(102, "two", ""), loadMessage(103, "three", "")))).OK()
	e.Expect("exact_message_reconciled|3", `SELECT resolution_reason, (SELECT count(*) FROM messages) FROM failure_ledger`)
}

func TestLoadTakesBareDataAsAnImport(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	bare := func(data string, flags ...string) pipetest.Result {
		return e.Feed(data, pipetest.Cmd("admit"), pipetest.Cmd("project"), pipetest.Cmd("load", flags...))
	}
	bare(loadMessage(101, "one", "")).Exit(3).Says("--guild")
	bare("["+loadMessage(101, "one", "")+"]", "--guild", "1").OK()
	bare(loadMessage(101, "same edit", ""), "--guild", "1").OK()
	e.Expect("one|1|2|0", `SELECT content, guild_id, text_version, (SELECT count(*) FROM guildpipe_coverage) FROM messages`)
	e.Load(loadRun(t, loadChannel(1, "5", 0, ""))).OK()
	bare(loadMessage(101, "later edit", loadEdited)).OK()
	e.Expect("later edit|1", `SELECT content, (SELECT origin FROM guildpipe_message_origins) FROM messages`)
}

func TestAnUnchangedMessageStillBringsItsEventAndCoverage(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	same := loadMessage(101, "one", "")
	e.Load(loadRun(t, loadEvent(1, stream.MessageCreate, same))).OK()
	e.Expect("", loadCovered)
	before := e.Value(`SELECT * FROM messages`)
	e.Load(loadRun(t, loadPage(2, same), loadEvent(3, stream.MessageUpdate, same))).OK()
	e.Expect(before, `SELECT * FROM messages`)
	e.Expect("0|199", loadCovered)
	e.Expect("create|00:01|one\nupdate|00:03|one", loadVersions)
}

func TestAPartialUpdateKeepsWhatItLeavesOutAndIsProjectedAgain(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	update := func(minute int, embeds string) string {
		return loadRun(t, loadEvent(minute, stream.MessageUpdate, `{"id":"101","channel_id":"5","embeds":`+embeds+`}`))
	}
	const row = `SELECT content, author_id, edited_at, normalized_content FROM messages`
	e.Load(loadRun(t, loadPage(1, loadMessage(101, "link", ""))) + update(2, `[{"title":"preview"}]`)).OK()
	e.Expect("link|7|NULL|link\npreview", row)
	e.Load(update(3, `[]`)).OK()
	e.Expect("link|7|NULL|link", row)
}

func TestLoadRejectsARecordFromTheFuture(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	ahead := loadChannel(0, "5", 0, "3")
	ahead.At = time.Now().AddDate(0, 0, 1)
	e.Load(loadRun(t, ahead, loadChannel(1, "5", 0, "4"))).Exit(3).Says("line 2: it is dated", "set the clock")
	e.Expect("4", `SELECT parent_id FROM channels`)
}

func TestAFirstFillingEndsTheFeedsCursorsAndThenLogsAgain(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	var many strings.Builder
	for i := range feed.BulkRows * 3 / 2 {
		many.WriteString(loadMessage(1000+i, "hello", "") + "\n")
	}
	e.Feed(many.String(), pipetest.Cmd("load", "--guild", "1")).OK()
	e.Expect("snapshot_import|1", `SELECT reason, (SELECT count(*) FROM change_log) < (SELECT count(*) FROM messages)
		FROM change_feed_tables WHERE table_name = 'messages'`)
	e.Exec(`DELETE FROM change_log; INSERT INTO messages (id, guild_id, channel_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
		VALUES ('7', '1', '5', 0, '', '', '', '{}', '')`)
	e.Expect(`i|["7"]`, `SELECT op, row_key FROM change_log`)
}
