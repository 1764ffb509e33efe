package tests

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"guildpipe/lib/pipetest"
)

func TestAFullDiskLosesNothingCommitted(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Load(loadRun(t, loadPage(1, loadMessage(101, "kept", "")))).OK()
	large := loadRun(t, loadPage(2, loadMessage(101, "kept", ""), loadMessage(102, strings.Repeat("x ", 4<<20), "")))
	// A limit on the size of files fails writes as a full disk does.
	e.Feed(large, pipetest.Cmd("sh", "-c", `ulimit -f 2048 && exec "$0"`, pipetest.Binary(t, "load"))).Exit(1).Says("is full", "nothing committed is lost")
	e.Expect("101", `SELECT id FROM messages`)
	e.Verify()
	e.Load(large).OK()
	e.Expect("2", `SELECT count(*) FROM messages`)
}

func TestAReadOnlyFolderIsNamed(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Load(loadRun(t, loadPage(1, loadMessage(101, "kept", "")))).OK()
	folder, err := os.MkdirTemp("", "readonly") //nolint:usetesting // Another user must be able to enter it.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = os.Chmod(folder, 0o700), os.RemoveAll(folder) })
	e.Run("cp", e.DB, pipetest.Binary(t, "load"), folder).OK()
	e.Run("chmod", "-R", "555", folder).OK()
	for name, want := range map[string]string{filepath.Base(e.DB): "write access to its folder", "new.db": "the folder's permissions"} {
		load := exec.CommandContext(t.Context(), filepath.Join(folder, "load"), "--db", filepath.Join(folder, name))
		if os.Geteuid() == 0 { // Permissions do not bind root.
			load.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		load.Stdin = strings.NewReader(loadRun(t, loadPage(2)))
		if out, err := load.CombinedOutput(); load.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v: %s", name, err, out)
		}
	}
}

func TestAClosedOrFullOutputEndsACommand(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.AddGuild("Lab").Text("general").Post("hello")
	e.WriteFile("run.ndjson", loadRun(t, loadPage(1, loadMessage(101, "kept", ""))))
	e.Sync().OK()
	unread, closed, err := os.Pipe()
	if err != nil || unread.Close() != nil {
		t.Fatal(err)
	}
	defer closed.Close()
	unwritable, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer unwritable.Close()
	for _, stage := range []pipetest.Stage{{"crawl"}, {"repair"}, {"admit", "run.ndjson"}, {"project", "run.ndjson"}, {"query", "messages"}} {
		for out, want := range map[*os.File]string{closed: "signal: broken pipe", unwritable: "exit status 1"} {
			var stderr bytes.Buffer
			command := e.Command(stage)
			command.Stdout, command.Stderr = out, &stderr
			if err := command.Run(); err == nil || err.Error() != want || (out == closed) != (stderr.Len() == 0) {
				t.Errorf("%v: got %v and %q, want %s", stage, err, &stderr, want)
			}
		}
	}
}

func TestADamagedArchiveIsNamedAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	run := loadRun(t, loadPage(1, loadMessage(101, "kept", "")))
	e.Load(run).OK()
	whole := e.ReadFile(filepath.Base(e.DB))
	for _, damaged := range []string{"not a database, just some text", whole[:len(whole)/2], whole[:100] + strings.Repeat("x", len(whole)-100)} {
		e.WriteFile(filepath.Base(e.DB), damaged)
		for _, stage := range []pipetest.Stage{{"load"}, {"admit"}, {"query", "status"}, {"snapshot", "pub"}} {
			e.Feed(run, stage).Exit(1).Says("damaged", "backup")
		}
		if e.ReadFile(filepath.Base(e.DB)) != damaged {
			t.Fatal("the file was written to")
		}
	}
}

func TestLoadWaitsForALockedArchive(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Load("").OK()
	if info, err := os.Stat(e.DB); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatal(info, err)
	}
	release := e.HoldWriteLock()
	p := e.Start(pipetest.Cmd("load"))
	if _, err := io.WriteString(p.Stdin, loadRun(t, loadPage(1, loadMessage(101, "kept", "")))); err != nil {
		t.Fatal(err)
	}
	p.Eventually("load says why it waits", func() bool { return strings.Contains(p.Stderr(), "waiting for another program") })
	release()
	p.Wait().OK()
	e.Expect("kept", `SELECT content FROM messages`)
}

func TestLoadsMayCreateOneArchiveAtOnce(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	var loads []*pipetest.Pipeline
	for i := range 6 {
		file := e.WriteFile(string(rune('a'+i)), loadMessage(101+i, "hello", `"guild_id":"1"`))
		loads = append(loads, e.Start(pipetest.Cmd("load", file)))
	}
	for _, p := range loads {
		p.Wait().OK()
	}
	e.Expect("6", `SELECT count(*) FROM messages`)
}
