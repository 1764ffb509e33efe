// Package display writes results for people and for other programs: tables,
// NDJSON and CSV. Whatever it is given stays text: nothing in it can steer a
// terminal or start a spreadsheet formula.
package display

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const ellipsis = "…"

// Safe returns s as one line that a terminal shows and does not obey. Line
// breaks and tabs become spaces, other controls become visible, and the
// characters that reorder the text around them are dropped.
func Safe(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t', r == '\n', r == '\r', r == 0x2028, r == 0x2029:
			return ' '
		case unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return visible(r)
	}, s)
}

// visible returns a picture of r if it is a control, and r otherwise.
func visible(r rune) rune {
	switch {
	case r < ' ':
		return '␀' + r
	case unicode.IsControl(r):
		return utf8.RuneError
	}
	return r
}

// Width returns how many columns a terminal gives to s, which must be safe.
func Width(s string) int { return uniseg.StringWidth(s) }

// Truncate cuts s, which must be safe, to at most width columns, and marks the cut.
func Truncate(s string, width int) string {
	if fit(s, width) == len(s) {
		return s
	}
	return s[:fit(s, width-1)] + ellipsis
}

// fit returns how many bytes of s fit in width columns, keeping characters whole.
func fit(s string, width int) int {
	for rest, state := s, -1; rest != ""; {
		end := len(s) - len(rest)
		var w int
		_, rest, w, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if width -= w; width < 0 {
			return end
		}
	}
	return len(s)
}

// Wrap breaks s, which must be safe, into lines of at most width columns, at
// the places where its script allows a break. The lines add up to s, so one
// may end in spaces, which do not count.
func Wrap(s string, width int) []string {
	width = max(width, 2) // Room for any one character.
	var lines []string
	start, end, used := 0, 0, 0
	for end < len(s) {
		word := firstWord(s[end:])
		ink := strings.TrimRight(word, " ")
		if used > 0 && used+Width(ink) > width {
			lines, start, used = append(lines, s[start:end]), end, 0
		}
		for n := fit(ink, width); n > 0 && n < len(ink); n = fit(ink, width) {
			lines = append(lines, s[start:end+n])
			start, end, ink, word = end+n, end+n, ink[n:], word[n:]
		}
		end, used = end+len(word), used+Width(word)
	}
	return append(lines, s[start:])
}

// firstWord returns s up to the first place where a line may break. Unicode
// allows that after a slash or a hyphen too, but a link must stay whole.
func firstWord(s string) string {
	for rest, state := s, -1; ; {
		_, rest, _, state = uniseg.FirstLineSegmentInString(rest, state)
		end := len(s) - len(rest)
		if rest == "" || s[end-1] == ' ' || s[end-1] >= utf8.RuneSelf || rest[0] >= utf8.RuneSelf {
			return s[:end]
		}
	}
}
