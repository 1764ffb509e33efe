package tests

import (
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

// snapshotUnpacked returns the text of every file in a folder whose path begins with prefix.
func snapshotUnpacked(e *pipetest.Env, dir, prefix string) string {
	e.T.Helper()
	var all strings.Builder
	err := fs.WalkDir(os.DirFS(e.Path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(name, prefix) {
			return err
		}
		var file io.Reader = strings.NewReader(e.ReadFile(path.Join(dir, name)))
		if strings.HasSuffix(name, ".gz") {
			if file, err = gzip.NewReader(file); err != nil {
				return err
			}
		}
		_, err = io.Copy(&all, file)
		return err
	})
	if err != nil {
		e.T.Fatal(err)
	}
	return all.String()
}

func snapshotHolds(e *pipetest.Env, dir string, present, absent []string) {
	e.T.Helper()
	publisher := gjson.Get(e.ReadFile(path.Join(dir, "manifest.json")), "guildpipe.publisher").Str
	all := strings.ReplaceAll(snapshotUnpacked(e, dir, ""), publisher, "") // Its random letters may spell a short word.
	for _, word := range present {
		if !strings.Contains(all, word) {
			e.T.Errorf("%s lacks %q", dir, word)
		}
	}
	for _, word := range absent {
		if i := strings.Index(all, word); i >= 0 {
			e.T.Errorf("%s has %q: %s", dir, word, all[max(i-200, 0):min(i+100, len(all))])
		}
	}
}

func TestPublicOnlyHoldsExactlyThePublicMessages(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.Generate(discordtest.World{Seed: 3, Messages: 3000, Channels: 16, Threads: 20, Members: 40})
	e.Sync().OK()
	e.Run("snapshot", "pub", "--public-only").OK().Quiet()
	e.Run("snapshot", "full").OK().Quiet()
	snapshotHolds(e, "full", []string{discordtest.Canary, "hm="}, nil)
	snapshotHolds(e, "pub", []string{"reply_context", "attachment_text"}, []string{discordtest.Canary, "hm="})

	var got, want []string
	rows := snapshotUnpacked(e, "pub", "tables/messages/")
	for line := range strings.Lines(rows) {
		got = append(got, gjson.Get(line, "id").Str+" "+gjson.Get(line, "content").Str)
	}
	for _, m := range e.Discord.Truth() {
		if m.Public {
			want = append(want, string(m.ID)+" "+m.Content)
		}
	}
	slices.Sort(got)
	if slices.Sort(want); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("%d messages are published, and %d are public", len(got), len(want))
	}
	if e.Feed(rows, pipetest.Cmd("project")).OK().Stdout != rows {
		t.Error("project changes published rows")
	}
	if other := snapshotUnpacked(e, "pub", "tables/message_events/") + snapshotUnpacked(e, "pub", "tables/sync_state/"); other != "" {
		t.Errorf("events or sync state are published: %.200s", other)
	}
	var counted int64
	for _, row := range e.Run("snapshot", "--public-only", "--dry-run", "pub").OK().JSON() {
		counted += row.Get("messages").Int()
	}
	if counted != int64(len(want)) {
		t.Errorf("--dry-run counts %d messages of %d", counted, len(want))
	}

	manifest, before := e.ReadFile("pub/manifest.json"), snapshotUnpacked(e, "pub", "tables/")
	e.Sync("--recheck", "all").OK()
	if e.Run("snapshot", "--public-only", "pub").OK().Quiet(); e.ReadFile("pub/manifest.json") != manifest {
		t.Error("a sync that found nothing new changed the publication")
		for line := range strings.Lines(snapshotUnpacked(e, "pub", "tables/")) {
			if !strings.Contains(before, line) {
				t.Fatalf("this row is new: %s", line)
			}
		}
	}
}

