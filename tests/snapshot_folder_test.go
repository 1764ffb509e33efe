package tests

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

// snapshotScene returns a synced guild with a public and a private channel.
func snapshotScene(t *testing.T) (*pipetest.Env, *discordtest.Channel) {
	t.Helper()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("first")
	open := g.Text("open")
	open.Post("for everyone")
	g.AddChannel(discordtest.ChannelSpec{Name: "staff", Private: true}).Post("zqsecret")
	e.Sync().OK()
	return e, open
}

func snapshotFolder(e *pipetest.Env, name string) {
	e.T.Helper()
	if err := os.MkdirAll(e.Path(name), 0o700); err != nil {
		e.T.Fatal(err)
	}
}

func TestSnapshotRefusesMistakesOnTheCommandLine(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("snapshot", "pub").Exit(1).Says("there is no archive")
	e.Run("snapshot", "--dry-run", "pub").Exit(1).Says("there is no archive")
	for _, args := range [][]string{{}, {"a", "b"}, {"pub", "--public"}, {"pub", "--", "--public-only"}, {"--include-nsfw", "pub"}, {"--guild", "x", "pub"}} {
		e.Run("snapshot", args...).Exit(2)
	}
	for _, name := range []string{e.DB, e.Path("pub")} {
		if _, err := os.Stat(name); err == nil {
			t.Errorf("a refusal made %s", name)
		}
	}
}

func TestAPublicFolderNeverTakesAFullPublication(t *testing.T) {
	t.Parallel()
	e, _ := snapshotScene(t)
	e.Run("snapshot", "pub").OK().Quiet()
	if info, err := os.Stat(e.Path("pub/tables/messages/000000.jsonl.gz")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("a full publication's shard: %v, %v", info, err)
	}
	e.Run("snapshot", "pub", "--public-only").OK().Says("held a full publication")
	e.Run("snapshot", "pub").Exit(1).Says("add --public-only")
	e.Run("snapshot", "--adopt", "pub").Exit(1).Says("add --public-only")
	e.WriteFile("pub/manifest.json", "")
	e.Run("snapshot", "pub").Exit(1).Says("add --public-only")
	e.Run("snapshot", "--public-only", ".").Exit(1).Says("the archive is inside")
	snapshotHolds(e, "pub", []string{"for everyone"}, []string{"zqsecret"})
}

func TestAFolderRemembersItsGuilds(t *testing.T) {
	t.Parallel()
	e, _ := snapshotScene(t)
	e.Run("snapshot", "--public-only", "early").OK()
	second := e.Discord.AddGuild("second")
	second.Text("other").Post("next door")
	e.Sync().OK()
	e.Run("snapshot", "--public-only", "early").OK().Quiet()
	snapshotHolds(e, "early", []string{"for everyone"}, []string{"next door"})

	e.Run("snapshot", "--public-only", "pub").Exit(1).Says("--guild", string(second.ID)+" (second)")
	e.Run("snapshot", "--public-only", "--guild", "5", "pub").Exit(1).Says("no guild 5")
	for _, flags := range [][]string{{"--public-only", "pub"}, {"full"}} {
		e.Run("snapshot", append(flags, "--guild", string(second.ID))...).OK()
		e.Run("snapshot", flags...).OK().Quiet()
		snapshotHolds(e, flags[len(flags)-1], []string{"next door"}, []string{"for everyone", `"first"`})
	}
}

func TestAnothersFolderNeedsAdopt(t *testing.T) {
	t.Parallel()
	e, open := snapshotScene(t)
	pub := e.Path("pub")
	e.Run("snapshot", "--public-only", pub).OK()
	e.Exec(`VACUUM INTO ?`, e.Path("backup.db"))
	open.Post("later")
	e.Sync().OK()
	e.Run("snapshot", "--public-only", pub).OK()
	manifest := e.ReadFile("pub/manifest.json")

	e.Run("snapshot", "--public-only", "--db", "backup.db", pub).Exit(1).Says("sequence 2, ahead of the archive's 1", "--adopt")
	other := e.Another()
	other.Sync().OK()
	other.Run("snapshot", "--public-only", pub).Exit(1).Says("another publisher", "--adopt")
	if e.ReadFile("pub/manifest.json") != manifest {
		t.Fatal("a refusal changed the manifest")
	}
	other.Run("snapshot", "--public-only", "--adopt", pub).OK()
	other.Run("snapshot", "--public-only", pub).OK().Quiet()
	now := gjson.Get(e.ReadFile("pub/manifest.json"), "guildpipe")
	if now.Get("publisher").Str != gjson.Get(manifest, "guildpipe.publisher").Str || now.Get("sequence").Int() != 3 {
		t.Errorf("readers cannot follow: %s", now.Raw)
	}
}

