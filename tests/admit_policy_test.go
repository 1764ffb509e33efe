package tests

import (
	"strings"
	"testing"

	"guildpipe/lib/failure"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/stream"
)

const admitScopes = `SELECT group_concat(collection_scope, ' ' ORDER BY id) FROM channels`

func TestAdmitKeepsMetadataAndLeavesOnlyIDsOfDeniedContent(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("admit", "policy", "exclude", "4").OK().Quiet()
	run := loadRun(t, loadChannel(1, "4", 4, ""), loadChannel(1, "5", 0, "4"), loadPage(1, loadMessage(101, "secret", "")),
		loadEvent(2, stream.MessageCreate, loadMessage(102, "secret", "")))
	admitted := e.Feed(run+loadMessage(103, "secret", "")+"\n", pipetest.Cmd("admit")).OK().Stdout
	if strings.Contains(admitted, "secret") || strings.Count(admitted, "excluded_by_collection_policy") != 3 {
		t.Fatal(admitted)
	}
	e.Feed(admitted, pipetest.Cmd("project"), pipetest.Cmd("load", "--verbose")).OK().Says("3 in = 0 stored + 0 unchanged + 3 excluded")
	e.Expect("excluded excluded", admitScopes)
	e.Expect("0|0|0", `SELECT count(*), (SELECT count(*) FROM guildpipe_coverage), (SELECT count(*) FROM channels WHERE raw_json LIKE '%scope%') FROM messages`)
}

func TestPolicyEditAfterProjectStillKeepsContentOut(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	failed := &failure.Failure{Work: failure.Work{Operation: failure.SyncMessages, Source: failure.Discord, ChannelID: "5"}}
	e.Load(loadRun(t, loadChannel(1, "5", 0, ""), &stream.Record{Kind: stream.Failure, At: loadAt(1), Failure: failed})).Exit(3)
	projected := e.Feed(loadRun(t, loadPage(2, loadMessage(101, "secret", ""))), pipetest.Cmd("admit"), pipetest.Cmd("project")).Prints("secret").Stdout
	e.Run("admit", "policy", "exclude", "Text").OK()
	e.Feed(projected, pipetest.Cmd("load")).OK().Quiet()
	e.Expect("0|excluded_by_collection_policy", `SELECT (SELECT count(*) FROM messages), resolution_reason FROM failure_ledger`)
	e.Expect("", loadCovered)
}

func TestAMoveDecidesDescendantsAgainInItsTransaction(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("admit", "policy", "exclude", "3").OK()
	e.Load(loadRun(t, loadChannel(1, "5", 11, "4"), loadPage(1, loadMessage(100, "too early", "")))).OK()
	e.Expect("unknown", admitScopes)
	e.Load(loadRun(t, loadChannel(2, "4", 0, ""), loadPage(2, loadMessage(101, "kept", "")))).OK()
	e.Expect("allowed allowed", admitScopes)
	e.Feed(loadRun(t, loadChannel(3, "4", 0, "3"), loadEvent(4, stream.MessageCreate, loadMessage(202, "too late", ""))), pipetest.Cmd("load")).OK()
	e.Expect("excluded excluded", admitScopes)
	e.Expect("kept", `SELECT content FROM messages`)
	e.Run("admit", "policy", "remove", "3").OK()
	e.Expect("unknown unknown", admitScopes)
	e.Load(loadRun(t, loadChannel(5, "3", 4, ""))).OK()
	e.Expect("allowed allowed allowed", admitScopes)
	e.Expect("1", `SELECT read_at < 0 FROM guildpipe_coverage`) // Due for a recheck at once.
}

func TestPolicyEditsAddUpAndMistakesAreNamed(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	policy := func(args ...string) pipetest.Result { return e.Run("admit", append([]string{"policy"}, args...)...) }
	policy().OK().Quiet()
	e.Load(loadRun(t, &stream.Record{Kind: stream.Guild, Raw: `{"id":"1"}`}, loadChannel(1, "4", 4, ""), loadChannel(1, "5", 0, "4"))).OK()
	hash := e.Value(`SELECT DISTINCT scope_policy FROM channels`)
	policy("withhold", "<#5>").OK()
	e.Expect(hash, `SELECT DISTINCT scope_policy FROM channels`)
	policy("exclude", "5,stage").OK()
	policy("include-category", "4").OK()
	policy("--format", "csv").OK().Prints("exclude-id,5,c5", "exclude-kind,type_13,", "include-category,4,c4", "withhold,5,c5")
	policy("exclude", "general").Exit(2).Says("neither a Discord id nor a kind")
	policy("exclude", "1").Exit(2).Says("is a guild")
	policy("include-category", "5").Exit(2).Says("lies inside 4")
	policy("exclued", "5").Exit(2)
	policy("remove", "5").Exit(2).Says("more than one rule")
	policy("remove", "voice").Exit(1).Says("not in the policy")
	policy("remove", "exclude", "5", "stage").OK()
	e.Expect("include-category\nwithhold", `SELECT rule FROM guildpipe_policy ORDER BY rule`)
	e.Expect("allowed allowed", admitScopes)
}