func TestWithdrawnTextLeavesThePublicationAndItsQuotes(t *testing.T) {
	t.Parallel()
	type scene struct {
		*pipetest.Env
		source *discordtest.Message
		author *discordtest.Member
	}
	withhold := func(s scene, id string) { s.Run("admit", "policy", "withhold", id).OK() }
	for name, test := range map[string]struct {
		withdraw func(scene)
		also     []string
	}{
		"channel turns private": {func(s scene) { s.source.Channel.SetPublic(false) }, []string{"lounge", "zqfile", "zqauthor"}},
		"channel is hidden":     {func(s scene) { s.source.Channel.SetReadable(false) }, []string{"lounge", "zqfile"}},
		"channel is deleted":    {func(s scene) { s.source.Channel.Delete() }, []string{"lounge", "zqfile"}},
		"message goes missing":  {func(s scene) { s.source.Delete() }, []string{"zqfile", "zqthread"}},
		"message is deleted": {func(s scene) {
			tail := s.Tail()
			s.source.Delete()
			s.Await("1", `SELECT count(*) FROM messages WHERE deleted_at IS NOT NULL`)
			tail.Stop()
		}, []string{"zqfile", "zqthread"}},
		"message is edited":   {func(s scene) { s.source.Edit("tamer") }, nil},
		"message is withheld": {func(s scene) { withhold(s, string(s.source.ID)) }, []string{"zqfile", "zqthread"}},
		"user is withheld":    {func(s scene) { withhold(s, string(s.author.ID)) }, []string{"zqfile", "zqthread", "zqauthor"}},
		"channel is withheld": {func(s scene) { withhold(s, string(s.source.Channel.ID)) }, []string{"lounge", "zqfile"}},
		"channel is excluded": {func(s scene) { s.Run("admit", "policy", "exclude", string(s.source.Channel.ID)).OK() }, []string{"lounge"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := pipetest.New(t)
			g := e.Discord.AddGuild("guild")
			lounge, news, author := g.Text("lounge"), g.Text("news"), g.AddMember("zqauthor")
			source := lounge.Send(discordtest.MessageSpec{
				Content: "zqwords", Author: author, Files: []discordtest.File{{Name: "a.txt", Type: "text/plain", Body: "zqfile"}},
			})
			lounge.AddThread(discordtest.ThreadSpec{Name: "zqthread", From: source})
			source.Reply("answer")
			source.Forward(news)
			news.Post("bystander")
			e.Sync().OK()
			e.Run("snapshot", "--public-only", "pub").OK().Quiet()
			snapshotHolds(e, "pub", append(test.also, "reply:zqwords", "forward:zqwords"), nil)

			test.withdraw(scene{e, source, author})
			e.Sync().OK()
			e.Run("snapshot", "--public-only", "pub").OK()
			snapshotHolds(e, "pub", []string{"bystander"}, append(test.also, "zqwords"))
			if e.Int(`SELECT count(*) FROM messages WHERE raw_json LIKE '%zqwords%'`) == 0 {
				t.Error("the collector lost its evidence")
			}
			if strings.HasSuffix(name, "withheld") {
				e.Run("snapshot", "full").OK()
				snapshotHolds(e, "full", []string{"bystander"}, []string{"zqwords", "zqfile", "zqthread"})
			}
		})
	}
}

func TestDryRunSaysWhyEachChannelStaysOut(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("guild")
	staff := g.AddChannel(discordtest.ChannelSpec{Type: discordtest.Category, Name: "zqstaff", Private: true})
	staff.Text("open\x1b[2J").PostMany(3)
	g.AddChannel(discordtest.ChannelSpec{Name: "zqclosed", Private: true}).Post("zqclosed")
	g.AddChannel(discordtest.ChannelSpec{Name: "adults", NSFW: true}).Post("grown up")
	e.Sync().OK()

	var got []string
	for _, row := range e.Run("snapshot", "--dry-run", "--public-only", "pub").OK().Quiet().JSON() {
		got = append(got, row.Get("[published,messages,left_out,reason]").Raw)
	}
	want := []string{
		`[true,3,0,null]`, `[false,0,0,"@everyone cannot read it; goes as a nameless stub"]`,
		`[false,0,1,"@everyone cannot read it"]`, `[false,0,1,"age-restricted"]`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if table := e.Run("snapshot", "--dry-run", "--format", "table", "pub").OK().Prints("zqclosed").Stdout; strings.Contains(table, "\x1b") {
		t.Error("a channel's name reaches the terminal as a command")
	}
	if _, err := os.Stat(e.Path("pub")); err == nil {
		t.Error("--dry-run made the folder")
	}
	e.Expect("0", `SELECT count(*) FROM guildpipe_publishers`)

	e.Run("snapshot", "--public-only", "--include-nsfw", "pub").OK().Quiet()
	snapshotHolds(e, "pub", []string{"grown up", `"id":"` + string(staff.ID)}, []string{"zq"})
	e.Run("snapshot", "--public-only", "pub").OK().Says("1 of 4 published messages")
	snapshotHolds(e, "pub", nil, []string{"grown up", "adults"})
}
