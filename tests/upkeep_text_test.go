package tests

import (
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

const (
	upkeepCounts = `SELECT cursor ->> 'scanned', cursor ->> 'changed', cursor ->> 'reused', cursor ->> 'skipped_scope',
		cursor ->> 'skipped_non_provider_receipt', cursor ->> 'rejected', cursor ->> 'complete' FROM sync_state WHERE scope GLOB 'repair:text-v2:*'`
	upkeepUnprojected = `SELECT count(*) FROM messages WHERE text_version = 0`
	upkeepText        = `SELECT id, normalized_content, text_parts_json, text_version FROM messages ORDER BY id`
)

func upkeepSyncUnprojected(e *pipetest.Env) {
	e.T.Helper()
	e.Pipe(pipetest.Cmd("crawl"), pipetest.Cmd("admit"), pipetest.Cmd("load")).OK()
}

func TestRepairTextGivesWhatProjectGivesAndFetchesNothing(t *testing.T) {
	t.Parallel()
	projected := pipetest.New(t)
	projected.Discord.Generate(discordtest.World{Seed: 3, Messages: 1500, Threads: 5})
	projected.Sync().OK()
	e := projected.Another()
	upkeepSyncUnprojected(e)
	e.Expect("0", `SELECT count(*) FROM messages WHERE text_version = 2`)

	untouched := []string{
		`SELECT * FROM sync_state WHERE scope NOT GLOB 'repair:text*' ORDER BY 1`, `SELECT * FROM guildpipe_coverage`, `SELECT * FROM message_attachments`,
		`SELECT id, content, raw_json, created_at, edited_at FROM messages ORDER BY id`, `SELECT * FROM message_events`,
		`SELECT v FROM guildpipe_search_config WHERE k = 'automerge'`,
	}
	var before []string
	for _, query := range untouched {
		before = append(before, e.Value(query))
	}
	e.Discord.ResetStats()
	e.With("DISCORD_BOT_TOKEN", "").Run("repair", "text").OK().Quiet()

	upkeepSame(t, "text", e.Strings(upkeepText), projected.Strings(upkeepText))
	for i, query := range untouched {
		e.Expect(before[i], query)
	}
	if stats := e.Discord.Stats(); stats.Requests+stats.CDNRequests > 0 {
		t.Errorf("requests: %v", stats.Log)
	}
	e.AssertTruth()
}

func TestRepairTextKeepsWhenAMessageWasSeen(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	load := func(minute int, extra string) {
		e.Feed(loadRun(t, loadChannel(1, "5", 0, ""), loadPage(minute, loadMessage(101, "one", extra))), pipetest.Cmd("load")).OK()
	}
	load(2, "")
	e.Run("repair", "text").OK()
	e.Expect("2|1", `SELECT text_version, updated_at > '2026-01-02' FROM messages`)
	load(1, `"pinned":true`)
	e.Expect("0", `SELECT pinned FROM messages`)
	load(3, `"pinned":true`)
	e.Expect("1", `SELECT pinned FROM messages`)
}

func TestRepairTextCountsWhatItSkipsAndKeepsItUnchanged(t *testing.T) {
	t.Parallel()
	e := upkeepDiscrawl(t, 7)
	const skipped = `SELECT * FROM messages WHERE id IN ('105', '106', '107', '108')`
	before := e.Value(skipped)
	e.Run("repair", "text", "--verbose").OK().Says("10 messages: 4 changed, 2 reused, 2 out of scope, 2 without")
	e.Expect("10|4|2|2|2|0|1", upkeepCounts)
	e.Expect(before, skipped)
	e.Expect("6", `SELECT count(*) FROM messages WHERE text_version = 2 AND updated_at > '2026'`)

	// Stored extraction is used; an attachment with no row gets neither text nor a row.
	e.Expect("see\nr.txt\nbrioche\nno-row.txt", `SELECT normalized_content FROM messages WHERE id = '103'`)
	e.Expect("900|unknown", `SELECT attachment_id, text_status FROM message_attachments`)
	upkeepSame(t, "hits", []string{upkeepHits(e, "baguette"), upkeepHits(e, "flour"), upkeepHits(e, "ryeflour"), upkeepHits(e, "toast")},
		[]string{"102", "101", "", ""})
	e.Verify()
}

func TestReceiptFailuresResolveAndTrueMismatchesStay(t *testing.T) {
	t.Parallel()
	e := upkeepDiscrawl(t, 7)
	e.Exec(`UPDATE messages SET raw_json = json_set(raw_json, '$.content', 'other words') WHERE id = '100';
		UPDATE messages SET raw_json = json_set(raw_json, '$.channel_id', '11') WHERE id = '101';
		UPDATE messages SET raw_json = json_set(raw_json, '$.guild_id', '2') WHERE id = '102';
		UPDATE messages SET raw_json = '{"id":' WHERE id = '103';
		UPDATE messages SET raw_json = json_set(raw_json, '$.unknown_key', 1) WHERE id = '108';
		INSERT INTO failure_ledger (operation, source, guild_id, channel_id, message_id, error_class, error_message, first_seen_at, last_seen_at)
		SELECT 'derive_text', 'local', guild_id, channel_id, id, 'x', 'earlier', updated_at, updated_at FROM messages WHERE id IN ('107', '108')`)
	const rejected = `SELECT * FROM messages WHERE id IN ('100', '101', '102', '103', '108')`
	const ledger = `SELECT message_id || ' ' || iif(resolved_at IS NULL, 'pending', resolution_reason) FROM failure_ledger ORDER BY 1`
	before := e.Value(rejected)
	e.Run("repair", "text").Exit(3).Says("message 100: the content in raw_json differs", "message 103: raw_json is not")
	e.Expect(before, rejected)
	e.Expect("100 pending\n101 pending\n102 pending\n103 pending\n107 non_provider_receipt_retained\n108 pending", ledger)
	e.Run("query", "status").Exit(3).Prints(`"pending_failures":5`)

	// The totals describe the pass, whatever is mended afterwards.
	e.Exec(`UPDATE messages SET raw_json = json_set(raw_json, '$.content', content) WHERE id = '100'`)
	e.Run("repair", "text").OK().Quiet()
	e.Expect("text_repair_completed", `SELECT resolution_reason FROM failure_ledger WHERE message_id = '100'`)
	e.Expect("10|1|1|2|1|5|1", upkeepCounts)
	e.Run("query", "status").Exit(3).Prints(`"pending_failures":4`, `"rejected":5`)
}

func TestRepairTextReachesWhatArrivesOrComesIntoScopeLater(t *testing.T) {
	t.Parallel()
	e := upkeepDiscrawl(t, 7)
	e.Run("admit", "policy", "exclude", "10").OK()
	e.Run("repair", "text").OK()
	e.Expect("10", upkeepUnprojected)
	e.Run("admit", "policy", "remove", "10").OK()
	e.Run("repair", "text").OK()
	e.Expect("10|0|0|9|1|0|1\n10|4|2|2|2|0|1", upkeepCounts+` ORDER BY updated_at`) // Each policy has its own.

	e.Feed(`{"id":"50","channel_id":"10","content":"a\nb","timestamp":"2024-01-01T00:00:00Z","author":{"id":"5"}}`, pipetest.Cmd("load")).OK()
	e.Exec(`UPDATE channels SET parent_id = '10' WHERE id = '12'`)
	e.Run("repair", "index").OK() // Decides the thread again, under the same policy.
	e.Run("repair", "text", "--verbose").OK().Says("scanned 2 messages")
	e.Expect("106,107,108", `SELECT group_concat(id) FROM messages WHERE text_version = 0`)
	e.Run("repair", "text", "--verbose").OK().Says("scanned 0 messages")
}

func TestRepairTextResumesAfterAKill(t *testing.T) {
	t.Parallel()
	e := upkeepDiscrawl(t, 7)
	e.Exec(`DELETE FROM messages; WITH RECURSIVE n(i) AS (SELECT 10000 UNION ALL SELECT i + 1 FROM n WHERE i < 50499)
		INSERT INTO messages (id, guild_id, channel_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
		SELECT i, 1, 10, 0, '2024-01-01T00:00:00Z', 'bun', '', json_object('id', '' || i, 'channel_id', '10', 'content', 'bun'), '2025-01-01T00:00:00Z' FROM n`)
	e.Run("load").OK()
	// The trigger never ends, so the kill comes in the middle of the last commit.
	e.Exec(`CREATE TRIGGER stall AFTER UPDATE ON messages WHEN NEW.id = '50400'
		BEGIN SELECT max(i) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n); END`)
	run := e.Start(pipetest.Cmd("repair", "text"))
	e.Await("1", `SELECT count(*) > 0 FROM messages WHERE text_version = 2`)
	run.Kill()
	done, left := e.Value(`SELECT count(*) FROM messages WHERE text_version = 2`), e.Value(`SELECT format('%,d', (`+upkeepUnprojected+`))`)
	e.Expect(done+"|"+done+"|0|0|0|0|0", upkeepCounts)

	e.Exec(`DROP TRIGGER stall`)
	e.Run("repair", "text", "--verbose").OK().Says("scanned " + left + " messages")
	e.Expect("40500|40500|0|0|0|0|1", upkeepCounts)
	e.Verify()
}

func TestTailRepairsTextWhileIdle(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.AddGuild("Lab").Text("general").PostMany(600)
	upkeepSyncUnprojected(e)
	tail := e.Tail("--recheck", "0")
	e.Await("600|0|600|0|0|0|1", upkeepCounts)
	tail.Stop()
	e.Expect("0", upkeepUnprojected)
}

func TestLocalRepairsNeedAnArchive(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("repair", "text").Exit(1).Says("there is no archive")
	e.Run("repair", "text", "extra").Exit(2)
	e.Run("query", "changes").Exit(1).Says("there is no archive")
}
