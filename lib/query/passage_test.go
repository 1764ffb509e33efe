package query

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"guildpipe/lib/display"
	"guildpipe/lib/search"
)

func TestAnExcerptFitsAndShowsItsMatch(t *testing.T) {
	words, err := search.Parse("needle")
	if err != nil {
		t.Fatal(err)
	}
	filler := rapid.SliceOfN(rapid.SampledFrom([]string{"hay", " ", "干し草", "👩‍🌾", "e\u0301", "\u202e", "<@1>"}), 0, 150)
	rapid.Check(t, func(t *rapid.T) {
		p := passage{text: strings.Join(filler.Draw(t, "before"), "") + " Néedle " + strings.Join(filler.Draw(t, "after"), "")}
		p.spans, _ = words.Locate(p.text)
		if at := strings.Index(p.text, "<@1>"); at >= 0 {
			p.replace(at, at+len("<@1>"), "@somebody")
		}
		cut := p.excerpt(rapid.IntRange(30, 200).Draw(t, "size"))
		width := rapid.IntRange(10, 80).Draw(t, "width")
		lines := cut.lines(display.Screen{}, width, display.Plain)
		if all := strings.Join(lines, ""); !strings.Contains(all, "[Néedle]") || !utf8.ValidString(all) {
			t.Fatalf("got %q", lines)
		}
		for _, line := range lines {
			if display.Width(line) > width {
				t.Fatalf("%q is too wide", line)
			}
		}
	})
}

func TestAMatchKeepsItsColourAcrossLines(t *testing.T) {
	p := passage{text: "say red fox", spans: []search.Span{{Start: 4, End: 11}}}
	screen := display.Screen{Colour: true}
	got := strings.Join(p.lines(screen, 8, display.Plain), "|")
	if want := "say " + screen.Paint(display.Match, "red") + "|" + screen.Paint(display.Match, "fox"); got != want {
		t.Errorf("got %q", got)
	}
}
