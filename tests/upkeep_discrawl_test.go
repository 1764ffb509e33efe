package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func upkeepFixture(e *pipetest.Env, name string) string {
	e.T.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "discrawl", name))
	if err != nil {
		e.T.Fatal(err)
	}
	return string(text)
}

// upkeepSchema makes the archive an empty file of discrawl's.
func upkeepSchema(e *pipetest.Env, schema int) {
	e.T.Helper()
	sections := strings.SplitAfter(upkeepFixture(e, "schemas.sql"), "\n\n")
	e.Exec(fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", strings.Join(sections[:schema+2], ""), schema))
}

// upkeepDiscrawl returns a machine whose archive is discrawl's, with a few rows of every sort.
func upkeepDiscrawl(t *testing.T, schema int) *pipetest.Env {
	t.Helper()
	e := pipetest.New(t)
	upkeepSchema(e, schema)
	e.Exec("BEGIN; " + upkeepFixture(e, "rows.sql") + " COMMIT")
	return e
}

// upkeepCopyRows fills a file of discrawl's from another archive, in the columns that it has.
func upkeepCopyRows(e, from *pipetest.Env, tables ...string) {
	e.T.Helper()
	for _, table := range tables {
		columns := e.Value(`SELECT group_concat(name) FROM pragma_table_info(?)`, table)
		e.Exec(fmt.Sprintf(`ATTACH '%s' AS other; INSERT INTO %s SELECT %s FROM other.%[2]s`, from.DB, table, columns))
	}
}

func upkeepHits(e *pipetest.Env, words ...string) string {
	e.T.Helper()
	return strings.Join(queryColumn(e, "id", append([]string{"search"}, words...)...), " ")
}

func upkeepSame[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func TestEveryDiscrawlSchemaIsTakenOverWithItsRowsIntact(t *testing.T) {
	t.Parallel()
	const shape = `SELECT t.name, c.name, upper(c.type), c."notnull", c.dflt_value, c.pk FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name != 'entity_metrics' ORDER BY 1, 2`
	fresh := pipetest.New(t)
	fresh.Run("load").OK()
	for schema := range 8 {
		t.Run(fmt.Sprint(schema), func(t *testing.T) {
			t.Parallel()
			e := upkeepDiscrawl(t, schema)
			before := map[string][]string{}
			for _, table := range e.Strings(`SELECT name FROM sqlite_schema WHERE type = 'table'
				AND name NOT GLOB '*_fts*' AND name NOT IN ('sync_state', 'change_log', 'sqlite_sequence')`) {
				query := `SELECT ` + e.Value(`SELECT group_concat(name) FROM pragma_table_info(?1)
					WHERE ?1 != 'channels' OR name NOT IN ('updated_at', 'collection_scope', 'scope_policy', 'scope_updated_at')`, table) + ` FROM ` + table
				before[query] = e.Strings(query)
			}
			e.Run("query", "status").Exit(1).Says("older format")
			e.Run("load").OK().Quiet()

			for query, rows := range before {
				upkeepSame(t, query, e.Strings(query), rows)
			}
			upkeepSame(t, "columns", e.Strings(shape), fresh.Strings(shape))
			e.Expect("7", `PRAGMA user_version`)
			e.Expect("my_own_index", `SELECT name FROM sqlite_schema WHERE name GLOB '*_fts*' OR name GLOB 'idx_*' OR name GLOB 'my_*'`)
			e.Expect("0", `SELECT count(*) FROM sync_state`)
			e.Expect("0|[]", `SELECT DISTINCT text_version, text_parts_json FROM messages`)
			e.Expect("brioche|unknown|NULL|NULL", `SELECT text_content, text_status, text_attempted_at, text_succeeded_at FROM message_attachments`)
			e.Expect("10 allowed\n11 allowed\n12 unknown\n13 allowed", `SELECT id || ' ' || collection_scope FROM channels ORDER BY id`)
			e.Expect("107|1\n108|1", `SELECT * FROM guildpipe_message_origins`)
			for word, want := range map[string]string{"sourdough": "100", "brioche": "103", "bagel": "107", "pretzel": "m7", "burnttoast": ""} {
				if got := upkeepHits(e, word); got != want {
					t.Errorf("%s finds %q, want %q", word, got, want)
				}
			}
			e.Verify()
		})
	}
}

func TestTakeoverIsAllOrNothing(t *testing.T) {
	t.Parallel()
	e := upkeepDiscrawl(t, 2)
	e.Exec(`CREATE TRIGGER late BEFORE UPDATE ON channels BEGIN SELECT raise(ABORT, 'the last step fails'); END`)
	schema, state := e.Table("sqlite_schema"), e.Table("sync_state")
	e.Run("load").Exit(1).Says("left as it was", "the last step fails")
	upkeepSame(t, "schema", e.Table("sqlite_schema"), schema)
	upkeepSame(t, "sync_state", e.Table("sync_state"), state)
	e.Expect("2", `PRAGMA user_version`)

	e.Exec(`DROP TRIGGER late`)
	first, second := e.Start(pipetest.Cmd("load")), e.Start(pipetest.Cmd("repair", "text"))
	first.Wait().OK()
	second.Wait().OK()
	e.Verify()
}

func TestNewerAndForeignFilesAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		discrawl  bool
		sql, says string
	}{
		"newer":             {true, `PRAGMA user_version = 8`, "newer program"},
		"other tables":      {false, `CREATE TABLE notes (text)`, "not a guildpipe or discrawl archive"},
		"only a view":       {false, `CREATE VIEW one AS SELECT 1`, "not a guildpipe or discrawl archive"},
		"other version":     {false, `CREATE TABLE notes (text); PRAGMA user_version = 41`, "not a guildpipe or discrawl archive"},
		"the same names":    {false, `CREATE TABLE guilds (id); CREATE TABLE channels (id); CREATE TABLE messages (id); CREATE TABLE sync_state (id)`, "no column"},
		"a column was lost": {true, `ALTER TABLE messages DROP COLUMN pinned`, "no column pinned"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := pipetest.New(t)
			if c.discrawl {
				upkeepSchema(e, 7)
			}
			e.Exec(c.sql)
			before, _ := os.ReadFile(e.DB)
			e.Run("load").Exit(1).Says(c.says)
			e.Run("repair", "text").Exit(1).Says(c.says)
			after, err := os.ReadFile(e.DB)
			if beside, _ := filepath.Glob(e.DB + "-*"); err != nil || !slices.Equal(before, after) || len(beside) > 0 {
				t.Errorf("the file was touched: %v %v", err, beside)
			}
		})
	}
}

