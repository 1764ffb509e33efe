package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

// mergeGit runs git on a repository, and returns what it prints.
func mergeGit(e *pipetest.Env, repository string, args ...string) string {
	e.T.Helper()
	identity := []string{"-C", repository, "-c", "user.name=Test", "-c", "user.email=test@localhost"}
	return strings.TrimSpace(e.Run("git", append(identity, args...)...).OK().Stdout)
}

// mergeHosted returns a collector with one message, and an empty bare repository.
func mergeHosted(t *testing.T) (e *pipetest.Env, posted *discordtest.Message, bare string) {
	e = pipetest.New(t)
	posted = e.Discord.AddGuild("Lab").Text("general").Post("zebra")
	e.Sync().OK()
	bare = e.Path("the host.git")
	e.Run("git", "init", "--quiet", "--bare", "--initial-branch=trunk", bare).OK()
	return e, posted, bare
}

func TestPublishAndSubscribeKeepNoWithdrawnText(t *testing.T) {
	t.Parallel()
	e, posted, bare := mergeHosted(t)
	e.Run("scripts/publish", "--public-only", "--remote", "the host.git", "my pub").OK().Quiet()
	reader := e.Another()
	reader.Run("scripts/subscribe", bare).OK().Quiet()
	mergeFinds(reader, "zebra", string(posted.ID))
	copies, _ := filepath.Glob(reader.DB + ".subscriptions/*")
	shard := mergeGit(e, bare, "ls-tree", "--object-only", "main:tables/messages")

	first := mergeGit(e, bare, "rev-parse", "main")
	e.WriteFile("my pub/token", "must not go out")
	e.Run("scripts/publish", "--public-only", "my pub").OK().Quiet()
	if mergeGit(e, bare, "rev-parse", "main") != first {
		t.Error("an unchanged archive made a commit")
	}

	posted.Delete()
	posted.Channel.Post("later")
	e.Sync().OK()
	mergeGit(e, bare, "config", "receive.unpackLimit", "1") // What is pushed next stays in a pack of its own.
	e.Run("scripts/publish", "my pub", "--public-only").OK()
	packs, _ := filepath.Glob(bare + "/objects/pack/*.idx")
	unchanged := mergeGit(e, bare, "ls-tree", "--object-only", "main:tables/guilds")
	if strings.Contains(mergeGit(e, bare, "verify-pack", "-v", packs[0]), unchanged) {
		t.Error("an unchanged shard was pushed again")
	}
	reader.Run("scripts/subscribe", bare).OK().Quiet()
	mergeNowhere(reader, "zebra")
	reader.Expect("later", `SELECT content FROM messages`)
	if objects := mergeGit(e, bare, "rev-list", "--objects", "--all"); strings.Contains(objects, shard) ||
		strings.Contains(objects, "token") || mergeGit(e, bare, "rev-list", "--count", "--all") != "1" {
		t.Errorf("the branch holds more than the publication:\n%s", objects)
	}
	for _, repository := range []string{copies[0], "my pub"} {
		if strings.Contains(mergeGit(e, repository, "cat-file", "--batch-all-objects", "--batch-check"), shard) {
			t.Errorf("%s keeps the withdrawn shard", repository)
		}
	}

	reader.Run("scripts/subscribe", "--forget", bare).OK()
	reader.Expect("0", `SELECT count(*) FROM messages`)
	if _, err := os.Stat(copies[0]); err == nil {
		t.Error("--forget left the copy")
	}
}

func TestPublishKeepsAFullPublicationsHistoryAndRetriesAPush(t *testing.T) {
	t.Parallel()
	e, posted, bare := mergeHosted(t)
	e.Run("git", "clone", "--quiet", bare, "pub").OK()
	e.Run("scripts/publish", "--branch", "trunk", "pub").OK().Quiet()
	posted.Channel.Post("later")
	e.Sync().OK()
	if err := os.Rename(bare, bare+".away"); err != nil {
		t.Fatal(err)
	}
	e.Run("scripts/publish", "pub").Exit(128).Says("push failed")
	reader := e.Another()
	reader.Run("scripts/subscribe", bare, "copy").Exit(128).Says("nothing was merged")
	if err := os.Rename(bare+".away", bare); err != nil {
		t.Fatal(err)
	}
	e.Run("scripts/publish", "pub").OK()
	if commits := mergeGit(e, bare, "rev-list", "--count", "trunk"); commits != "2" {
		t.Errorf("%s commits", commits)
	}
	reader.Run("scripts/subscribe", bare, "copy").OK()
	reader.Expect("2", `SELECT count(*) FROM messages`)

	mergeGit(e, bare, "update-ref", "refs/heads/trunk", "trunk~")
	reader.Run("scripts/subscribe", bare, "copy").Exit(4).Says("older")
	reader.Run("scripts/subscribe", "--replace", bare, "copy").OK()
	reader.Expect("1", `SELECT count(*) FROM messages`)
}

