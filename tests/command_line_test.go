package tests

import (
	"os"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
)

// lineScene returns an archive of one message, and the stream that it came from as run.ndjson.
func lineScene(t *testing.T) *pipetest.Env {
	e := pipetest.New(t)
	e.Discord.AddGuild("Lab").Text("general").Post("zebra db")
	e.WriteFile("run.ndjson", e.Run("crawl").OK().Stdout)
	e.Run("load", "run.ndjson").OK()
	return e
}

func lineMadeNone(e *pipetest.Env, names ...string) {
	e.T.Helper()
	for _, name := range names {
		if _, err := os.Stat(e.Path(name)); err == nil {
			e.T.Errorf("%s was made", name)
		}
	}
}

func TestCompletionNeverRunsACommand(t *testing.T) {
	t.Parallel()
	e := lineScene(t)
	// Each sets up what its shell has at a TAB after the arguments, and prints the offers.
	for shell, tab := range map[string]string{
		"bash": `source <("${1##*/}" --completion bash); COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
			"_guildpipe_${1##*/}"; echo "${COMPREPLY[@]}"`,
		"zsh": `compdef() {}; _describe() { print -r -- $offers }; source <(${1:t} --completion zsh); words=("$@") CURRENT=$#
			_guildpipe_${1:t}`,
	} {
		if e.Run("sh", "-c", "command -v "+shell).Stdout == "" {
			t.Logf("there is no %s", shell)
			continue
		}
		press := func(words ...string) pipetest.Result {
			pipetest.Binary(t, words[0][strings.LastIndex(words[0], "/")+1:])
			return e.Run(shell, append([]string{"-c", tab, shell}, words...)...).OK()
		}
		press("query", "").Prints("status")
		press("snapshot", "--pub").Prints("--public-only")
		press("snapshot", "--", "")
		press("load", "--db", "new.db", "--", "run.ndjson", "")
		press("load", "--db", "new.db", "--", "run.ndjson", "-")
		// A shell completes any path that ends in a command's name.
		press(pipetest.Root(t)+"/scripts/repair", "--db", "script.db", "")
		lineMadeNone(e, "--generate-bash-completion", "new.db", "script.db", "script.db.repair.lock")
	}
	e.Run("load", "--db", "new.db", "run.ndjson", "--generate-bash-completion", "--verbose").Exit(2)
	lineMadeNone(e, "new.db")
}

func TestASingleDashFlagAfterAnArgumentIsAFlag(t *testing.T) {
	t.Parallel()
	e := lineScene(t)
	fresh := e.Another()
	fresh.Run("load", e.Path("run.ndjson"), "-db", "other.db").OK()
	fresh.Run("load", e.Path("run.ndjson"), "-bd", "other.db").Exit(2).Says("-bd")
	fresh.Run("query", "sql", "SELECT count(*) n FROM messages", "-db=other.db").OK().Prints(`{"n":1}`)
	lineMadeNone(fresh, fresh.DB)
	e.Run("query", "sql", "SELECT 1", "-db", "nope.db").Exit(1).Says("nope.db")
	e.Run("query", "sql", "SELECT ? a, ? b", "-5", "--", "-db").OK().Prints(`{"a":"-5","b":"-db"}`)
	e.Run("query", "search", "zebra", "-format", "-n", "1").OK().Prints(`"zebra db"`)
	if found := e.Run("query", "search", "zebra", "-db").OK().Stdout; found != "" {
		t.Errorf("-db did not leave the word out: %s", found)
	}
}

func TestAnEmptyArchiveNameIsAUsageError(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	for _, name := range []string{"load", "scripts/sync"} {
		e.Run(name, "--db", "").Exit(2).Says("--db needs a file")
		e.Run(name, "--db=").Exit(2).Says("--db needs a file")
	}
	lineMadeNone(e, e.DB)
}

func TestSQLRefusesSurplusValues(t *testing.T) {
	t.Parallel()
	e := lineScene(t)
	for statement, takes := range map[string]int{
		"SELECT 1":                  0,
		"SELECT ?, ?":               2,
		"SELECT ?2, ?1, ?2, ?":      3,
		"SELECT $1, $2, $1, 1 é$x":  2,
		"SELECT ? /* ?\n? */ -- ?":  1,
		"SELECT '?''?' \"?\", ?":    1,
		"SELECT 1 [?], 2 `?`, ?--?": 1,
	} {
		args := append([]string{"sql", statement}, strings.Fields(strings.Repeat("x ", takes))...)
		e.Run("query", args...).OK()
		e.Run("query", append(args, "x")...).Exit(2).Says("the statement takes")
	}
	e.Feed("SELECT 1", pipetest.Cmd("query", "sql", "-", "x")).Exit(2).Says("the statement takes")
}

func TestAFlagThatWouldDoNothingIsRefused(t *testing.T) {
	t.Parallel()
	e := lineScene(t)
	for line, flag := range map[string]string{
		"query status --max-age 0":                "-max-age",
		"repair text --limit 1":                   "-limit",
		"repair --now index":                      "-now",
		"repair text --completion bash":           "-completion",
		"admit policy exclude voice --format csv": "-format",
		"crawl files run.ndjson --rate 1":         "-rate",
	} {
		words := strings.Fields(line)
		e.Run(words[0], words[1:]...).Exit(2).Says(flag)
	}
	e.Run("repair", "--verbose", "text", "--db", e.DB).OK().Says("scanned")
	e.Run("query", "--format", "csv", "sql", "SELECT 1 a").OK().Prints("a\n1\n")
	e.Run("crawl", "desktop", "--api-url", e.Discord.URL, "no-cache").Exit(1).Says("no-cache")
	e.Run("query", "status", "--version").OK().Prints("query (guildpipe)")
}

func TestDiagnosticsAndTablesShowTextAlike(t *testing.T) {
	t.Parallel()
	e := lineScene(t)
	const hostile, shown = "a\u202eb\u2067c\u200fd\u061ce\x1bf\u2028g", "abcde␛f g"
	e.Run("query", "sql", "--format", "table", "SELECT ? a", hostile).OK().Prints(shown)
	e.Run("query", "status", "--db", hostile).Exit(1).Says(shown)
}
