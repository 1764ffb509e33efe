package tests

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/embedtest"
	"guildpipe/lib/pipetest"
)

// upkeepProvider returns the same machine, with an embeddings endpoint of its own.
func upkeepProvider(e *pipetest.Env) (*pipetest.Env, *embedtest.Server) {
	provider := embedtest.New(6)
	e.T.Cleanup(provider.Close)
	return e.With("GUILDPIPE_EMBED_URL", provider.URL).With("GUILDPIPE_EMBED_MODEL", "words"), provider
}

func upkeepEmbedding(t *testing.T) (*pipetest.Env, *embedtest.Server, *discordtest.Channel) {
	t.Helper()
	e, provider := upkeepProvider(pipetest.New(t))
	return e, provider, e.Discord.AddGuild("Lab").Text("general")
}

// upkeepSends runs repair embeddings, and requires that exactly these texts go out.
func upkeepSends(e *pipetest.Env, provider *embedtest.Server, texts ...string) {
	e.T.Helper()
	provider.Take()
	e.Run("repair", "embeddings").OK().Quiet()
	upkeepSame(e.T, "texts sent", provider.Take(), texts)
	upkeepVectorsMatch(e, provider)
}

// upkeepVectorsMatch requires that each vector, present or retired, is that of the text beside it.
func upkeepVectorsMatch(e *pipetest.Env, provider *embedtest.Server) {
	e.T.Helper()
	for _, row := range e.Rows(`SELECT normalized_content, hex(embedding_blob) FROM message_embeddings LEFT JOIN messages ON id = message_id
		UNION ALL SELECT normalized_content, hex(embedding_blob) FROM message_embedding_history`) {
		if want, err := binary.Append(nil, binary.LittleEndian, provider.Vector(row[0])); err != nil || row[1] != fmt.Sprintf("%X", want) {
			e.T.Fatalf("the vector stored for %q is another text's", row[0])
		}
	}
}

// upkeepHeldRun starts repair embeddings, and returns once its first request is waiting for answer to be called.
func upkeepHeldRun(e *pipetest.Env, provider *embedtest.Server) (run *pipetest.Pipeline, answer func()) {
	e.T.Helper()
	arrived, released := make(chan struct{}), make(chan struct{})
	provider.SetHook(func(http.ResponseWriter, embedtest.Request) bool {
		provider.SetHook(nil)
		close(arrived)
		<-released
		return false
	})
	answer = sync.OnceFunc(func() { close(released) })
	e.T.Cleanup(answer)
	run = e.Start(pipetest.Cmd("repair", "embeddings"))
	run.Eventually("a request", func() bool {
		select {
		case <-arrived:
			return true
		default:
			return false
		}
	})
	return run, answer
}

func TestOnlyChangedEligibleTextIsEmbedded(t *testing.T) {
	t.Parallel()
	e, provider, general := upkeepEmbedding(t)
	pinned, edited := general.Post("one"), general.Post("two")
	general.Post("")
	e.Sync().OK()
	e.Expect("0", `SELECT count(*) FROM embedding_jobs`)
	upkeepSends(e, provider, "one", "two")
	e.Expect("openai_compatible|words|message_normalized_v1|6", `SELECT DISTINCT provider, model, input_version, dimensions FROM message_embeddings`)
	upkeepSends(e, provider)

	kept := e.Value(`SELECT * FROM message_embeddings WHERE message_id = ?`, pinned.ID)
	pinned.Edit("one ") // The same normalized text.
	edited.Edit("three")
	general.Post("four")
	e.Sync().OK()
	upkeepSends(e, provider, "four", "three")
	e.Expect(kept, `SELECT * FROM message_embeddings WHERE message_id = ?`, pinned.ID)
	e.Expect("done|3", `SELECT state, count(*) FROM embedding_jobs GROUP BY 1`)

	upkeepSends(e.With("GUILDPIPE_EMBED_MODEL", "other"), provider, "four", "one", "three")
	upkeepSends(e, provider)
}