func TestPublishAndSubscribeLeaveOtherWorkAlone(t *testing.T) {
	t.Parallel()
	e, _, bare := mergeHosted(t)
	e.Run("git", "init", "--quiet", "--initial-branch=main", "project").OK()
	mergeGit(e, "project", "commit", "--allow-empty", "-m", "one")
	mergeGit(e, "project", "commit", "--allow-empty", "-m", "two")
	mergeGit(e, "project", "remote", "add", "origin", bare)
	mergeGit(e, "project", "push", "--quiet", "origin", "main")
	e.WriteFile("project/draft", "unsaved work")

	e.Run("scripts/publish", "--public-only", "project").Exit(1).Says("has a history")
	e.Run("scripts/publish", "--public-only", "project/inner").Exit(1).Says("not a Git checkout of its own")
	e.Run("scripts/publish", "--public-only", "--remote", bare, "new").Exit(1).Says("push failed")
	e.Run("scripts/subscribe", bare, "project").Exit(1).Says("not a copy that subscribe made")
	e.Run("scripts/publish", "--public-only", "--dry-run", "--remote", bare, "dry").OK().Prints("general")
	e.Run("scripts/publish", "--no-such-flag", "new").Exit(2)
	e.Run("scripts/subscribe").Exit(2)
	if mergeGit(e, bare, "log", "--format=%s", "--all") != "two\none" || e.ReadFile("project/draft") != "unsaved work" {
		t.Error("a script changed what was not its own")
	}
}

func TestPublishNeverOverwritesCommitsThatItDidNotMake(t *testing.T) {
	t.Parallel()
	for refusal, commits := range map[string]int{"did not make": 1, "has a history": 2} {
		e, _, bare := mergeHosted(t)
		e.Run("git", "init", "--quiet", "--initial-branch=main", "project").OK()
		for range commits {
			mergeGit(e, "project", "commit", "--allow-empty", "-m", "work")
		}
		mergeGit(e, "project", "push", "--quiet", bare, "main")
		e.Run("scripts/publish", "--public-only", "--remote", bare, "pub").Exit(1).Says("git fetch --prune")
		mergeGit(e, "pub", "fetch", "--prune")
		e.Run("scripts/publish", "--public-only", "pub").Exit(1).Says(refusal)
		if mergeGit(e, bare, "rev-parse", "main") != mergeGit(e, "project", "rev-parse", "main") {
			t.Errorf("%d commits were overwritten", commits)
		}
		if commits > 1 {
			mergeGit(e, ".", "clone", "--quiet", "--depth=1", "--branch=main", "file://"+bare, "shallow")
			e.Run("scripts/publish", "--public-only", "shallow").Exit(1).Says(refusal)
		}
	}
}

func TestPublishReplacesOnlyWhatWasOnItsOwnBranch(t *testing.T) {
	t.Parallel()
	e, posted, bare := mergeHosted(t)
	publish := func() pipetest.Result {
		posted.Channel.Post("more")
		e.Sync().OK()
		return e.Run("scripts/publish", "--public-only", "--remote", bare, "pub")
	}
	publish().OK()
	first := mergeGit(e, bare, "rev-parse", "main")
	mergeGit(e, ".", "clone", "--quiet", "--branch", "main", bare, "editor")
	e.WriteFile("editor/README.md", "Welcome")
	mergeGit(e, "editor", "add", "README.md")
	mergeGit(e, "editor", "commit", "-m", "Add a README")
	mergeGit(e, "editor", "push", "--quiet")
	publish().Exit(1).Says("push failed")
	mergeGit(e, "pub", "fetch", "--prune")
	publish().Exit(1).Says("did not make", "git reset --hard origin/main")
	if mergeGit(e, bare, "rev-parse", "main~") != first {
		t.Fatal("the editor's commit was overwritten")
	}

	// Taking the commit over outlasts a push that fails.
	mergeGit(e, "pub", "reset", "--hard", "origin/main")
	mergeGit(e, bare, "config", "receive.denyNonFastForwards", "true")
	publish().Exit(1).Says("push failed")
	mergeGit(e, bare, "config", "receive.denyNonFastForwards", "false")
	publish().OK()
	if mergeGit(e, bare, "show", "main:README.md") != "Welcome" || mergeGit(e, bare, "rev-list", "--count", "main") != "1" {
		t.Error("the branch is not one commit with the editor's file")
	}

	// A push arrived, but the run was killed before it heard so.
	mergeGit(e, "pub", "update-ref", "-d", "refs/remotes/origin/main")
	publish().Exit(1).Says("push failed")
	mergeGit(e, "pub", "fetch", "--prune")
	publish().OK()
}

func TestPublishPassesOnAFlagsValue(t *testing.T) {
	t.Parallel()
	e, _, _ := mergeHosted(t)
	guild := e.Value(`SELECT id FROM guilds`)
	for _, dashes := range []string{"--", "-"} {
		e.Run("scripts/publish", "--dry-run", dashes+"format", "csv", dashes+"guild", guild, "pub").OK().Prints("general,")
	}
}
