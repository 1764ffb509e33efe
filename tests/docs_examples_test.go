package tests

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/embedtest"
	"guildpipe/lib/importer/cachetest"
	"guildpipe/lib/pipetest"
)

// The manual's examples are its sh blocks, the "$ " lines of its console blocks,
// and the examples of --help. A block that begins with docsOutside takes a tool
// that the tests do not, and is not run.
const docsOutside = "# Needs "

// docsExamples returns a page's examples, and how many it has that are not run.
func docsExamples(t *testing.T, page string) (examples []string, outside int) {
	text := docsRead(t, page)
	for _, at := range docsFence.FindAllStringSubmatchIndex(text, -1) {
		before, language, block := text[:at[0]], text[at[2]:at[3]], text[at[4]:at[5]]
		switch {
		case strings.HasPrefix(block, docsOutside):
			outside++
		case language == "sh", strings.HasSuffix(before, "\nExamples:\n\n"), strings.HasSuffix(before, "\nExample:\n\n"):
			examples = append(examples, block)
		case language == "console":
			for _, typed := range regexp.MustCompile(`(?m)^\$ (.*)$`).FindAllStringSubmatch(block, -1) {
				examples = append(examples, typed[1]+" | grep -c .") // It must print something.
			}
		}
	}
	return examples, outside
}

// docsMachine is a user's machine that has what the examples take for granted.
type docsMachine struct {
	*pipetest.Env
	// standIns puts loopback servers and real ids in place of made-up ones.
	standIns *strings.Replacer
}

// docsFiles makes the files that examples name from a first sync.
const docsFiles = `
mkdir -p .config/guildpipe exports
echo "$DISCORD_BOT_TOKEN" >.config/guildpipe/token
crawl >monday.ndjson
load monday.ndjson
zstd -q monday.ndjson && cp monday.ndjson.zst tuesday.ndjson.zst
jq -s 'map(select(.record == "page").raw) | add' monday.ndjson | tee page.json saved.json >exports/page.json
echo 'select count(*) from messages' >report.sql
repair text
cp archive.db old.db
snapshot --public-only public
snapshot --public-only pub
git init -q --bare host.git
`

func docsNewMachine(t *testing.T) docsMachine {
	t.Helper()
	for _, tool := range []string{"git", "jq", "sqlite3", "zstd"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("the examples need %s", tool)
		}
	}
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	ada, category := g.AddMember("ada"), g.Category("Talk")
	general, other := category.Text("general"), category.Text("other")
	edited := general.Send(discordtest.MessageSpec{Author: ada, Content: "Did the foghorn stop during the backup?"})
	general.Send(discordtest.MessageSpec{Author: g.AddMember("alice"), Content: "It did, so the release is late.", ReplyTo: edited})
	other.Post("elsewhere")

	if err := os.Symlink(filepath.Join(pipetest.Root(t), "scripts"), e.Path("scripts")); err != nil {
		t.Fatal(err)
	}
	e.WriteFile("package.zip", importZip(t, map[string]string{"page.json": "[" + importAPI(importID(1), general.ID, "zipped", "") + "]"}))
	for _, profile := range []string{".config", "old-laptop"} {
		cachetest.WriteSimple(t, e.Path(profile+"/discord/Cache/Cache_Data"), importPage(2, general.ID, "cached", ""))
	}
	web, endpoint := httptest.NewServer(http.FileServer(http.Dir(e.Path("public")))), embedtest.New(8)
	t.Cleanup(web.Close)
	t.Cleanup(endpoint.Close)
	m := docsMachine{e, strings.NewReplacer(
		"https://example.org/community", web.URL,
		"git@example.org:community/archive.git", e.Path("host.git"),
		"http://localhost:11434", endpoint.URL, "https://api.example.com", endpoint.URL,
		"/path/to/", "",
		"GUILD_ID", string(g.ID), "CATEGORY_ID", string(category.ID), "CHANNEL_ID", string(other.ID),
		"MESSAGE_ID", string(edited.ID), "USER_ID", string(ada.ID),
		"apply batch.ndjson", "test -s batch.ndjson",
		"crawl tail ", "crawl tail --for 50ms ", "--for 55m", "",
	)}
	m.run(docsFiles)
	return m
}

// run requires that every command of an example succeeds.
func (m docsMachine) run(example string) pipetest.Result {
	m.T.Helper()
	script := m.standIns.Replace(example)
	if address := regexp.MustCompile(`\w+(://|@)[a-z]+\.[a-z.]+`).FindString(script); address != "" {
		m.T.Fatalf("%s has no stand-in on loopback", address)
	}
	return m.Run("bash", "-euxo", "pipefail", "-c", script).OK()
}

func TestTheManualsExamplesRun(t *testing.T) {
	t.Parallel()
	// What a page's reader has done before, beyond what every machine has.
	before := map[string]func(docsMachine){
		"docs/subscribing.md": func(m docsMachine) {
			m.run("scripts/publish --public-only --remote git@example.org:community/archive.git pub; rm archive.db*")
		},
		"docs/discrawl.md": func(m docsMachine) {
			old := *m.Env
			old.DB = m.Path("discrawl.db")
			upkeepSchema(&old, 4)
		},
	}
	run, notRun := 0, 0
	for _, page := range docsPages(t) {
		examples, outside := docsExamples(t, page)
		if run, notRun = run+len(examples), notRun+outside; len(examples) == 0 {
			continue
		}
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			m := docsNewMachine(t)
			if prepare := before[page]; prepare != nil {
				prepare(m)
			}
			if page == "README.md" { // Its first example shows the demo's archive.
				m.run(examples[0])
				m.run("rm archive.db*")
				m.Env, examples = m.With("DISCORD_BOT_TOKEN", ""), examples[1:]
			}
			for _, example := range examples {
				m.run(example)
			}
		})
	}
	if notRun*10 > run {
		t.Errorf("%d examples are run and %d are not; keep those under a tenth", run, notRun)
	}
}