func TestDirectDeletedAndOutOfScopeTextIsNeverSent(t *testing.T) {
	t.Parallel()
	e, provider := upkeepProvider(upkeepDiscrawl(t, 6)) // Its queue has jobs for channel 10 and for a direct message.
	e.Run("admit", "policy", "exclude", "10").OK()
	upkeepSends(e, provider)
	e.Run("admit", "policy", "remove", "10").OK()
	upkeepSends(e, provider, "cached bagel", "odd pretzel", "plain sourdough", "ryeflour", "see\nr.txt\nbrioche")

	e.Run("repair", "text").OK()
	e.Expect("101|ryeflour\n103|see\nr.txt\nbrioche", `SELECT message_id, normalized_content FROM message_embedding_history ORDER BY 1`)
	upkeepSends(e, provider, "baguette", "rye flour", "see\nr.txt\nbrioche\nno-row.txt")
}

func TestVectorsAreRetiredOnEveryWritePathWithNoProviderSet(t *testing.T) {
	t.Parallel()
	e, provider, general := upkeepEmbedding(t)
	reader, bare := e.Another(), e.With("GUILDPIPE_EMBED_URL", "").With("GUILDPIPE_EMBED_MODEL", "")
	edited, deleted, file := general.Post("first"), general.Post("doomed"), general.Attach("file", discordtest.TextFile("a.txt", "alpha"))
	share := func() {
		bare.Run("snapshot", e.Path("share")).OK()
		reader.Run("merge", e.Path("share")).OK()
	}
	e.Sync().OK()
	share()
	upkeepSends(e, provider, "doomed", "file\na.txt\nalpha", "first")
	upkeepSends(reader, provider, "doomed", "file\na.txt\nalpha", "first")

	edited.Edit("second")
	bare.Sync().OK()
	tail := bare.Tail("--recheck", "0")
	deleted.Delete()
	file.Update(`{"attachments":[]}`)
	e.Await("3", `SELECT count(*) FROM message_embedding_history`)
	tail.Stop()
	share()

	where := fmt.Sprintf("|%s|%s", general.Guild.ID, general.ID)
	for _, archive := range []*pipetest.Env{e, reader} {
		archive.Expect("0", `SELECT count(*) FROM message_embeddings`)
		archive.Expect("first"+where+"\ndoomed"+where+"\nfile\na.txt\nalpha"+where,
			`SELECT normalized_content, guild_id, channel_id FROM message_embedding_history ORDER BY message_id`)
		upkeepSends(archive, provider, "file", "second")
	}
	e.Expect(string(file.ID)+"|alpha"+where, `SELECT message_id, text_content, guild_id, channel_id FROM attachment_text_history`)
}

func TestHistoryTablesAreInsertOnlyAndNothingServesThem(t *testing.T) {
	t.Parallel()
	e, provider, general := upkeepEmbedding(t)
	m := general.Attach("words", discordtest.TextFile("a.txt", "xqretired"))
	general.Post("other words")
	e.Sync().OK()
	e.Run("repair", "embeddings").OK()
	cursor := e.Run("query", "changes", "--head").OK().JSON()[0].Get("cursor").Str
	m.Update(`{"attachments":[]}`)
	e.Sync().OK()

	changes := e.Run("query", "changes", "--after", cursor).OK().Prints(`"table":"attachment_text_history"`, `"table":"message_embedding_history"`,
		`"op":"delete","table":"message_attachments"`)
	reader := e.Another()
	e.Run("snapshot", e.Path("share")).OK()
	reader.Run("merge", e.Path("share")).OK()
	for _, r := range []pipetest.Result{
		changes, e.Run("query", "changes"), reader.Run("query", "changes"), e.Run("query", "search", "xqretired"),
		e.Run("query", "search", "--semantic", "words"), e.Run("query", "messages", "--history"),
	} {
		if strings.Contains(r.OK().Stdout, "xqretired") {
			t.Errorf("history was served:\n%s", r)
		}
	}

	history := slices.Concat(e.Table("attachment_text_history"), e.Table("message_embedding_history"))
	e.Exec(`UPDATE change_log SET recorded_at_ms = 0`)
	general.Delete()
	e.Sync()
	e.Repair()
	e.Run("admit", "policy", "exclude", "text").OK()
	for _, command := range []string{"text", "embeddings", "index"} {
		e.Run("repair", command).OK()
	}
	upkeepSame(t, "history", slices.Concat(e.Table("attachment_text_history"), e.Table("message_embedding_history")), history)
	upkeepVectorsMatch(e, provider)
}

