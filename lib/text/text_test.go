package text_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"guildpipe/lib/snowflake"
	"guildpipe/lib/text"
)

// everything has each kind of part, with its keys in an order unlike the parts'.
const everything = `{
"poll":{"answers":[null,{"poll_media":{"text":"tea"}}],"question":{"text":"drink?"}},
"referenced_message":{"id":"40","content":"earlier","referenced_message":{"id":"39","content":"too deep"}},
"embeds":[null,{"footer":{"text":"foot"},"fields":[{"name":"","value":"v0"},{"value":"v1","name":"n1"}],
  "description":"desc","title":"title","author":{"name":"who"},"url":"https://never.example","provider":{"name":"never"}}],
"attachments":[null,{"filename":"no id"},{"id":"71","filename":"n.md","description":"never"},{"id":"72","filename":"p.gif"}],
"sticker_items":[{"name":"never"}],
"components":[{"type":17,"components":[
  {"type":9,"accessory":{"type":11,"description":"thumb"},"components":[{"type":10,"content":"head"}]},
  {"type":97,"content":"never"},
  {"type":12,"items":[{},{"description":"pic"}]},
  {"type":1,"components":[{"type":3,"placeholder":"never"},{"type":2,"url":"https://b.example","label":"go"}]}]}],
"flags":32772,"content":"body"}`

func describe(parts []text.Part) []string {
	var lines []string
	for _, p := range parts {
		lines = append(lines, strings.TrimSpace(strings.Join([]string{string(p.Kind), p.Path, p.Text, string(p.AttachmentID + p.MessageID)}, " ")))
	}
	return lines
}

func TestPartsAreAttributedAndOrdered(t *testing.T) {
	for name, c := range map[string]struct {
		raw        string
		parts      []string
		normalized string
	}{
		"every kind": {everything, []string{
			"authored /content body",
			"component_text /components/0/components/0/components/0/content head",
			"component_description /components/0/components/0/accessory/description thumb",
			"component_description /components/0/components/2/items/1/description pic",
			"component_label /components/0/components/3/components/1/label go",
			"component_url /components/0/components/3/components/1/url https://b.example",
			"attachment_filename /attachments/0/filename n.md 71",
			"attachment_text message_attachments/text_content one\ntwo 71",
			"attachment_filename /attachments/1/filename p.gif 72",
			"embed_author /embeds/1/author/name who",
			"embed_title /embeds/1/title title",
			"embed_description /embeds/1/description desc",
			"embed_field_value /embeds/1/fields/0/value v0",
			"embed_field_name /embeds/1/fields/1/name n1",
			"embed_field_value /embeds/1/fields/1/value v1",
			"embed_footer /embeds/1/footer/text foot",
			"reply_context /referenced_message/content earlier 40",
			"poll_question /poll/question/text drink?",
			"poll_answer /poll/answers/1/poll_media/text tea",
		}, "body\nhead\nthumb\npic\ngo\nhttps://b.example\nn.md\none two\np.gif\nwho\ntitle\ndesc\nv0\nn1\nv1\nfoot\nreply:earlier\ndrink?\ntea"},
		"forward": {
			`{"message_snapshots":[null,{"message":{"content":"passed on","embeds":[{"title":"never"}]}}],
			"referenced_message":{"id":"8","content":"old form"},"message_reference":{"type":1,"message_id":"6"}}`,
			[]string{"forward_context /referenced_message/content old form 8", "forward_context /message_snapshots/1/message/content passed on 6"},
			"forward:old form\nforward:passed on",
		},
		"snapshot without a forward":  {`{"message_snapshots":[{"message":{"content":"x"}}],"message_reference":{"type":0}}`, nil, ""},
		"components without the flag": {`{"flags":4,"components":[{"type":10,"content":"x"}]}`, nil, ""},
		"blank quote has no label": {
			`{"content":"a","referenced_message":{"id":"2","content":"\u200b"}}`,
			[]string{"authored /content a", "reply_context /referenced_message/content \u200b 2"}, "a",
		},
		"blank body":   {`{"content":"\t","embeds":[{"title":"t"}]}`, []string{"authored /content", "embed_title /embeds/0/title t"}, "t"},
		"wrong shapes": {`{"content":7,"embeds":{"a":{"title":"x"}},"attachments":"x","poll":[1],"referenced_message":null}`, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := text.Project(c.raw, map[snowflake.ID]string{"71": "one\ntwo", "99": "of another message"})
			parts, err := text.ParseParts(got.Parts)
			if err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(describe(parts), c.parts) {
				t.Errorf("parts:\n%s", strings.Join(describe(parts), "\n"))
			}
			if got.Normalized != c.normalized {
				t.Errorf("normalized = %q, want %q", got.Normalized, c.normalized)
			}
		})
	}
}

