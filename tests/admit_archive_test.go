package tests

import (
	"io"
	"os"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
	"guildpipe/lib/stream"
)

func TestOnlyLoadWritesAndOnlyItsOwnerMayRead(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	general := e.Discord.AddGuild("Lab").Text("general")
	general.Post("one")
	upstream := func() string {
		return e.Feed(e.Run("crawl").OK().Stdout+e.Run("repair").OK().Stdout, pipetest.Cmd("admit"), pipetest.Cmd("project")).OK().Stdout
	}
	first := upstream()
	if _, err := os.Stat(e.DB); !os.IsNotExist(err) {
		t.Fatalf("the archive was made before load ran: %v", err)
	}
	e.Feed(first, pipetest.Cmd("load")).OK()
	if info, err := os.Stat(e.DB); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the archive is %v, %v", info, err)
	}
	general.Post("two")
	before := loadState(e)
	e.HoldWriteLock()
	if !strings.Contains(upstream(), "two") || loadState(e) != before {
		t.Error("the stages before load did not pass on the message, or wrote to the archive")
	}
}

func TestAdmitNoticesAnArchiveThatAppears(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	p := e.Start(pipetest.Cmd("admit"))
	send := func(content string) {
		if _, err := io.WriteString(p.Stdin, loadRun(t, loadPage(1, loadMessage(101, content, "")))); err != nil {
			t.Fatal(err)
		}
	}
	send("early")
	p.Eventually("the first page passes", func() bool { return strings.Contains(p.Stdout(), "early") })
	e.Run("admit", "policy", "exclude", "5").OK()
	send("secret")
	p.Eventually("the second is denied", func() bool { return strings.Contains(p.Stdout(), "excluded_by_collection_policy") })
	if strings.Contains(p.Stop().Stdout, "secret") {
		t.Error("denied content passed")
	}
}

func TestWithNoPolicyOnlyATombstoneDenies(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Load(loadRun(t, loadChannel(1, "5", 11, "4"), loadPage(1, loadMessage(101, "kept", "")))).OK()
	e.Expect("unknown", admitScopes)
	late := loadRun(t, loadEvent(2, stream.ChannelDelete, `{"id":"4"}`), loadEvent(3, stream.MessageCreate, loadMessage(202, "secret", "")))
	if admitted := e.Feed(late, pipetest.Cmd("admit")).OK().Stdout; strings.Contains(admitted, "secret") {
		t.Error(admitted)
	}
	e.Feed(late, pipetest.Cmd("load")).OK()
	e.Expect("excluded excluded", admitScopes)
	e.Expect("kept|NULL", `SELECT content, deleted_at FROM messages`)
}

func TestTheFlagThenTheEnvironmentThenTheDataFolderNamesTheArchive(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e = e.With("XDG_DATA_HOME", e.Path("data"))
	paths := []string{e.Path("flag.db"), e.DB, e.Path("data/guildpipe/archive.db")}
	for i, load := range []func() pipetest.Result{
		func() pipetest.Result { return e.Run("load", "--db", paths[0]) },
		func() pipetest.Result { return e.Run("load") },
		func() pipetest.Result { return e.With("GUILDPIPE_DB", "").Run("load") },
	} {
		load().OK()
		for j, path := range paths {
			if _, err := os.Stat(path); (err == nil) != (j <= i) {
				t.Errorf("after load %d: %s: %v", i, path, err)
			}
		}
	}
}

func TestEveryCommandHasHelpWithExamplesAVersionAndCompletion(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	for name := range strings.FieldsSeq("crawl admit project load repair snapshot merge query") {
		if help := e.Run(name, "--help").OK().Quiet().Stdout; !strings.Contains(strings.ToLower(help), "example") {
			t.Errorf("%s --help shows no example", name)
		}
		e.Run(name, "--version").OK().Prints(name + " (guildpipe) ")
		e.Run(name, "--completion=bash").OK().Prints("complete", name)
	}
}
