package tests

import (
	"slices"
	"strings"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func TestAWithdrawnQuoteDoesNotEnterTheReadersHistory(t *testing.T) {
	t.Parallel()
	type scene struct {
		*pipetest.Env
		source, reply *discordtest.Message
	}
	withhold := func(s scene) { s.Run("admit", "policy", "withhold", string(s.source.ID)).OK() }
	for name, test := range map[string]struct {
		before, after string
		withdraw      func(scene)
	}{
		"the reply is edited too":     {"--public-only", "--public-only", func(s scene) { s.source.Delete(); s.reply.Edit("never mind") }},
		"from a full publication":     {"--verbose", "--verbose", withhold},
		"a full one turns out public": {"--verbose", "--public-only", func(s scene) { s.source.Delete() }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := pipetest.New(t)
			source := e.Discord.AddGuild("Lab").Text("general").Post("zebra")
			reply, reader := source.Reply("agreed"), e.Another()
			send := func(flag string) {
				e.Sync().OK()
				e.Run("snapshot", flag, "pub").OK()
				reader.Run("merge", e.Path("pub")).OK()
			}
			send(test.before)
			mergeAddVector(reader, string(reply.ID))
			test.withdraw(scene{e, source, reply})
			send(test.after)
			mergeNowhere(reader, "zebra")
			reader.Expect("0", `SELECT count(*) FROM message_embeddings`)
		})
	}
}

func TestAPublishersFailedDownloadIsNotTheReadersProblem(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.AddGuild("Lab").Text("general").Attach("see this", discordtest.TextFile("a.txt", "notes"))
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteCDN, Status: 404})
	e.Sync()
	e.Run("query", "status").Exit(3)
	e.Run("snapshot", "--public-only", "pub").OK()
	reader := e.Another()
	reader.Run("merge", e.Path("pub")).OK()
	reader.Expect("failed", `SELECT text_status FROM message_attachments`)
	reader.Run("query", "status").OK()
}

func TestRowsCollectedAfterAMergeOutlastItsWithdrawal(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	guild := e.Discord.AddGuild("Lab")
	general, ada := guild.Text("general"), guild.AddMember("ada")
	general.Send(discordtest.MessageSpec{Content: "hello", Mentions: []*discordtest.Member{ada}, Files: []discordtest.File{
		discordtest.TextFile("a.txt", "notes"), {Name: "b.png", Type: "image/png", Body: "dots"},
	}}).Reply("hello back")
	reader := e.Another()
	reader.Run("merge", mergePublish(e)).OK()
	reader.Sync().OK()
	rows := func() (all []string) {
		for _, table := range []string{"guilds", "channels", "members", "messages", "message_attachments", "mention_events"} {
			all = append(all, reader.Table(table)...)
		}
		return all
	}
	before := rows()
	e.Run("admit", "policy", "withhold", string(general.ID)).OK()
	if reader.Run("merge", mergePublish(e)).OK(); !slices.Equal(rows(), before) {
		t.Errorf("got %q\nwant %q", rows(), before)
	}
}

func TestPublishTakesOverABranchWithoutPassingOnItsPrivateFiles(t *testing.T) {
	t.Parallel()
	e, _, bare := mergeHosted(t)
	old := mergeNewSource(e, "old").set("messages", mergeMessage(100, "11", "private"))
	old.publisher = ""
	old.write()
	for _, name := range []string{"media/attachments/ab/private.gz", "embeddings/p/m/v/000000.jsonl.gz", "producer.json", "README.md"} {
		old.put(name, []byte("made from the whole archive"))
	}
	mergeGit(e, old.dir, "init", "--quiet", "--initial-branch=trunk")
	mergeGit(e, old.dir, "add", "--all")
	mergeGit(e, old.dir, "commit", "--message", "Publish")
	mergeGit(e, old.dir, "tag", "spring")
	mergeGit(e, old.dir, "push", "--quiet", "--tags", bare, "trunk")
	e.Run("git", "clone", "--quiet", bare, "pub").OK()

	adopted := e.Run("scripts/publish", "--public-only", "--adopt", "pub").OK()
	for name := range strings.Lines(mergeGit(e, bare, "ls-tree", "--name-only", "trunk")) {
		if !slices.Contains([]string{"README.md", "manifest.json", "tables"}, strings.TrimSpace(name)) {
			t.Errorf("the public commit has %s", name)
		}
	}
	adopted.Says("README.md", "spring")
	mergeGit(e, bare, "tag", "--delete", "spring")
	mergeGit(e, "pub", "tag", "--delete", "spring")
	e.Run("scripts/publish", "--public-only", "--include-nsfw", "pub").OK().Quiet()
}
