package tests

import (
	"os"
	"slices"
	"strings"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func queryVerifiedArchive(t *testing.T) *pipetest.Env {
	e := pipetest.New(t)
	c := e.Discord.AddGuild("Lab").Category("Work").Text("general")
	c.Post("alpha").Reply("beta")
	c.Attach("gamma", discordtest.TextFile("notes.txt", "delta"))
	e.Sync().OK()
	e.Verify()
	return e
}

func TestEachVerifyCheckCanFailAndItsRemedyWorks(t *testing.T) {
	t.Parallel()
	const alpha = `(SELECT CAST(id AS INTEGER) FROM messages WHERE content = 'alpha')`
	mend := func(e *pipetest.Env) { e.Run("repair", "index").OK() }
	refetch := func(e *pipetest.Env) { mend(e); e.Sync("--recheck", "all").OK() }
	resync := func(e *pipetest.Env) { mend(e); e.Sync().OK() }
	reproject := func(e *pipetest.Env) {
		e.Pipe(pipetest.Cmd("query", "messages", "--deleted"), pipetest.Cmd("project"), pipetest.Cmd("load")).OK()
	}
	for name, c := range map[string]struct {
		damage, check, remedy string
		cure                  func(*pipetest.Env)
	}{
		"entry lost": {`DELETE FROM guildpipe_search WHERE rowid = ` + alpha, "index", "repair index", mend},
		"row lost":   {`DELETE FROM messages WHERE content = 'alpha'`, "index", "--recheck all", refetch},
		"as many other terms": {`REPLACE INTO guildpipe_search (rowid, terms) VALUES (` + alpha + `, 'a b c d')`,
			"index", "repair index", mend},
		"parts":      {`UPDATE messages SET text_parts_json = replace(text_parts_json, 'reply_context', 'authored')`, "text", "| project | load", reproject},
		"normalized": {`UPDATE messages SET normalized_content = 'other' WHERE content = 'alpha'`, "text", "| project | load", reproject},
		"content": {`UPDATE messages SET content = 'forged' WHERE content = 'alpha'`, "rows", "delete those rows", func(e *pipetest.Env) {
			e.Exec(`DELETE FROM messages WHERE content = 'forged'`)
			refetch(e)
		}},
		"ancestry": {`UPDATE channels SET collection_scope = 'excluded' WHERE name = 'general'`, "scope", "repair index", mend},
		"overlap":  {`INSERT INTO guildpipe_coverage SELECT channel_id, 5, 9, read_at FROM guildpipe_coverage`, "coverage", "scripts/sync", resync},
		"cursor":   {`UPDATE guildpipe_coverage SET low = high`, "coverage", "scripts/sync", resync},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := queryVerifiedArchive(t)
			e.Exec(c.damage)
			result := e.Run("query", "verify", c.check).Exit(3).Says(c.check).JSON()[0]
			if result.Get("ok").Bool() || result.Get("examples.0").Str == "" || !strings.Contains(result.Get("remedy").Str, c.remedy) {
				t.Errorf("got %s", result.Raw)
			}
			c.cure(e)
			e.AssertTruth()
			if got := queryColumn(e, "content", "search", "alpha"); !slices.Equal(got, []string{"beta", "alpha"}) {
				t.Errorf("search found %q", got)
			}
		})
	}
}

func TestVerifyFindsADamagedFile(t *testing.T) {
	t.Parallel()
	e := queryVerifiedArchive(t)
	backup := e.Path("backup.db")
	e.Exec(`VACUUM INTO ?`, backup)
	page, size := e.Int(`SELECT rootpage FROM sqlite_schema WHERE name = 'messages'`), e.Int(`PRAGMA page_size`)
	file := []byte(e.ReadFile(e.DB))
	clear(file[(page-1)*size : page*size])
	if err := os.WriteFile(e.DB, file, 0o600); err != nil {
		t.Fatal(err)
	}
	e.Run("query", "verify", "--format", "table").Exit(3).Says("sqlite").Prints("restore a backup", "scope        ok")
	e.Run("query", "search", "alpha").Exit(1).Says("damaged")
	e.Run("query", "verify", "--db", backup).OK()
	e.Run("query", "verify", "everything").Exit(2).Says("coverage")
}
