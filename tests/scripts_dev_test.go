package tests

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
)

// scriptsDeveloper returns an Env that can build Go from the test's own caches.
func scriptsDeveloper(t *testing.T) *pipetest.Env {
	t.Helper()
	e := pipetest.New(t).With("GOPROXY", "off").With("GOTOOLCHAIN", "local")
	names := []string{"GOCACHE", "GOMODCACHE", "GOFLAGS", "CGO_ENABLED"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	for i, value := range strings.Split(string(values), "\n")[:len(names)] {
		e = e.With(names[i], value)
	}
	// Go's telemetry would write to the home folder while the test removes it.
	e.Run("go", "telemetry", "off").OK()
	return e
}

func TestDemoNeedsNoTokenAndShowsASearch(t *testing.T) {
	t.Parallel()
	e := scriptsDeveloper(t)
	shown := e.With("DISCORD_BOT_TOKEN", "").Run("scripts/demo", "kept").OK().Stdout
	collector, reader, _ := strings.Cut(shown, "query search --db reader.db")
	if !strings.Contains(collector, "budget") || !strings.Contains(reader, "midnight") || strings.Contains(reader, "budget") {
		t.Errorf("want the private message in the first search alone, got:\n%s", shown)
	}
	if n := e.Discord.Stats().Requests; n > 0 {
		t.Errorf("the demo made %d requests of the user's own GUILDPIPE_API_URL", n)
	}
	e.Run("test", "!", "-e", e.DB).OK()
	e.Run("query", "--db", "kept/archive.db", "verify").OK()
	e.Run("scripts/demo", "kept").Exit(2).Says("kept exists")
}

func TestBenchReportsEachRowOfAJob(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"sqlite3", "jq"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("the baseline needs %s", tool)
		}
	}
	e := scriptsDeveloper(t)
	got := e.Run("scripts/bench", "--size", "2k", "--runs", "1", "--jobs", "ingest,project,update")
	// Whether a target is met is the machine's affair, but the status must agree.
	want := 0
	if strings.Contains(got.Stdout, "MISS") {
		want = 3
	}
	got.Exit(want).Prints("≤ 1.5 × baseline load", "archive, bytes a message", "≤ 0.1 × baseline project", "merge of them")
}

func TestCommandReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	e, root := pipetest.New(t), pipetest.Root(t)
	generated := e.Run("bash", "-c", `"$0" "$GUILDPIPE_BIN"`, filepath.Join(root, "packaging", "manual")).OK().Stdout
	if generated != e.ReadFile(filepath.Join(root, "docs", "commands.md")) {
		t.Error("docs/commands.md is out of date; run make docs")
	}
}