func TestTakeoverActsOnRecordedDeletionsAndNoOthers(t *testing.T) {
	t.Parallel()
	e := upkeepDiscrawl(t, 4)
	e.Exec(`CREATE TABLE message_tombstones (message_id text primary key, deleted_at text not null); PRAGMA user_version = 5;
		INSERT INTO message_tombstones VALUES ('100', '2025-03-03T00:00:00Z'), ('111', '2025-04-04T00:00:00Z')`)
	e.Run("load").OK()
	e.Expect("0", `SELECT count(*) FROM messages WHERE id IN ('110', '111')`)
	e.Expect("0|2", `SELECT count(deleted_at), (SELECT count(*) FROM message_tombstones) FROM guilds`)

	const arrives = `{"id":"%d","channel_id":"10","content":"late","timestamp":"2024-01-01T00:00:00Z","author":{"id":"5"}}` + "\n"
	e.Feed(fmt.Sprintf(arrives, 110)+fmt.Sprintf(arrives, 111)+fmt.Sprintf(arrives, 112), pipetest.Cmd("load")).OK()
	e.Expect("100 2025-03-03\n104 2025-01-01\n110 2025-01-02\n111 2025-04-04",
		`SELECT id || ' ' || date(deleted_at) FROM messages WHERE deleted_at IS NOT NULL ORDER BY id`)
	upkeepSame(t, "hits", []string{upkeepHits(e, "sourdough"), upkeepHits(e, "late")}, []string{"", "112"})
	e.Verify()
}

func TestTakeoverKeepsExclusionsAndReadsStageAsType13(t *testing.T) {
	t.Parallel()
	e := upkeepDiscrawl(t, 7)
	e.Exec(`UPDATE channels SET parent_id = '10' WHERE id = '12';
		UPDATE channels SET collection_scope = iif(id IN ('10', '12'), 'excluded', 'allowed'), scope_policy = 'theirs';
		UPDATE messages SET guild_id = '' WHERE id IN ('100', '106')`)
	e.Run("admit", "policy", "exclude", "type_13").OK()
	e.Expect("exclude-id|10\nexclude-kind|type_13", `SELECT * FROM guildpipe_policy`)
	e.Expect("10,11,12", `SELECT group_concat(id) FROM channels WHERE collection_scope = 'excluded'`)
	e.Expect("100|1\n106|", `SELECT id, guild_id FROM messages WHERE id IN ('100', '106')`) // The channel of 106 is unknown.
}

