package discordtest_test

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/snowflake"
)

type client struct {
	*discordtest.Server
	t *testing.T
}

func start(t *testing.T, options discordtest.Options) client {
	t.Helper()
	s, err := discordtest.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return client{s, t}
}

type answer struct {
	gjson.Result
	status int
	header http.Header
	body   string
	err    error
}

func (c client) fetch(address, token string) answer {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, address, nil)
	if err != nil {
		c.t.Fatal(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bot "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{gjson.ParseBytes(body), response.StatusCode, response.Header, string(body), err}
}

func (c client) get(path string) answer {
	c.t.Helper()
	return c.fetch(c.URL+path, discordtest.Token)
}

func path(c *discordtest.Channel, rest string) string { return "/channels/" + string(c.ID) + rest }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestPagesAreNewestFirstAndCursorsExclusive(t *testing.T) {
	t.Parallel()
	s := start(t, discordtest.Options{})
	c := s.AddGuild("g").Text("c")
	var ids []string
	for content := range strings.FieldsSeq("a b c d e") {
		ids = append(ids, string(c.Post(content).ID))
	}
	for query, want := range map[string]string{
		"limit=2":                  `["e","d"]`,
		"limit=2&after=0":          `["b","a"]`,
		"limit=2&after=" + ids[1]:  `["d","c"]`,
		"limit=2&after=" + ids[4]:  `[]`,
		"limit=9&before=" + ids[2]: `["b","a"]`,
		"limit=3&around=" + ids[2]: `["d","c","b"]`,
	} {
		equal(t, query, s.get(path(c, "/messages?"+query)).Get("#.content").Raw, want)
	}
	for _, query := range []string{"limit=101", "limit=0", "after=x", "after=1&before=9"} {
		equal(t, query, s.get(path(c, "/messages?"+query)).status, http.StatusBadRequest)
	}
	equal(t, "a wrong token", s.fetch(s.URL+"/users/@me", "wrong").status, http.StatusUnauthorized)
}

func TestPermissionsDecideWhatIsServed(t *testing.T) {
	t.Parallel()
	s := start(t, discordtest.Options{})
	g := s.AddGuild("g")
	category := g.AddChannel(discordtest.ChannelSpec{Type: discordtest.Category, Name: "staff", Private: true})
	c := category.Text("c")
	thread := c.Thread("t")
	c.Post("hello")
	equal(t, "public under a private category", c.Truth().Public, true)

	c.SetPublic(false)
	equal(t, "a private channel's thread is public", thread.Truth().Public, false)
	equal(t, "messages of a private channel", s.get(path(c, "/messages")).Get("#").Int(), 1)

	c.DenyHistory()
	equal(t, "a page without history", s.get(path(c, "/messages")).body, "[]")
	equal(t, "the truth without history", len(s.Truth()), 0)

	c.SetReadable(false)
	list := "/guilds/" + string(g.ID) + "/channels"
	equal(t, "the list", s.get(list).Get("#.name").Raw, `["staff"]`)
	equal(t, "a hidden channel", s.get(path(c, "/messages")).Get("code").Int(), discordtest.CodeMissingAccess)
	s.Configure(func(o *discordtest.Options) { o.ListHidden = true })
	equal(t, "the old kind of list", s.get(list).Get("#.name").Raw, `["staff","c"]`)

	g.Bot.SetRoles(g.AddRole("admin", discordtest.Administrator))
	equal(t, "an administrator can read", c.Truth().Readable, true)
	c.Delete()
	equal(t, "a deleted channel's thread", s.get(path(thread, "")).Get("code").Int(), discordtest.CodeUnknownChannel)
}

func TestArchivedThreadsComeInPages(t *testing.T) {
	t.Parallel()
	s := start(t, discordtest.Options{ThreadPage: 2})
	g := s.AddGuild("g")
	c := g.Text("c")
	for i, name := range []string{"a", "b", "c"} {
		c.AddThread(discordtest.ThreadSpec{Name: name, Archived: true, At: time.Now().Add(time.Duration(i-9) * time.Hour)})
	}
	c.AddThread(discordtest.ThreadSpec{Name: "joined", Archived: true, Private: true, Joined: true})
	other := c.AddThread(discordtest.ThreadSpec{Name: "other", Archived: true, Private: true})

	first := s.get(path(c, "/threads/archived/public"))
	equal(t, "first page", first.Get("[threads.#.name,has_more]").Raw, `[["c","b"],true]`)
	cursor := url.QueryEscape(first.Get("threads.1.thread_metadata.archive_timestamp").Str)
	equal(t, "second page", s.get(path(c, "/threads/archived/public?before="+cursor)).Get("[threads.#.name,has_more]").Raw, `[["a"],false]`)
	equal(t, "private threads", s.get(path(c, "/threads/archived/private")).Get("threads.#").Int(), 2)

	g.BotRole.SetPermissions(0)
	equal(t, "private threads, unmanaged", s.get(path(c, "/threads/archived/private")).status, http.StatusForbidden)
	equal(t, "joined threads", s.get(path(c, "/users/@me/threads/archived/private")).Get("threads.#.name").Raw, `["joined"]`)
	equal(t, "an unjoined thread", s.get(path(other, "")).status, http.StatusForbidden)
}

func TestRepliesFollowTheirSourceAndForwardsDoNot(t *testing.T) {
	t.Parallel()
	c := start(t, discordtest.Options{}).AddGuild("g").Text("c")
	source := c.Post("before")
	reply, forward := source.Reply("so"), source.Forward(c)
	source.Edit("after")
	equal(t, "the reply's quote", gjson.Get(reply.JSON(), "referenced_message.content").Str, "after")
	equal(t, "the forward's quote", gjson.Get(forward.JSON(), "message_snapshots.0.message.content").Str, "before")
	source.Delete()
	equal(t, "the quote of a deleted message", gjson.Get(reply.JSON(), "referenced_message").Raw, "null")
}

func TestRawFieldsAreKeptAndBlankedWithoutTheIntent(t *testing.T) {
	t.Parallel()
	s := start(t, discordtest.Options{})
	m := s.AddGuild("g").Text("c").PostRaw(`{"content":"caf\u00e9","novel":{"n":1.0},"poll":{}}`)
	equal(t, "raw fields", gjson.Get(m.JSON(), "[content,novel,tts]").Raw, `["caf\u00e9",{"n":1.0},false]`)
	s.Configure(func(o *discordtest.Options) { o.NoContentIntent = true })
	equal(t, "blanked fields", gjson.Get(m.JSON(), "[content,poll]").Raw, `[""]`)
	equal(t, "the intent's flags", s.get("/applications/@me").Get("flags").Int()>>18&3, 0)
}

func TestAttachmentURLsAreSignedAnewAndExpire(t *testing.T) {
	t.Parallel()
	s := start(t, discordtest.Options{})
	m := s.AddGuild("g").Text("c").Attach("", discordtest.TextFile("a b.txt", "inside"))
	sign := func() string { return gjson.Get(m.JSON(), "attachments.0.url").Str }
	old := sign()
	equal(t, "two fetches give one URL", old == sign(), false)
	equal(t, "the file", s.fetch(old, "").body, "inside")
	equal(t, "an altered URL", s.fetch(strings.Replace(old, "ex=", "ex=1", 1), "").status, http.StatusNotFound)
	s.ExpireURLs()
	equal(t, "an expired URL", s.fetch(old, "").status, http.StatusNotFound)
	equal(t, "the token was seen", s.Stats().CDNSawToken, false)
	equal(t, "a fresh URL", s.fetch(sign(), discordtest.Token).body, "inside")
	equal(t, "the token was seen", s.Stats().CDNSawToken, true)
}

func TestFaultsHitTheChosenRequests(t *testing.T) {
	t.Parallel()
	s := start(t, discordtest.Options{})
	c := s.AddGuild("g").Text("c")
	m := c.Post("old")
	page := path(c, "/messages")

	s.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Skip: 1, Count: 1, Status: 502, Body: discordtest.HTMLPage})
	statuses := [...]int{s.get(path(c, "")).status, s.get(page).status, s.get(page).status, s.get(page).status}
	equal(t, "statuses", statuses, [...]int{200, 200, 502, 200})

	s.Inject(discordtest.Fault{Count: 1, Cut: true})
	equal(t, "a cut body", s.get(page).err, io.ErrUnexpectedEOF)

	s.Inject(discordtest.Fault{Count: 1, RetryAfter: 1500 * time.Millisecond, Scope: discordtest.GlobalScope})
	limited := s.get(page)
	equal(t, "a 429", limited.Get("[retry_after,global]").Raw+limited.header.Get("Retry-After"), "[1.5,true]2")

	s.Inject(discordtest.Fault{Count: 1, After: func(*http.Request) { m.Edit("new") }})
	equal(t, "a stale page", s.get(page).Get("0.content").Str, "old")

	heal := s.Inject(discordtest.Fault{Repeat: true})
	s.get(page)
	equal(t, "a repeated page", s.get(page+"?after="+string(m.ID)).Get("0.content").Str, "new")
	heal()
	equal(t, "after the fault", s.get(page+"?after="+string(m.ID)).body, "[]")
	equal(t, "faults counted", s.Stats().Faults, 6)
}

