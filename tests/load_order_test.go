package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"guildpipe/lib/failure"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

const loadVersions = `SELECT event_type, substr(event_at, 12, 5), payload_json ->> 'content' FROM message_events ORDER BY event_at, event_type`

// loadAgain fails the test if loading what has been loaded changes anything.
func loadAgain(t *testing.T, e *pipetest.Env, runs ...string) {
	t.Helper()
	before := strings.Split(loadState(e), "\n")
	for _, run := range runs {
		e.Load(run)
		if after := strings.Split(loadState(e), "\n"); !slices.Equal(after, before) {
			written := slices.DeleteFunc(after, func(row string) bool { return slices.Contains(before, row) })
			t.Fatalf("loading again changed the archive, and wrote\n%s", strings.Join(written, "\n"))
		}
	}
}

func loadImported(r *stream.Record) *stream.Record {
	r.Import, r.Covers = message.ChatExporter, nil
	return r
}

func loadText(r *stream.Record, attachment snowflake.ID, text string) *stream.Record {
	r.Attachments = append(r.Attachments, message.Extraction{AttachmentID: attachment, At: r.At, Status: message.TextSucceeded, Text: text})
	return r
}

const loadFile = `"attachments":[{"id":"60","filename":"a.txt","url":"https://cdn.test/a.txt"}]`

