package tests

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func scriptsWorld(t *testing.T) (*pipetest.Env, *discordtest.Channel) {
	t.Helper()
	e := pipetest.New(t)
	general := e.Discord.AddGuild("Lab").Text("general")
	general.PostMany(3)
	return e, general
}

// scriptsStubs returns a folder of stages that run the given shell code.
func scriptsStubs(e *pipetest.Env, code map[string]string) string {
	e.T.Helper()
	for name, body := range code {
		// Another process writes the file: while we held it open, a parallel
		// test's fork could inherit it and make it too busy to run.
		e.Feed("#!/bin/sh\n"+body+"\n", pipetest.Cmd("sh", "-c", `mkdir -p stubs && cat >"$0" && chmod +x "$0"`, "stubs/"+name)).OK()
	}
	return e.Path("stubs")
}

func TestScriptSyncIsSilentAndGivesFlagsToTheRightStages(t *testing.T) {
	t.Parallel()
	e, general := scriptsWorld(t)
	other := general.Guild.Text("other")
	other.Post("elsewhere")
	fromEnvironment := e.DB
	e.DB = e.Path("new folder [1]/my archive.db")

	if got := e.Run("scripts/sync", "--channel", string(general.ID), "--db", e.DB).OK().Quiet(); got.Stdout != "" {
		t.Errorf("sync printed %q", got.Stdout)
	}
	e.Expect("3", "SELECT count(*) FROM messages")
	if _, err := os.Stat(fromEnvironment); err == nil {
		t.Error("a stage used GUILDPIPE_DB in spite of --db")
	}
	e.Run("scripts/sync", "--db="+e.DB, "--verbose").OK().Says("load: ")
	e.With("GUILDPIPE_DB", e.DB).AssertTruth()
}

func TestScriptsLockTheArchiveThatTheCommandsChoose(t *testing.T) {
	t.Parallel()
	e, _ := scriptsWorld(t)
	e = e.With("GUILDPIPE_DB", "")
	for data, folder := range map[string]string{"": ".local/share", "relative": ".local/share", e.Path("data"): "data"} {
		e.With("XDG_DATA_HOME", data).Run("scripts/sync").OK()
		archive := filepath.Join(folder, "guildpipe", "archive.db")
		e.Run("rm", archive, archive+".sync.lock").OK()
	}
}

func TestScriptsPassOnARealFailure(t *testing.T) {
	t.Parallel()
	e, _ := scriptsWorld(t)
	e.With("DISCORD_BOT_TOKEN", "wrong").Run("scripts/sync").Exit(1).Says("crawl: ")
	e.Run("scripts/sync", "--no-such-flag").Exit(2).Says("no-such-flag")
	e.Run("scripts/sync", "--db").Exit(2).Says("--db needs a file")

	heal := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Status: http.StatusBadRequest, Code: discordtest.CodeInvalidForm})
	e.Run("scripts/sync").Exit(3)
	heal()
	e.Run("scripts/sync").OK()
	e.Run("scripts/repair").OK().Quiet()
	e.AssertTruth()
}

func TestScriptsExitAsTheFirstFailedStageDid(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name               string
		crawl, admit, load string
		want               int
	}{
		{"the source fails first", "exit 2", "cat; exit 1", "cat; exit 1", 2},
		{"a middle stage rejects a line", "echo", "cat; exit 3", "cat", 3},
		{"the others die of a closed pipe", "exec yes", "exec cat", "exit 1", 1},
		{"a degraded source hides no failure", "exit 3", "cat", "cat; exit 1", 1},
		{"a stage is killed", "exit 0", "kill -9 $$", "cat; exit 1", 137},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			e := pipetest.New(t)
			stubs := scriptsStubs(e, map[string]string{"crawl": c.crawl, "admit": c.admit, "project": "exec cat", "load": c.load})
			e.With("GUILDPIPE_BIN", stubs).Run("scripts/sync").Exit(c.want)
		})
	}
}