func TestRateLimitRefusesOnlyAnEmptyBucket(t *testing.T) {
	t.Parallel()
	s := start(t, discordtest.Options{RateLimit: true})
	g := s.AddGuild("g")
	busy, idle := g.Text("busy"), g.Text("idle")
	for remaining, tries := "", 0; ; tries++ {
		got := s.get(path(busy, "/messages"))
		if got.status == http.StatusTooManyRequests {
			equal(t, "remaining before the 429", remaining, "0")
			break
		}
		if remaining = got.header.Get("X-RateLimit-Remaining"); tries > 500 {
			t.Fatal("no request was refused")
		}
	}
	equal(t, "another channel", s.get(path(idle, "/messages")).status, http.StatusOK)
	equal(t, "429s counted", s.Stats().RateLimited, 1)
}

func dump(t *testing.T, seed uint64) (client, string) {
	t.Helper()
	s := start(t, discordtest.Options{})
	s.Generate(discordtest.World{Seed: seed, Messages: 5000, Channels: 20, Threads: 40})
	var out bytes.Buffer
	if err := s.Dump(&out); err != nil {
		t.Fatal(err)
	}
	return s, out.String()
}

func TestASeedGivesOneWorld(t *testing.T) {
	t.Parallel()
	addresses := regexp.MustCompile(`http://127[^"]*`)
	world := func(seed uint64) string {
		_, text := dump(t, seed)
		return addresses.ReplaceAllString(text, "")
	}
	first := world(1)
	equal(t, "one seed, one world", first == world(1), true)
	equal(t, "two seeds, one world", first == world(2), false)
}

