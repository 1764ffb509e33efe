package tests

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/display"
	"guildpipe/lib/pipetest"
)

// queryExpect requires that query writes exactly these messages, in this order.
func queryExpect(e *pipetest.Env, args []string, want ...*discordtest.Message) {
	e.T.Helper()
	var ids []string
	for _, m := range want {
		ids = append(ids, string(m.ID))
	}
	if got := queryColumn(e, "id", args...); !slices.Equal(got, ids) {
		e.T.Errorf("query %q\n got %v\nwant %v", args, got, ids)
	}
}

func queryArgs(line string) []string { return strings.Fields(line) }

func TestSearchTakesWordsPhrasesPrefixesAndExclusions(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	c := e.Discord.AddGuild("Lab").Text("general")
	fox, den, foxes := c.Post("red\nfox"), c.Post("the fox has a red den"), c.Post("Foxes OR hounds")
	meeting, cafe, book := c.Post("明日の会議は中止"), c.Post("Ｃafé 🚀"), c.Post("서버에서 الكِتاب")
	e.Sync().OK()

	queryExpect(e, queryArgs("search fox red"), den, fox)
	queryExpect(e, []string{"search", `"red fox"`}, fox)
	queryExpect(e, queryArgs("search redfox"))
	queryExpect(e, queryArgs("search fox*"), foxes, den, fox)
	queryExpect(e, queryArgs("search fox* -den --limit 1"), foxes)
	queryExpect(e, queryArgs("search -- -den fox"), fox)
	queryExpect(e, queryArgs("search 会議"), meeting)
	queryExpect(e, queryArgs("search cafe 🚀"), cafe)
	queryExpect(e, queryArgs("search 서버 كتاب"), book)
	queryExpect(e, queryArgs("search OR"), foxes)
	queryExpect(e, queryArgs("search fox OR hounds"))
	queryExpect(e, []string{"search", `terms:fox NEAR(red den) '); DROP TABLE messages; --`})
}

func TestSearchSaysWhichPartMatched(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	c, ada := g.Text("general"), g.AddMember("ada")
	source := g.Text("plans").Post("ship on Friday")
	source.Forward(c)
	c.Post("any logs?").Reply("here they are")
	c.PostRaw(`{"content":"","poll":{"question":{"text":"Lunch?"},"answers":[{"poll_media":{"text":"Soup"}}]}}`)
	c.PostRaw(`{"content":"nightly","embeds":[{"title":"Build broke"}]}`)
	c.Attach("see", discordtest.TextFile("trace.txt", strings.Repeat("noise ", 300)+"segfault "+strings.Repeat("noise ", 300)))
	c.Send(discordtest.MessageSpec{Content: fmt.Sprintf("ping <@%s> in <#%s>", ada.ID, c.ID), Mentions: []*discordtest.Member{ada}})
	e.Sync().OK()

	for words, want := range map[string][2]string{
		"friday":        {"forward_context", "  forwarded │ ship on [Friday]\n"},
		"logs":          {"reply_context", "  here they are\n  replying to │ any [logs]?\n"},
		"soup":          {"poll_answer", "  poll │ [Soup]\n"},
		"broke nightly": {"authored", "  [nightly]\n  embed │ Build [broke]\n"},
		"segfault":      {"attachment_text", "  in file │ …noise noise"},
		"ping":          {"authored", "  [ping] @ada in #general\n"},
		string(ada.ID):  {"authored", "  ping [@ada] in #general\n"},
	} {
		if got := queryColumn(e, "part", "search", words); len(got) == 0 || got[0] != want[0] {
			t.Errorf("%s matched in %v, want %s", words, got, want[0])
		}
		e.Run("query", "search", words, "--format", "table").OK().Prints(want[1])
	}
	queryExpect(e, queryArgs("search reply"))
	queryExpect(e, queryArgs("search forward"))
	queryExpect(e, []string{"search", `"nightly build"`})

	hit := e.Run("query", "search", "friday", "--channel", "plans").OK().JSON()[0]
	link := fmt.Sprintf("https://discord.com/channels/%s/%s/%s", g.ID, source.Channel.ID, source.ID)
	if hit.Get("link").Str != link || hit.Get("channel").Str != "plans" || hit.Get("guild").Str != "Lab" || hit.Get("author").Str == "" {
		t.Errorf("got %s", hit.Raw)
	}
	narrow := e.With("COLUMNS", "40").Run("query", "search", "segfault", "--format", "table").OK().Prints("[segfault]").Lines()
	for _, line := range narrow[2 : len(narrow)-1] {
		if display.Width(line) > 40 || !strings.Contains(line, "│") {
			t.Errorf("%q is too wide, or could pass for the author's words", line)
		}
	}
}

