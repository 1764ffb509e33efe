package tests

import (
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func TestEveryStageNamesBadLinesAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	lines := strings.SplitAfter(loadRun(t, loadPage(1, loadMessage(101, "kept", ""))), "\n")
	const unknown = `{"record":"from_the_future","at":7}`
	input := lines[0] + "{torn\n" + strings.Repeat("[", 300) + "\n\"\xff\"\n" + `{"record":"page"}` + "\n" + unknown + "\n" +
		strings.Replace(lines[1], `"seq"`, `"extra":[1],"seq"`, 1) + lines[2]
	for _, stage := range []string{"admit", "project", "load"} {
		r := e.Feed(input, pipetest.Cmd(stage)).Exit(3).
			Says(stage+": line 2: not valid JSON", "line 3: nested deeper than 256", "line 4: not UTF-8", "line 5: page record lacks at")
		if stage != "load" {
			r.Prints(unknown, `"extra":[1]`, "kept")
		}
	}
	e.Expect("kept", `SELECT content FROM messages`)
}

func TestACutStreamFailsEveryStageAndKeepsWhatCameWhole(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	run := loadRun(t, loadPage(1, loadMessage(101, "kept", "")), loadPage(2, loadMessage(102, "torn", "")))
	cut, _, _ := strings.Cut(run, "torn")
	e.Load(cut).Exits(1, 1, 1).Says("load: line 2: a run has no end record")
	e.Expect("kept|0", `SELECT content, (SELECT count(*) FROM sync_state WHERE scope = 'sync:last_success') FROM messages`)
	e.Load(strings.Replace(run, `"version":1`, `"version":2`, 1)).Exit(1).Says("stream version 1, not 2")
}

func TestFilesAsPeopleSaveThemLoadAlike(t *testing.T) {
	t.Parallel()
	run := loadRun(t, loadPage(1, loadMessage(101, "café", "")))
	packed := func(pack func(io.Writer) io.WriteCloser) string {
		var out bytes.Buffer
		w := pack(&out)
		if _, err := io.WriteString(w, run); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte("["+strings.ReplaceAll(strings.TrimSpace(run), "\n", ",")+"]"), "", "\t"); err != nil {
		t.Fatal(err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(run)
	for name, content := range map[string]string{
		"windows [1].txt": "\ufeff" + strings.ReplaceAll(run, "\n", "\r\n\r\n"), "powershell.txt": wide, "Indented.JSON": indented.String(),
		"run.GZ": packed(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
		"run.zst": packed(func(w io.Writer) io.WriteCloser {
			z, _ := zstd.NewWriter(w)
			return z
		}),
	} {
		e := pipetest.New(t)
		e.Run("load", "absent.ndjson", e.WriteFile(name, content)).Exit(1).Says("absent.ndjson")
		e.Expect("café|1", `SELECT content, (SELECT count(*) FROM guildpipe_coverage) FROM messages`)
	}
}

func TestAnInterruptEndsAStageWhoseInputIsSilent(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	run := loadRun(t, loadPage(1, loadMessage(101, "kept", "")))
	p := e.Start(pipetest.Cmd("admit"), pipetest.Cmd("project"), pipetest.Cmd("load"))
	unended, _, _ := strings.Cut(run, `{"record":"end"`)
	if _, err := io.WriteString(p.Stdin, unended); err != nil {
		t.Fatal(err)
	}
	e.Await("kept", `SELECT content FROM messages`) // Each stage passed it on when its input paused.
	e.HoldWriteLock()()                             // And load does not hold the lock while it waits.
	p.Signal(syscall.SIGTERM)
	e.Eventually("the stages end", func() bool { return !p.Running() })
	p.Wait().Exits(130, 130, 130)
}

func TestEveryCommandWritesWhatTheSchemaSays(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(pipetest.Root(t), "docs", "stream.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	schema.AdditionalProperties = false // So that a field cannot go undocumented.
	seen := map[string]bool{}
	check := func(output string) {
		projected := e.Feed(output, pipetest.Cmd("admit"), pipetest.Cmd("project")).OK().Stdout
		for line := range strings.Lines(output + projected) {
			value, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
			if err == nil {
				err = schema.Validate(value)
			}
			if seen[gjson.Get(line, "record").Str] = true; err != nil || !strings.HasPrefix(line, `{"record":`) {
				t.Fatalf("%s: %v", line, err)
			}
		}
		e.Feed(projected, pipetest.Cmd("load"))
	}
	guild := e.Discord.AddGuild("Lab")
	general, broken := guild.Text("general"), guild.Text("broken")
	general.Attach("kept", discordtest.TextFile("a.txt", "alpha"))
	doomed := general.Attach("doomed", discordtest.TextFile("b.txt", "beta"))
	broken.Post("later")
	e.Discord.Inject(discordtest.Fault{Path: ".txt", Status: 404})
	e.Discord.Inject(discordtest.Fault{Path: string(broken.ID) + "/messages", Status: 400, Count: 1})
	check(e.Run("crawl").Exit(3).Stdout)
	doomed.Delete()
	e.Exec(`UPDATE message_attachments SET text_attempted_at = '2020-01-01T00:00:00Z'`)
	check(e.Run("repair").Stdout)
	check(e.Run("crawl", "files", e.WriteFile("saved.json", "["+doomed.JSON()+"]")).OK().Stdout)
	tail := e.Start(pipetest.Cmd("crawl", "tail"))
	tail.Eventually("an event", func() bool { return strings.Contains(tail.Stdout(), "GUILD_CREATE") })
	general.Post("live")
	tail.Eventually("the message", func() bool { return strings.Contains(tail.Stdout(), "MESSAGE_CREATE") })
	check(tail.Stop().Stdout)
	if len(seen) != 12 {
		t.Errorf("only these kinds of record were checked: %v", seen)
	}
}