func TestPartsAreEncodedAsEncodingJSONWould(t *testing.T) {
	type encoded struct {
		Kind         text.Kind    `json:"kind"`
		Path         string       `json:"path"`
		Text         string       `json:"text"`
		AttachmentID snowflake.ID `json:"attachment_id,omitempty"`
		MessageID    snowflake.ID `json:"message_id,omitempty"`
	}
	id := rapid.SampledFrom([]snowflake.ID{"", "12"})
	rapid.Check(t, func(t *rapid.T) {
		var parts []text.Part
		reference := []encoded{}
		for _, s := range rapid.SliceOf(awkward).Draw(t, "texts") {
			p := text.Part{Kind: text.Authored, Path: "/content", Text: s, AttachmentID: id.Draw(t, "a"), MessageID: id.Draw(t, "m")}
			parts, reference = append(parts, p), append(reference, encoded(p))
		}
		want, _ := json.Marshal(reference)
		if got := text.Join(parts).Parts; got != string(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"left\r\nright\tend":      "left right end",
		"  Ｗide ﬂ ① ":             "Wide fl 1",
		"zero\u200dwidth\x00\x7f": "zerowidth",
		"a \ufeff b":              "a b",
		"soft\u00adhy\u2060phen":  "soft\u00adhy\u2060phen",
		"e\xff\u0301":             "é",
		"e\u200b\u0301":           "e\u0301",
		"next\u0085line\u3000":    "next line",
	} {
		if got := text.Clean(in); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
}

var awkward = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{" ", " ", "a", "Z", "<", `"`, "\n", "\x1c", "\x7f", "\xc3", "\u0085", "\u009f", "\u00a0", "\u200c", "\u2028", "\u0301", "ﬃ", "会"})
	return strings.Join(rapid.SliceOf(rapid.OneOf(pieces, pieces, rapid.StringN(1, 1, -1))).Draw(t, "pieces"), "")
})

func TestCleanAgreesWithItsDefinition(t *testing.T) {
	removed := regexp.MustCompile(`[\x00-\x08\x0e-\x1f\x7f-\x{84}\x{86}-\x{9f}\x{200b}-\x{200d}\x{feff}]`)
	spaces := regexp.MustCompile(`[\t-\r \x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}]+`)
	rapid.Check(t, func(t *rapid.T) {
		s := awkward.Draw(t, "s")
		want := removed.ReplaceAllString(norm.NFKC.String(strings.ToValidUTF8(s, "")), "")
		want = strings.Trim(spaces.ReplaceAllString(want, " "), " ")
		if got := text.Clean(s); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestParsePartsRefusesOtherJSON(t *testing.T) {
	for _, in := range []string{"", "null", `{"kind":"authored"}`, `[1]`, `[{"kind":"authored"}`} {
		if parts, err := text.ParseParts(in); err == nil {
			t.Errorf("ParseParts(%q) = %v", in, parts)
		}
	}
}

func FuzzProject(f *testing.F) {
	f.Add(everything, "file text")
	f.Fuzz(func(t *testing.T, raw, file string) {
		got := text.Project(raw, map[snowflake.ID]string{"71": file})
		parts, err := text.ParseParts(got.Parts)
		if err != nil || !utf8.ValidString(got.Normalized) {
			t.Fatalf("%+v: %v", got, err)
		}
		if !utf8.ValidString(raw) || !utf8.ValidString(file) {
			return
		}
		if again := text.Project(raw, text.Extracted(parts)); again != got || text.Join(parts) != got {
			t.Fatalf("first %+v, then %+v", got, again)
		}
	})
}