func TestLoadKeepsEachVersionOfAMessageInAnyOrder(t *testing.T) {
	t.Parallel()
	runs := []string{
		loadRun(t, loadPage(1, loadMessage(101, "one", ""))),
		loadRun(t, loadPage(2, loadMessage(101, "two", loadEdited))),
		loadRun(t, loadEvent(3, stream.MessageDelete, `{"id":"101","channel_id":"5"}`)),
	}
	for _, order := range [][]int{{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {2, 1, 0}} {
		e := pipetest.New(t)
		all := runs[order[0]] + runs[order[1]] + runs[order[2]]
		e.Load(all).OK()
		e.Expect("snapshot|00:01|one\nsnapshot|00:02|two\ndelete|00:03|NULL", loadVersions)
		loadAgain(t, e, all)
	}
}

func TestLoadAddsNoVersionThatAnEventHolds(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	run := loadRun(t, loadPage(1, loadMessage(101, "one", "")), loadPage(2, loadMessage(101, "one", `"pinned":true`)),
		loadEvent(3, stream.MessageUpdate, loadMessage(101, "two", loadEdited)))
	e.Load(run).OK()
	e.Expect("snapshot|00:02|one\nupdate|00:03|two", loadVersions)
	loadAgain(t, e, run)
}

func TestBareDataNeitherLosesACollectedVersionNorYieldsToAStaleOne(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	run, bare := loadRun(t, loadChannel(1, "5", 0, ""), loadPage(1, loadMessage(101, "one", ""))), loadMessage(101, "two", loadEdited)+"\n"
	e.Load(run + bare).OK()
	e.Expect("snapshot|00:01|one", loadVersions)
	loadAgain(t, e, run, bare)
	e.Load(loadRun(t, loadPage(2, loadMessage(101, "what Discord says", loadEdited)))).OK()
	e.Expect("what Discord says|0", `SELECT content, (SELECT count(*) FROM guildpipe_message_origins) FROM messages`)
}

func TestAStaleObservationRevivesNothingThatWasOnlyImported(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	catalog := func(minute int, as func(*stream.Record) *stream.Record) string {
		return loadRun(t, as(loadChannel(minute, "5", 0, "")),
			as(&stream.Record{Kind: stream.Guild, At: loadAt(minute), Raw: `{"id":"1","name":"g"}`}),
			as(&stream.Record{Kind: stream.Members, At: loadAt(minute), Raw: `[{"user":{"id":"7","username":"ann"}}]`}))
	}
	collected := func(r *stream.Record) *stream.Record { return r }
	const tombstones = `SELECT (SELECT count(deleted_at) FROM channels), (SELECT count(deleted_at) FROM guilds), count(deleted_at) FROM members`
	e.Load(catalog(9, loadImported) + loadRun(t, loadEvent(3, stream.ChannelDelete, `{"id":"5","type":0}`),
		loadEvent(3, stream.MemberRemove, `{"user":{"id":"7"}}`), loadEvent(3, stream.GuildDelete, `{"id":"1"}`))).OK()
	e.Load(catalog(2, collected)).OK()
	e.Expect("1|1|1", tombstones)
	e.Load(catalog(4, collected)).OK()
	e.Expect("0|0|0", tombstones)
}

func TestAStalePageDoesNotProveAnImportThatALaterReadingMissed(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	here := loadMessage(101, "here", "")
	e.Load(loadRun(t, loadPage(3), loadImported(loadPage(4, here)), loadPage(1, here))).OK()
	e.Expect("missing|00:03", `SELECT outcome, substr(checked_at, 12, 5) FROM entity_checks WHERE table_name = 'messages'`)
}

func TestAnOldPageDoesNotCallOffARecheck(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	mark := func(minute int, value string) *stream.Record {
		return &stream.Record{Kind: stream.Checkpoint, At: loadAt(minute), Checkpoint: &stream.State{Key: statekey.Channel("5", statekey.Unavailable), Value: value}}
	}
	const due = `SELECT read_at <= 0 FROM guildpipe_coverage`
	run := loadRun(t, loadPage(2), mark(3, statekey.MissingAccess), mark(4, ""))
	e.Load(run).OK()
	loadAgain(t, e, run)
	e.Load(loadRun(t, loadPage(1, loadMessage(101, "since deleted", "")))).OK()
	e.Expect("1", due)
	e.Expect("missing", `SELECT outcome FROM entity_checks WHERE table_name = 'messages'`)
	e.Load(loadRun(t, loadPage(5))).OK()
	e.Expect("0", due)
}

func TestAnUnreadableMessageHoldsUpNoOtherWork(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	other, cursor := failure.History("1", "6"), statekey.Channel("6", statekey.PublicThreadsAfter)
	recovery := failure.Work{
		Operation: failure.TailMessage, Source: failure.Discord, GuildID: "1", ChannelID: "5", MessageID: "201",
		RelatedKind: failure.MessageEvent, RelatedID: "create",
	}
	failed := func(work failure.Work) *stream.Record {
		return &stream.Record{Kind: stream.Failure, At: loadAt(1), Failure: &failure.Failure{Work: work}}
	}
	done := func(work failure.Work) *stream.Record {
		return &stream.Record{Kind: stream.Outcome, At: loadAt(3), Outcome: &stream.Resolution{Work: &work, Generation: loadAt(1)}}
	}
	e.Load(loadRun(t, failed(other), failed(recovery))).Exit(3)
	e.Load(loadRun(t, loadPage(2, loadMessage(102, "", `"content":{}`)), done(other),
		&stream.Record{Kind: stream.Message, At: loadAt(2), ChannelID: "5", Raw: loadMessage(201, "", `"content":{}`)}, done(recovery),
		&stream.Record{Kind: stream.Checkpoint, Checkpoint: &stream.State{Key: cursor, Value: "x"}})).Exit(3)
	e.Expect("sync_messages|102\nsync_messages|201\ntail_message|201", `SELECT operation, message_id FROM failure_ledger WHERE resolved_at IS NULL ORDER BY 2, 1`)
	e.Expect(string(cursor), `SELECT scope FROM sync_state WHERE scope IN (?, 'sync:last_success')`, cursor)
}

func TestMessagesThatShareAnAttachmentBothKeepItsText(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	page := func(minute int, fields string) *stream.Record {
		return loadPage(minute, loadMessage(101, "source", loadFile), loadMessage(102, "crosspost", loadFile+fields))
	}
	const found = `SELECT count(*), (SELECT message_id FROM message_attachments) FROM messages WHERE normalized_content LIKE '%alpha'`
	run := loadRun(t, loadText(page(1, ""), "60", "alpha"))
	e.Load(run).OK()
	loadAgain(t, e, run)
	e.Load(loadRun(t, page(2, `,"pinned":true`))).OK()
	e.Expect("2|101", found)
	e.Verify()
}

func TestAttachmentTextThatAFilterRemovedIsNotStored(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	run := loadRun(t, loadText(loadPage(1, loadMessage(101, "see", loadFile)), "60", "secret"))
	lines := e.Feed(run, pipetest.Cmd("project")).OK().Lines()
	lines[1] = jsontext.Without(lines[1], "attachments")
	e.Feed(strings.Join(lines, "\n"), pipetest.Cmd("load")).OK()
	e.Expect("see\na.txt|0", `SELECT normalized_content, text_parts_json LIKE '%secret%' FROM messages`)
}

func TestARowWithALaterEditBringsItsAttachmentText(t *testing.T) {
	t.Parallel()
	publisher := pipetest.New(t)
	publisher.Load(loadRun(t, loadText(loadPage(1, loadMessage(101, "two", loadEdited+","+loadFile)), "60", "alpha"))).OK()
	e := pipetest.New(t)
	e.Load(loadMessage(101, "one", `"guild_id":"1",`+loadFile) + "\n" + publisher.Run("query", "messages").OK().Stdout).OK()
	e.Expect("two\na.txt\nalpha", `SELECT normalized_content FROM messages`)
}

func TestMentionsFollowAMessageThatTheAPICorrects(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	const mention = `"mention_roles":["3"]`
	e.Load(loadMessage(101, "one", mention+`,"guild_id":"2","channel_id":"6","author":null`)).OK()
	e.Load(loadRun(t, loadPage(1, loadMessage(101, "one", mention)))).OK()
	e.Expect("1|1|5|7", `SELECT event_id, guild_id, channel_id, author_id FROM mention_events`)
}

func TestADeletionOutlastsWhatAPublisherSaysNext(t *testing.T) {
	t.Parallel()
	publisher, reader := pipetest.New(t), pipetest.New(t)
	folder := publisher.Path("publication")
	share := func(minute int, fields string) {
		publisher.Load(loadRun(t, &stream.Record{Kind: stream.Guild, At: loadAt(1), Raw: `{"id":"1","name":"g"}`},
			loadChannel(1, "5", 0, ""), loadPage(minute, loadMessage(101, "one", fields)))).OK()
		publisher.Run("snapshot", folder).OK()
		reader.Run("merge", folder).OK()
	}
	const deleted = `SELECT substr(deleted_at, 12, 5) FROM messages`
	share(1, "")
	reader.Load(loadRun(t, loadEvent(3, stream.MessageDelete, `{"id":"101","channel_id":"5"}`))).OK()
	share(2, `"pinned":true`)
	reader.Expect("00:03", deleted)
	reader.Run("merge", "--forget", folder).OK()
	reader.Load(loadRun(t, loadPage(1, loadMessage(101, "one", "")))).OK()
	reader.Expect("00:03", deleted)
}

func TestAStalePageDoesNotVouchForAPublishersLaterWords(t *testing.T) {
	t.Parallel()
	publisher := pipetest.New(t)
	publisher.Load(loadRun(t, &stream.Record{Kind: stream.Guild, At: loadAt(1), Raw: `{"id":"1","name":"g"}`},
		loadChannel(1, "5", 0, ""), loadPage(2, loadMessage(101, "two", loadEdited)))).OK()
	folder, stale := publisher.Path("publication"), loadRun(t, loadPage(1, loadMessage(101, "one", "")))
	publisher.Run("snapshot", folder).OK()
	for _, collectedFirst := range []bool{false, true} {
		e := pipetest.New(t)
		if collectedFirst {
			e.Load(stale).OK()
		}
		e.Run("merge", folder).OK()
		e.Load(stale).OK()
		e.Expect("two|1", `SELECT content, (SELECT origin FROM guildpipe_message_origins) FROM messages`)
		e.Expect("snapshot|00:01|one", loadVersions)
		loadAgain(t, e, stale)
	}
}

func TestNoValueInAnyFieldStopsALoad(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	odd := []string{`null`, `true`, `-1`, `1e999`, `"\u0000\ud800"`, `"9223372036854775807"`, `"9999-12-31T23:59:59-23:00"`, `[null,[],{"id":"60"},{"id":"60"}]`, `{"id":"5"}`}
	fields := strings.Fields(`id channel_id guild_id parent_id author user role role_id ids type name content timestamp edited_timestamp attachments
		embeds mentions mention_roles message_reference referenced_message roles channels threads members thread_metadata position joined_at`)
	events := []stream.EventType{
		stream.MessageCreate, stream.MessageUpdate, stream.MessageDeleteBulk, stream.ThreadUpdate, stream.ThreadListSync,
		stream.GuildCreate, stream.RoleUpdate, stream.RoleDelete, stream.MemberUpdate, stream.MemberRemove,
	}
	var records []*stream.Record
	for _, field := range fields {
		for _, value := range odd {
			minute := len(records)
			raw := loadMessage(101+minute%3, "text", fmt.Sprintf(`%q:%s`, field, value))
			records = append(records, loadPage(minute, raw))
			for _, event := range events {
				records = append(records, loadEvent(minute, event, raw))
			}
		}
	}
	e.Load(loadRun(t, append(records, loadPage(len(records), loadMessage(150, "a\u00e9", `"content":"the\u0000 last"`)))...)).Exit(3)
	e.Expect("the last|9", `SELECT normalized_content, length(CAST(content AS BLOB)) FROM messages WHERE id = '150'`)
}