func TestGeneratedWorldIsWholeAndKeepsItsCanaryPrivate(t *testing.T) {
	t.Parallel()
	s, text := dump(t, 3)
	truth, lines := s.Truth(), slices.Collect(strings.Lines(text))
	equal(t, "messages", [2]int{len(truth), len(lines)}, [2]int{5000, 5000})
	if size := len(text) / len(lines); size < 900 || size > 1200 {
		t.Errorf("a message averages %d bytes, not about 1 KB", size)
	}
	seen := map[snowflake.ID]bool{}
	for i, want := range truth {
		m := gjson.Parse(lines[i])
		if !gjson.Valid(lines[i]) || m.Get("id").Str != string(want.ID) || m.Get("content").Str != want.Content || seen[want.ID] {
			t.Fatalf("want %+v once, got %s", want, lines[i])
		}
		seen[want.ID] = true
		if !m.Get("message_snapshots").Exists() && strings.Contains(lines[i], discordtest.Canary) == want.Public {
			t.Fatalf("public is %v for %s", want.Public, lines[i])
		}
		if file := m.Get("attachments.0"); strings.HasSuffix(file.Get("filename").Str, ".txt") {
			equal(t, "a file's size", int64(len(s.fetch(file.Get("url").Str, "").body)), file.Get("size").Int())
		}
	}
	for _, part := range []string{`"referenced_message"`, `"message_snapshots"`, `"poll"`, `"footer"`, `"accessory"`, `.txt"`, `"reactions"`} {
		equal(t, "some message has "+part, strings.Contains(text, part), true)
	}
}

func BenchmarkGeneratedMessage(b *testing.B) {
	s, err := discordtest.Start(discordtest.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	s.Generate(discordtest.World{Messages: b.N, Channels: 60, Threads: 400, Members: 5000})
	b.ResetTimer()
	if err := s.Dump(io.Discard); err != nil {
		b.Fatal(err)
	}
}