func TestSearchFilters(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t).With("TZ", "UTC")
	g, other := e.Discord.AddGuild("Lab"), e.Discord.AddGuild("Café")
	ada, emile := g.AddMember("ada"), g.AddMember("emile")
	emile.SetNick("Émile, Jr_")
	dev := g.Category("Work").Text("dev")
	day := func(d int) time.Time { return time.Date(2025, 3, d, 12, 0, 0, 0, time.UTC) }
	first := dev.Send(discordtest.MessageSpec{Content: "topic", Author: ada, At: day(1)})
	second := dev.Send(discordtest.MessageSpec{Content: "topic https://example.org", Author: emile, At: day(2)})
	file := dev.Thread("bugs").Attach("topic", discordtest.File{Name: "a.png", Type: "image/png"})
	hook := g.Text("ci").PostRaw(`{"content":"topic","webhook_id":"4242","author":{"id":"4242","username":"Builder"}}`)
	away := other.Text("lobby").Post("topic")
	e.Sync().OK()

	for _, command := range [][]string{{"search", "topic"}, {"messages", "--reverse"}} {
		check := func(filters string, want ...*discordtest.Message) {
			t.Helper()
			queryExpect(e, append(slices.Clip(command), strings.Split(filters, "|")...), want...)
		}
		check("--guild|CAFÉ", away)
		check("--channel|#dev", file, second, first)
		check("--channel|work|--channel|lobby", away, file, second, first)
		check("--channel|https://discord.com/channels/"+string(g.ID)+"/"+string(file.Channel.ID), file)
		check("--author|ADA|--author|émile, jr_", second, first)
		check("--author|"+string(ada.ID)+"|--guild|"+string(g.ID), first)
		check("--author|builder", hook)
		check("--until|1 Mar 2025", first)
		check("--since|2025-03-02|--until|March 2025", second)
		check("--since|7d", away, hook, file)
		check("--has|link", second)
		check("--has|file,image", file)
		check("--has|video")
	}
}

func TestAWebhooksNameSelectsOnlyWhatWasPostedUnderIt(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	bridge, ada := g.Text("bridge"), g.AddMember("ada")
	post := func(webhook int, name string) *discordtest.Message {
		return bridge.PostRaw(fmt.Sprintf(`{"content":"topic","webhook_id":"%d","author":{"id":"%[1]d","username":%q}}`, webhook, name))
	}
	bob, alice, again := post(4242, "Bob"), post(4242, "Alice"), post(4343, "bob")
	member := bridge.Send(discordtest.MessageSpec{Content: "topic", Author: ada})
	e.Sync().OK()
	for _, command := range []string{"search topic", "search topic --rank", "messages --reverse"} {
		queryExpect(e, queryArgs(command+" --author Alice"), alice)
		queryExpect(e, queryArgs(command+" --author BOB --author ada"), member, again, bob)
		queryExpect(e, queryArgs(command+" --author Alice --author 4242"), alice, bob)
	}
	e.Exec(`UPDATE messages SET deleted_at = created_at WHERE id = ?`, bob.ID)
	queryExpect(e, queryArgs("messages --deleted --author Alice"), alice)
}

func TestSearchInAChannelWithManyThreads(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	help, outside := g.Text("help"), g.Text("other")
	var want []*discordtest.Message
	for i := range 60 {
		want = append(want, help.Thread(fmt.Sprint("case ", i)).Post("topic"))
		outside.Post("topic")
	}
	e.Sync().OK()
	queryExpect(e, queryArgs("messages --channel help"), want...)
	slices.Reverse(want)
	queryExpect(e, queryArgs("search topic --channel help --limit 0"), want...)
	queryExpect(e, queryArgs("search topic --channel help --rank"), want[:20]...)
}