// scriptsPath returns a PATH that has only the named tools.
func scriptsPath(t *testing.T, tools string) string {
	t.Helper()
	dir := t.TempDir()
	for tool := range strings.FieldsSeq(tools) {
		path, err := exec.LookPath(tool)
		if err != nil {
			t.Skipf("this system has no %s", tool)
		}
		if err := os.Symlink(path, filepath.Join(dir, tool)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestScriptsDoNotPileUpAndLeaveNoStaleLock(t *testing.T) {
	t.Parallel()
	for _, locker := range []string{"flock", "perl"} { // macOS has no flock.
		t.Run(locker, func(t *testing.T) {
			t.Parallel()
			e, _ := scriptsWorld(t)
			cron := e.With("PATH", scriptsPath(t, "bash sh readlink dirname mkdir sleep "+locker))
			e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Count: 1, Stall: pipetest.Patience})
			first := cron.Start(pipetest.Cmd("scripts/sync"))
			first.Eventually("the first run hangs", func() bool { return e.Discord.Stats().Faults == 1 })

			cron.Run("scripts/sync").OK().Quiet()
			cron.Run("scripts/sync", "--verbose").OK().Says("an earlier run is still at work")
			if n := e.Discord.Stats().ByRoute[discordtest.RouteUser]; n != 1 {
				t.Errorf("%d runs asked Discord who they are, want 1", n)
			}
			cron.Run("scripts/sync", "--db", "other.db", "--verbose").OK().Says("load: ")

			first.Kill()
			e.Eventually("a later run takes over", func() bool { return cron.Run("scripts/sync").Code == 0 && len(e.Differences()) == 0 })
		})
	}
}

func TestScriptTailStopsCleanlyHoweverItIsSignalled(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*pipetest.Pipeline) error{
		"every stage, as by Ctrl-C": func(p *pipetest.Pipeline) error { return syscall.Kill(-p.PID(0), syscall.SIGINT) },
		"the script alone":          func(p *pipetest.Pipeline) error { return syscall.Kill(p.PID(0), syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, general := scriptsWorld(t)
			tail := e.Start(pipetest.Cmd("scripts/tail"))
			tail.Eventually("the tail connects", func() bool { return e.Discord.Connected() == 1 })
			general.Post("live")
			e.AwaitTruth()
			e.Run("scripts/tail").OK().Quiet()
			if err := stop(tail); err != nil {
				t.Fatal(err)
			}
			tail.Wait().Exit(130)
			e.Eventually("the tail hangs up", func() bool { return e.Discord.Connected() == 0 })
			e.AssertTruth()
		})
	}
}

func TestScriptsFindTheirOwnCommandsFirst(t *testing.T) {
	t.Parallel()
	e, _ := scriptsWorld(t)
	decoys := scriptsStubs(e, map[string]string{"crawl": "exit 9", "load": "exit 9"})
	e.Run("sh", "-c", `mkdir 'my opt' && cp -R "$0/scripts" 'my opt' && ln -s "$GUILDPIPE_BIN" 'my opt/bin' && ln -s 'my opt/scripts/sync' link`, pipetest.Root(t)).OK()
	user := e.With("GUILDPIPE_BIN", "").With("PATH", fmt.Sprintf("%s:%s", decoys, os.Getenv("PATH")))
	user.Run(e.Path("link")).OK()
	e.AssertTruth()
}

func TestScriptsExplainThemselves(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	for _, name := range []string{"sync", "repair", "tail", "demo"} {
		e.Run("scripts/"+name, "--help").OK().Quiet().Prints("Usage: " + name)
	}
	e.With("GUILDPIPE_BIN", e.Dir).With("PATH", scriptsPath(t, "bash readlink dirname")).Run("scripts/sync").Exit(1).Says("cannot find crawl", "make build")
}

func TestSampleCrontabRuns(t *testing.T) {
	t.Parallel()
	e, _ := scriptsWorld(t)
	e.Run("sh", "-c", `ln -s "$0/scripts" scripts && ln -s "$GUILDPIPE_BIN" bin`, pipetest.Root(t)).OK()
	cron := e.With("DISCORD_BOT_TOKEN", "").With("GUILDPIPE", e.Dir).With("TOKEN_FILE", e.WriteFile("token", discordtest.Token+"\n"))
	for line := range strings.Lines(e.ReadFile("scripts/crontab.example")) {
		if fields := strings.Fields(line); len(fields) > 5 && fields[0] != "#" {
			if got := cron.Run("sh", "-c", strings.Join(fields[5:], " ")).OK().Quiet(); got.Stdout != "" {
				t.Errorf("%s would send mail: %s", line, got.Stdout)
			}
		}
	}
	e.AssertTruth()
}
