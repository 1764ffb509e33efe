package tests

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func TestMessagesStreamsRowsInOrderThatProjectAndLoadAccept(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.Generate(discordtest.World{Seed: 3, Messages: 1500, Threads: 10})
	e.Sync().OK()
	// Ids of other lengths sort differently as text.
	e.Feed(`{"id":"99","channel_id":"7","guild_id":"5","content":"old"}`+"\n"+`{"id":"100","channel_id":"7","guild_id":"5","content":"new"}`,
		pipetest.Cmd("project"), pipetest.Cmd("load")).OK()

	want := e.Strings(`SELECT id FROM messages ORDER BY CAST(id AS INTEGER)`)
	if got := queryColumn(e, "id", "messages"); !slices.Equal(got, want) {
		t.Errorf("got %d messages, want %d in order", len(got), len(want))
	}
	slices.Reverse(want)
	if got := queryColumn(e, "id", "messages", "--reverse", "--limit", "700"); !slices.Equal(got, want[:700]) {
		t.Errorf("got %d messages, want the newest 700", len(got))
	}

	reader := e.Another()
	reader.Pipe(pipetest.Cmd("query", "messages", "--db", e.DB), pipetest.Cmd("project"), pipetest.Cmd("load")).OK()
	const rows = `SELECT id, guild_id, channel_id, author_id, created_at, content, raw_json, text_parts_json FROM messages ORDER BY id`
	if !slices.Equal(reader.Strings(rows), e.Strings(rows)) {
		t.Error("the copy differs")
	}
	reader.Verify()
	e.Pipe(pipetest.Cmd("query", "messages"), pipetest.Cmd("head", "-1")).Quiet()
}