func TestBadSearchesNameTheCause(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	one, two := g.Text("general"), e.Discord.AddGuild("Club").Text("general")
	sam, namesake := g.AddMember("sam"), g.AddMember("samuel")
	namesake.SetNick("Sam")
	own := one.Send(discordtest.MessageSpec{Content: "x", Author: sam})
	e.Sync().OK()

	for args, says := range map[string][]string{
		"x --channel general":       {"2 channels", string(one.ID), string(two.ID), "Club"},
		"x --author sam":            {"2 authors", string(sam.ID), "@samuel"},
		"x --channel gener":         {`no channel "gener"`, "general"},
		"x --channel gen%":          {`no channel "gen%"`},
		"x --author nobody":         {`no author "nobody"`},
		"x --guild 12345":           {`no guild "12345"`},
		"x --since 03/04/2025":      {"--since", "day or the month"},
		"x --until soon":            {"--until", "not a date"},
		"x --since 1d --until 2020": {"not before"},
		"x --has wings":             {"wings", "poll"},
		"x --limit -1":              {"negative"},
		"x -n5":                     {"-n 5"},
		"x --format xml":            {"ndjson"},
		"x --rank --deleted":        {"cannot be ranked"},
		"???":                       {"nothing to look for"},
		"":                          {"give some words"},
	} {
		e.Run("query", queryArgs("search "+args)...).Exit(2).Says(says...)
	}
	queryExpect(e, queryArgs("search x --author @sam --channel general --guild lab"), own)
}

func TestSearchRankAndContext(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	c := g.Text("general")
	c.PostMany(10)
	before, best := c.Post("before"), c.Post("cache cache cache")
	g.Text("other").Post("elsewhere")
	after, worst := c.Post("after"), c.Post("a long story in which the cache is named only once")
	e.Sync().OK()

	queryExpect(e, queryArgs("search cache"), worst, best)
	queryExpect(e, queryArgs("search cache --rank"), best, worst)
	args := queryArgs("search cache --rank -n 1 --context 1")
	queryExpect(e, args, before, best, after)
	if got, id := queryColumn(e, "context_of", args...), string(best.ID); !slices.Equal(got, []string{id, "", id}) {
		t.Errorf("context_of is %q", got)
	}
	e.Run("query", append(args, "--format", "table")...).OK().Prints(": before\n  [cache] [cache] [cache]\n  ┆ ", ": after\n")
}

func TestDeletedMessagesAppearOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	c := e.Discord.AddGuild("Lab").Text("general")
	first, gone, last, unrelated := c.Post("plan one"), c.Post("plan two"), c.Post("plan three"), c.Post("lunch")
	e.Sync().OK()
	e.Exec(`UPDATE messages SET deleted_at = updated_at WHERE id IN (?, ?)`, gone.ID, unrelated.ID)
	e.Exec(`DELETE FROM guildpipe_search WHERE rowid IN (?, ?)`, gone.ID.Int(), unrelated.ID.Int())

	queryExpect(e, queryArgs("search plan"), last, first)
	queryExpect(e, queryArgs("search one --context 1"), first, last)
	queryExpect(e, queryArgs("search plan --deleted"), last, gone, first)
	queryExpect(e, queryArgs("search plan --only-deleted"), gone)
	queryExpect(e, queryArgs("messages"), first, last)
	queryExpect(e, queryArgs("messages --deleted"), first, gone, last, unrelated)
	queryExpect(e, queryArgs("messages --deleted --guild Lab"), first, gone, last, unrelated)
	e.Run("query", "messages", string(gone.ID)).Exit(1).Says("--deleted")
	e.Run("query", "search", "two", "--deleted", "--format", "table").OK().Prints("(deleted)")
}

func TestUsersTextStaysTextInEveryFormat(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	const escape = "\x1b[2J\x1b]8;;x\a\u009b31m\r"
	g := e.Discord.AddGuild("=Lab" + escape)
	c, author := g.Text("+room"+escape), g.AddMember("@me"+escape)
	c.Send(discordtest.MessageSpec{Content: "=cmd|word " + escape, Author: author}).Reply("-1+word" + escape)
	e.Sync().OK()

	for _, args := range [][]string{{"search", "word", "-C", "1"}, {"messages"}, {"channels"}, {"sql", "select content from messages"}} {
		for _, format := range []string{"table", "ndjson", "csv"} {
			out := e.Run("query", append(args, "--format", format)...).OK().Stdout
			if out == "" || strings.ContainsFunc(out, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
				t.Errorf("%s as %s: %q", args[0], format, out)
			}
			if format != "csv" {
				continue
			}
			records, err := csv.NewReader(strings.NewReader(out)).ReadAll()
			if err != nil || slices.ContainsFunc(slices.Concat(records...), func(cell string) bool { return strings.IndexAny(cell, "=+-@") == 0 }) {
				t.Errorf("%s as CSV: %q, %v", args[0], out, err)
			}
		}
	}
}