func TestStaleLeaseCannotPublish(t *testing.T) {
	t.Parallel()
	e, provider, general := upkeepEmbedding(t)
	edited, elsewhere := general.Post("old"), general.Guild.Text("elsewhere")
	elsewhere.Post("excluded meanwhile")
	general.Post("steady")
	e.Sync().OK()
	run, answer := upkeepHeldRun(e, provider)
	edited.Edit("new")
	e.Sync().OK() // The run holds no lock while it waits.
	e.Run("admit", "policy", "exclude", string(elsewhere.ID)).OK()
	answer()
	run.Wait().OK()
	e.Expect("new\nsteady", `SELECT content FROM message_embeddings JOIN messages ON id = message_id ORDER BY 1`)
	e.Expect("0", `SELECT count(*) FROM message_embedding_history`)
	upkeepVectorsMatch(e, provider)

	e.Run("admit", "policy", "remove", string(elsewhere.ID)).OK()
	upkeepSends(e, provider, "excluded meanwhile")
}

func TestLeasesKeepRunsApartUntilTheyExpire(t *testing.T) {
	t.Parallel()
	e, provider, general := upkeepEmbedding(t)
	general.Post("one")
	e.Sync().OK()
	interrupted, _ := upkeepHeldRun(e, provider)
	interrupted.Stop().Exit(130)
	e.Expect("pending|", `SELECT state, lease_token FROM embedding_jobs`)

	slow, answer := upkeepHeldRun(e, provider)
	upkeepSends(e, provider)
	e.Exec(`UPDATE embedding_jobs SET lease_until = '2001'`)
	upkeepSends(e, provider, "one")
	stored := e.Table("message_embeddings")
	answer()
	slow.Wait().OK()
	upkeepSame(t, "vectors", e.Table("message_embeddings"), stored)
}

func TestRefusedTextIsDurableWorkAndHoldsNothingUp(t *testing.T) {
	t.Parallel()
	e, provider, general := upkeepEmbedding(t)
	general.PostMany(5)
	poison := general.Post("poison")
	e.Sync().OK()
	provider.SetHook(func(w http.ResponseWriter, r embedtest.Request) bool {
		refuse := slices.Contains(r.Input, "poison")
		if refuse {
			embedtest.Fail(w, http.StatusBadRequest, "not for "+r.Authorization)
		}
		return refuse
	})
	e.With("GUILDPIPE_EMBED_KEY", "xqkey").Run("repair", "embeddings").Exit(3).Says(string(poison.ID), "not for")
	e.Expect("5", `SELECT count(*) FROM message_embeddings`)
	e.Expect("failed|1|0", `SELECT state, attempts, instr(last_error || error_message, 'xqkey') FROM embedding_jobs JOIN failure_ledger USING (message_id)`)
	e.Run("query", "status").Prints(`"kind":"embed_message"`)
	upkeepSends(e, provider)

	provider.SetHook(nil)
	e.Run("repair", "embeddings", "--now").OK()
	upkeepSame(t, "texts sent", provider.Take(), []string{"poison"})
	e.Expect("0", `SELECT count(*) FROM failure_ledger WHERE resolved_at IS NULL`)
}

func TestEndpointTroubleLosesNoWork(t *testing.T) {
	t.Parallel()
	e, provider, general := upkeepEmbedding(t)
	general.PostMany(7)
	e.Sync().OK()
	e.With("GUILDPIPE_EMBED_URL", "").Run("repair", "embeddings").Exit(2).Says("--url")
	e.Run("repair", "embeddings", "--batch", "0").Exit(2).Says("--batch")
	e.Run("repair", "embeddings", "--batch", "2", "--limit", "3", "--verbose").OK().Says("embedded 3 messages", "4 left")

	provider.SetHook(func(w http.ResponseWriter, _ embedtest.Request) bool {
		embedtest.Fail(w, http.StatusUnauthorized, "no key")
		return true
	})
	e.Run("repair", "embeddings").Exit(1).Says("HTTP 401", "GUILDPIPE_EMBED_KEY")
	other := embedtest.New(9)
	defer other.Close()
	e.Run("repair", "embeddings", "--url", other.URL).Exit(1).Says("9 dimensions")
	e.Run("query", "search", "--semantic", "--url", other.URL, "x").Exit(1).Says("9 dimensions")

	provider.SetHook(nil)
	e.Run("repair", "embeddings", "--verbose").OK().Says("embedded 4 messages")
	e.Expect("0", `SELECT count(*) FROM failure_ledger`)
	upkeepVectorsMatch(e, provider)
}
