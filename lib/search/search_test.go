package search_test

import (
	"database/sql"
	"slices"
	"strings"
	"testing"

	_ "modernc.org/sqlite"
	"pgregory.net/rapid"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/search"
	"guildpipe/lib/text"
)

func rowOf(fields string) *message.Row {
	raw := `{"id":"1","channel_id":"2","guild_id":"3","author":{"id":"4"},` + fields + `}`
	m, _ := message.Parse(raw)
	p := text.Project(raw, nil)
	m.Parts, m.Normalized, m.TextVersion = p.Parts, p.Normalized, text.Version
	return &m.Row
}

func saying(content string) *message.Row { return rowOf(`"content":` + jsontext.Quote(content)) }

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// index is a real FTS5 table, declared as the archive's is.
type index struct{ *sql.DB }

func newIndex(t testing.TB) index {
	t.Helper()
	d, err := sql.Open("sqlite", ":memory:")
	if err == nil {
		d.SetMaxOpenConns(1)
		_, err = d.Exec(`CREATE VIRTUAL TABLE s USING fts5 (terms, content = '', contentless_delete = 1, tokenize = 'ascii')`)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return index{d}
}

// finds reports whether the index finds row, and fails if Matches disagrees.
func (x index) finds(t failer, q search.Query, row *message.Row) (found bool) {
	t.Helper()
	_, err := x.Exec(`INSERT OR REPLACE INTO s (rowid, terms) VALUES (1, ?)`, search.Terms(row))
	if err == nil {
		err = x.QueryRow(`SELECT count(*) FROM s WHERE s MATCH ?`, q.Expression()).Scan(&found)
	}
	if err != nil {
		t.Fatalf("%s: %v", q.Expression(), err)
	}
	if q.Matches(search.Parts(row)) != found {
		t.Fatalf("the index says %v and Matches does not: %s in %s", found, q.Expression(), search.Terms(row))
	}
	return found
}

func (x index) check(t *testing.T, row *message.Row, want bool, searches ...string) {
	t.Helper()
	for _, words := range searches {
		q, err := search.Parse(words)
		if err != nil {
			t.Fatal(err)
		}
		if x.finds(t, q, row) != want {
			t.Errorf("%s in %q: found = %v", words, row.Normalized, !want)
		}
	}
}

func TestWordsAreFoundHoweverTheyAreTyped(t *testing.T) {
	x := newIndex(t)
	for _, c := range []struct{ content, found, notFound string }{
		{"The Quick\nbrown fox", `quick|FOX the|"quick brown"|qui*|"quick br"*|"quick br*"|fox -dog|“brown fox”|"brown fox`,
			`quickbrown|qui|"brown quick"|fox -quick|fox -"quick brown"|fox -bro*`},
		{"Crème brûlée, Straße, Łódź, İstanbul, Việt", "creme|BRULEE|cre\u0300me|strasse|lodz|istanbul|ıstanbul|viet", "crem"},
		{"ΟΔΌΣ ёлка мой", "οδος|елка|МОЙ", "мои"},
		{"ＡＰＩ ｖ２ ｻｰﾊﾞｰ ﬁle", "api|v2|ＡＰＩ|サーバー|file", "サーハー"},
		{"明日の会議は中止、議題はSQLiteの件", "会議|会|の会議は|中止|sqlite|sqliteの|会議*|中止、議題", "止議|議会|会中"},
		{"서버에서 사회 의견", `서버|사회 의견|"사회 의견"|의`, "회의"},
		{"ฉันชอบกินข้าวผัด", "กิน|ข้าว|ข้าวผัด", "ขาว"},
		{"قَرَأْتُ الكِتَابَ والمدرسة إلى أحمد ٢٠٢٤ جمـــيل", "كتاب|الكتاب|بالكتاب|مدرسه|قرات|احمد|الي|2024|جميل|الك*|كت*", "كتب"},
		{"الوالدة", "والدة", "ولد"},
		{"שָׁלוֹם किताब", "שלום|किताब", "कतब|कुताब"},
		{"ship🚀it 👍🏽 ❤️ 👩‍💻 🇩🇪🇸🇪 <:party_cat:55> 5€", "🚀|ship|👍|👍🏿|❤|👩‍💻|💻|🇩🇪|🇸🇪|:party_cat:|€", "🇪🇸|👎|shipit"},
		{"I don’t write C++ in foo_bar.go, use --force", "don't|c++|c|foo_bar.go|bar|--force", "c#|foo.go"},
		{"Soon™, in HTML", "soon|Soon™|™|html", "soontm|html -soon™"},
		{"plain C and F#", "f#", "c++"},
		{"this AND that, NEAR or NOT terms: x", "AND|NOT|NEAR(or|terms:|^this|(that)|x + this", "this OR absent"},
	} {
		x.check(t, saying(c.content), true, strings.Split(c.found, "|")...)
		x.check(t, saying(c.content), false, strings.Split(c.notFound, "|")...)
	}
}

func TestPhrasesStayWithinAPart(t *testing.T) {
	x := newIndex(t)
	row := rowOf(`"content":"red 会","embeds":[{"title":"議 fox","description":"den"}]`)
	x.check(t, row, true, "red fox den")
	x.check(t, row, false, `"fox den"`, `"fox ¶ den"`, "会議")
}

func TestLabelsAreNotWords(t *testing.T) {
	x := newIndex(t)
	const quote = `,"referenced_message":{"id":"9","content":"any logs"}`
	x.check(t, rowOf(`"content":"here"`+quote), true, "any", `"any logs"`)
	x.check(t, rowOf(`"content":"here"`+quote), false, "reply", "rep*", `"here any"`)
	x.check(t, rowOf(`"content":"reply:soon"`+quote), true, "reply")
	x.check(t, rowOf(`"message_reference":{"type":1},"message_snapshots":[{"message":{"content":"ship"}}]`), false, "forward")
}

func TestUnprojectedTextIsFoundButNotCreditedToTheAuthor(t *testing.T) {
	row := &message.Row{Content: "Ｍine", Normalized: "Mine\nbuild passed\nreply:theirs", Parts: message.NoParts}
	newIndex(t).check(t, row, true, "mine passed theirs")
	want := []text.Part{{Kind: text.Authored, Text: "Mine"}, {Kind: search.Unattributed, Text: "build passed"}, {Kind: text.ReplyContext, Text: "theirs"}}
	if got := search.Parts(row); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestFacetsCannotBeTypedOrForged(t *testing.T) {
	facets := append((search.Pin<<1 - 1).Facets(), search.By("777"), search.In("777"), search.Within("777"))
	for _, facet := range facets {
		if terms := strings.Fields(search.Terms(saying("a " + string(facet)))); slices.Contains(terms, string(facet)) {
			t.Errorf("a message forged %s", facet)
		}
	}
	x := newIndex(t)
	x.check(t, saying("text"), false, string(search.By("4")), string(search.In("2"))+"*", string(search.Within("3")))
}

func TestTraits(t *testing.T) {
	for fields, want := range map[string]search.Traits{
		`"content":"see https://example.org","pinned":true`:                                              search.Link | search.Pin,
		`"attachments":[{"id":"5","filename":"a.PNG"},{"id":"6","content_type":"audio/ogg"}]`:            search.File | search.Image | search.Audio,
		`"embeds":[ ],"poll":null,"sticker_items":[{"id":"5"}]`:                                          search.Sticker,
		`"embeds":[{"type":"hologram"}],"poll":{"question":{}}`:                                          search.Embed | search.Poll,
		`"type":19,"referenced_message":{"content":"http://a","embeds":[{}],"attachments":[{"id":"5"}]}`: search.Reply,
		`"message_reference":{"type":1}`:                                                                 search.Forward,
	} {
		if got := search.TraitsOf(rowOf(fields)); got != want {
			t.Errorf("%s: got %b, want %b", fields, got, want)
		}
	}
}

func TestSearchesWithNothingToFindAreRefused(t *testing.T) {
	for words, cause := range map[string]string{
		"": "nothing to look for", `"" * ->`: "nothing to look for", "-spam": "leave out", strings.Repeat("a ", 300): "limit",
	} {
		if _, err := search.Parse(words); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", words, err)
		}
	}
}

func TestLocateMarksTheOriginalText(t *testing.T) {
	q, _ := search.Parse(`cafe 会議 "a b" b`)
	s := "Café: 明日の会議は a-b"
	spans, which := q.Locate(s)
	var got []string
	for _, span := range spans {
		got = append(got, s[span.Start:span.End])
	}
	if !slices.Equal(got, []string{"Café", "会議", "a-b"}) || len(which) != 4 {
		t.Errorf("got %q, %v", got, which)
	}
}

func TestMatchesAgreesWithTheIndex(t *testing.T) {
	x := newIndex(t)
	pieces := []string{"a", "b", "É", "会", "議", "ال", "كت", "و", "ก", "้", "🇩", "👍", "++", "#", "reply:", "¶", "§", " ", " ", "-", `"`, "*", "\u200b"}
	words := func(t *rapid.T, most int) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, most).Draw(t, "pieces"), "")
	}
	rapid.Check(t, func(t *rapid.T) {
		row := rowOf(`"content":` + jsontext.Quote(words(t, 20)) + `,"embeds":[{"title":` + jsontext.Quote(words(t, 9)) + `}]`)
		for range 10 {
			if q, err := search.Parse(words(t, 4)); err == nil {
				x.finds(t, q, row)
			}
		}
	})
}

// Whatever is typed is a valid expression, and a message finds itself.
func FuzzSearchWords(f *testing.F) {
	for _, seed := range []string{`"a b"* -c`, "NEAR(a b) OR {terms}: ^x", "明日の会議", "الك*", "\xff\x00'", "é\u0301 ｶﾞ"} {
		f.Add(seed, "a b 会議")
	}
	x := newIndex(f)
	f.Fuzz(func(t *testing.T, typed, content string) {
		row := saying(content)
		if q, err := search.Parse(typed); err == nil {
			x.finds(t, q, row)
			spans, _ := q.Locate(content)
			for _, span := range spans {
				if span.Start > span.End || span.End > len(content) {
					t.Fatalf("span %v", span)
				}
			}
		}
		if q, err := search.Parse(`"` + row.Content); err == nil && !strings.ContainsAny(row.Normalized, `"“”„`) && !x.finds(t, q, row) {
			t.Fatalf("%q does not find itself", content)
		}
	})
}