func TestHistoryListsEachVersionOnce(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	c := e.Discord.AddGuild("Lab").Text("general")
	m, plain := c.Post("draft"), c.Post("never edited")
	e.Sync().OK()
	for _, change := range []func(){func() { m.Edit("second") }, func() { m.Update(`{"pinned":true}`) }, func() { m.Edit("final\nversion") }} {
		change()
		e.Sync().OK()
	}

	want := []string{"draft", "second", "final\nversion", "never edited"}
	if got := queryColumn(e, "content", "messages", "--history"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	link := queryColumn(e, "link", "search", "final")[0]
	e.Run("query", "messages", "--history", link, "--format", "table").OK().Prints("(1 of 3)\n  draft\n", "(3 of 3, edited ", "  final\n  version\n")
	queryExpect(e, []string{"messages", string(plain.ID), link, string(m.ID)}, m, plain)
	e.Run("query", "messages", "12345").Exit(1).Says("no such message")
	e.Run("query", "messages", "draft").Exit(2).Says("query search")
}

func TestSQLOnlyReads(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.AddGuild("Lab").Text("general").Post("it's here")
	e.Sync().OK()
	before, made := e.ReadFile(e.DB), e.Path("made.db")

	for _, statement := range []string{
		"DELETE FROM messages", "WITH x AS (SELECT 1) UPDATE messages SET content = '' RETURNING id", "DROP TABLE messages",
		"INSERT INTO guildpipe_search (guildpipe_search) VALUES ('delete-all')", "CREATE TEMP TABLE t (x)",
		"ATTACH '" + made + "' AS other", "VACUUM INTO '" + made + "'", "VACUUM", "ANALYZE", "REINDEX", "BEGIN IMMEDIATE",
		"PRAGMA user_version = 1", "PRAGMA journal_mode(delete)", "pragma WRITABLE_SCHEMA = on", "PRAGMA wal_checkpoint(truncate)",
		"PRAGMA optimize", "SELECT * FROM pragma_optimize",
	} {
		e.Run("query", "sql", statement).Exit(1).Says("only statements that read")
	}
	e.Run("query", "sql", "SELECT 1; DELETE FROM messages").Exit(1).Says("2 statements")
	e.Run("query", "sql", " ; -- nothing").Exit(1).Says("no SQL statement")
	e.Run("query", "sql", "SELECT nope FROM messages").Exit(1).Says("no such column: nope")
	if _, err := os.Stat(made); err == nil || e.ReadFile(e.DB) != before {
		t.Error("a file was written")
	}

	for statement, want := range map[string]string{
		"SELECT 1 n, 1.5 f, NULL z, x'00ff' b, ';' [a;b]; -- done; really": `{"n":1,"f":1.5,"z":null,"b":"00ff","a;b":";"}`,
		"PRAGMA user_version": `{"user_version":7}`,
		"SELECT count(*) n FROM pragma_table_info('messages')":                `{"n":17}`,
		"SELECT count(*) n FROM guildpipe_search('here')":                     `{"n":1}`,
		"SELECT value FROM messages, json_each(raw_json) WHERE key='content'": `{"value":"it's here"}`,
		"SELECT count(*) > 0 n FROM dbstat":                                   `{"n":1}`,
	} {
		e.Run("query", "sql", statement).OK().Prints(want + "\n")
	}
	e.Run("query", "sql", "SELECT count(*) n FROM messages WHERE content = ?", "it's here").OK().Prints(`{"n":1}`)
	e.Feed("\ufeff-- saved on Windows\r\nSELECT 'é' a;\r\n", pipetest.Cmd("query", "sql", "--format", "csv")).OK().Prints("a\né\n")
}

func TestAnEndlessStatementCanBeInterrupted(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("load").OK()
	// The early rows fill the output's buffer; after them there is work but no row.
	p := e.Start(pipetest.Cmd("query", "sql", `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 9000`))
	p.Eventually("output", func() bool { return p.Stdout() != "" })
	p.Signal(syscall.SIGINT)
	p.Wait().Exit(130)
}

func TestQueryNeverWaitsForAWriterAndNeverWrites(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.AddGuild("Lab").Text("general").Post("hello")
	e.Sync().OK()
	before := e.ReadFile(e.DB)
	defer e.HoldWriteLock()()
	for _, line := range []string{"search hello", "messages", "sql values(1)", "status", "channels", "verify"} {
		if e.Run("query", queryArgs(line)...).OK().Quiet().Stdout == "" {
			t.Errorf("%s wrote nothing", line)
		}
	}
	if e.ReadFile(e.DB) != before {
		t.Error("the archive changed")
	}
}

func TestQuerySaysWhatToDoWithoutAReadableArchive(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("query", "status").Exit(1).Says("no archive")
	if _, err := os.Stat(e.DB); err == nil {
		t.Error("query made an archive")
	}
	e.Run("query", "status", "--db", e.WriteFile("notes.txt", strings.Repeat("not a database\n", 99))).Exit(1).Says("not a SQLite file")

	schema, err := os.ReadFile(pipetest.Root(t) + "/lib/archive/migrations/001_schema7.sql")
	if err != nil {
		t.Fatal(err)
	}
	e.Exec(string(schema) + "PRAGMA user_version = 7")
	e.Run("query", "search", "x").Exit(1).Says("older format", "load </dev/null")
	e.Run("load").OK()
	e.Run("query", "search", "x").OK()
}

func TestAnOldArchivesIDsNeedNotBeNumbers(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("load").OK()
	e.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60)
		INSERT INTO channels (id, guild_id, parent_id, kind, name, raw_json, updated_at) SELECT i, 1, iif(i < 60, nullif(1, i), NULL), 'text', 'c' || i, '{}', '' FROM n;
		INSERT INTO messages (id, guild_id, channel_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
		SELECT 'm' || id, 1, iif(id = '60', 60, 2), 0, '', 'word', 'word', '{}', '' FROM channels`)
	e.Run("repair", "index").OK()
	e.Verify()
	for line, want := range map[string]int{"messages": 60, "search word -n 0": 60, "search word -n 0 --rank --channel c1": 59} {
		if got := queryColumn(e, "id", queryArgs(line)...); len(got) != want {
			t.Errorf("%s found %d, want %d", line, len(got), want)
		}
	}
}