func TestAdoptingClearsWhatAnotherProgramPublished(t *testing.T) {
	t.Parallel()
	e, _ := snapshotScene(t)
	for _, dir := range []string{"pub/tables", "pub/media", "pub/embeddings", "mine/tables"} {
		snapshotFolder(e, dir)
		e.WriteFile(dir+"/old", "zqsecret")
	}
	e.WriteFile("pub/manifest.json", `{"version":1,"tables":[{"name":"messages"}]}`)
	e.WriteFile("pub/README.md", "welcome")
	e.Run("snapshot", "--public-only", "mine").Exit(1).Says("no manifest")
	e.ReadFile("mine/tables/old")
	e.Run("snapshot", "--public-only", "pub").Exit(1).Says("another publisher")
	e.Run("snapshot", "--public-only", "--adopt", "pub").OK().Says("README.md")
	snapshotHolds(e, "pub", []string{"for everyone", "welcome"}, []string{"zqsecret"})
	snapshotFolder(e, "pub/media")
	e.Run("snapshot", "--public-only", "pub").OK().Says("media is not part of the publication")
}

func TestAFullPublicationHasTheArchivesRowsButNoDirectMessages(t *testing.T) {
	t.Parallel()
	e, _ := snapshotScene(t)
	e.Exec(`UPDATE messages SET deleted_at = created_at WHERE content = 'zqsecret';
		INSERT INTO guilds (id, name, raw_json, updated_at) VALUES ('@me', 'zqdm', '{}', '');
		INSERT INTO channels (id, guild_id, kind, name, raw_json, updated_at) VALUES ('8', '@me', 'dm', 'zqdm', '{}', '');
		INSERT INTO messages (id, guild_id, channel_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
			VALUES ('9', '@me', '8', 0, '', 'zqdm', '', '{}', '');
		INSERT INTO message_events VALUES (NULL, '', '8', '10', 'wiretap', '', 'zqdm');
		INSERT INTO sync_state VALUES ('channel:8:latest_message_id', 'zqdm', ''), ('worker:x', 'zqdm', '')`)
	e.Run("snapshot", "full").OK().Quiet()
	snapshotHolds(e, "full", []string{"zqsecret", ":latest_message_id"}, []string{"zqdm", "sync:last_success", "guild:"})
	e.Run("snapshot", "--public-only", "pub").OK().Quiet()
	snapshotHolds(e, "pub", []string{"for everyone"}, []string{"zqdm"})
}

func TestMergedAndImportedRowsNeedAskingOrProveNothing(t *testing.T) {
	t.Parallel()
	e, open := snapshotScene(t)
	e.Load(`{"id":"77","channel_id":"` + string(open.ID) + `","content":"zqimported","author":{"id":"5"},"timestamp":"2020-01-01T00:00:00Z"}`).OK()
	e.Run("snapshot", "--public-only", "pub").OK()
	e.Run("snapshot", "full").OK()
	snapshotHolds(e, "pub", nil, []string{"zqimported"})
	snapshotHolds(e, "full", []string{"zqimported"}, nil)

	reader := e.Another()
	reader.Run("merge", e.Path("pub")).OK()
	reader.Run("snapshot", "own").OK()
	reader.Run("snapshot", "--public-only", "none").OK().Says("nothing is public")
	reader.Run("snapshot", "--public-only", "--include-merged", "mirror").OK().Quiet()
	snapshotHolds(reader, "own", nil, []string{"for everyone", `"first"`})
	if got := snapshotUnpacked(reader, "mirror", "tables/messages/"); !strings.Contains(got, "for everyone") {
		t.Errorf("the mirror has %q", got)
	}
}