// upkeepCollected returns a file of discrawl's that holds what a crawl of two channels gave.
func upkeepCollected(t *testing.T) (e *pipetest.Env, whole, partial *discordtest.Channel) {
	t.Helper()
	source := pipetest.New(t)
	g := source.Discord.AddGuild("Lab")
	whole, partial = g.Text("whole"), g.Text("partial")
	whole.PostMany(230)
	lost := partial.PostMany(5)[2]
	source.Sync().OK()
	e = source.Another()
	upkeepSchema(e, 4)
	upkeepCopyRows(e, source, "guilds", "channels", "members", "messages", "sync_state")
	e.Exec(`DELETE FROM messages WHERE id = ?1; DELETE FROM sync_state WHERE scope = 'channel:' || ?2 || ':history_complete'`, lost.ID, partial.ID)
	return e, whole, partial
}

func TestTakeoverCoversOnlyChannelsMarkedComplete(t *testing.T) {
	t.Parallel()
	e, whole, partial := upkeepCollected(t)
	e.Run("load").OK()
	e.Expect(string(whole.ID)+"|3", `SELECT channel_id, count(*) FROM guildpipe_coverage GROUP BY 1`)
	e.Discord.ResetStats()
	e.Sync("--recheck", "0").OK()
	if asked := e.Discord.Stats().MessageRequests; asked[whole.ID] != 0 || asked[partial.ID] == 0 {
		t.Errorf("requests by channel: %v", asked)
	}
	e.AssertTruth()
}

func TestRowsFromAShareAreNotCountedAsCollected(t *testing.T) {
	t.Parallel()
	e, _, _ := upkeepCollected(t)
	e.Exec(`INSERT INTO sync_state VALUES ('share:last_import_at', '2025-01-01T00:00:00Z', '2025-01-01T00:00:00Z')`)
	e.Run("load").OK()
	e.Expect("0", `SELECT count(*) FROM guildpipe_coverage`)
	published := func() int {
		reader := e.Another()
		e.Run("snapshot", "--public-only", e.Path("public"), "--guild", e.Value(`SELECT id FROM guilds`)).OK()
		reader.Run("merge", e.Path("public")).OK()
		return reader.Int(`SELECT count(*) FROM messages`)
	}
	before := published()
	e.Sync().OK()
	e.AssertTruth()
	upkeepSame(t, "published before and after a crawl", []int{before, published()}, []int{0, 235})
}

func TestWhatDiscrawlWritesAfterATakeoverIsTakenInToo(t *testing.T) {
	t.Parallel()
	e := upkeepDiscrawl(t, 7)
	e.Run("load").OK()
	e.Exec(`CREATE VIRTUAL TABLE message_fts USING fts5 (content);
		UPDATE messages SET content = 'ciabatta', normalized_content = 'ciabatta', raw_json = json_set(raw_json, '$.content', 'ciabatta') WHERE id = '100'`)
	e.Run("load").OK()
	upkeepSame(t, "hits", []string{upkeepHits(e, "sourdough"), upkeepHits(e, "ciabatta")}, []string{"", "100"})
	e.Verify()
}

func TestRowsFromAShareOutlastALaterSource(t *testing.T) {
	t.Parallel()
	e, _, _ := upkeepCollected(t)
	e.Exec(`INSERT INTO sync_state VALUES ('share:last_merge_at', '2025-01-01T00:00:00Z', '2025-01-01T00:00:00Z')`)
	const rows = `SELECT id, raw_json FROM messages ORDER BY id`
	before, publisher := e.Strings(rows), e.Another()
	publisher.Sync().OK()
	for _, flags := range [][]string{{"--public-only", e.Path("public")}, {e.Path("full")}} {
		publisher.Run("snapshot", flags...).OK()
		e.Run("merge", flags[len(flags)-1]).OK()
		e.Expect("235", `SELECT count(*) FROM messages`)
		e.Run("merge", "--forget", flags[len(flags)-1]).OK()
		upkeepSame(t, "messages", e.Strings(rows), before)
		e.Expect("234|3", `SELECT count(*), min(origin) FROM guildpipe_message_origins`)
	}
	e.Verify()
}
