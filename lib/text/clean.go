package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Clean returns s as it is searched: valid UTF-8 in NFKC, without controls and
// zero-width characters, with one space between words and none around them.
func Clean(s string) string {
	var room [512]byte
	if cleaned := appendClean(room[:0], s); string(cleaned) != s {
		return string(cleaned)
	}
	return s
}

func appendClean(dst []byte, s string) []byte {
	plain, ascii := survey(s)
	if plain {
		return append(dst, s...)
	}
	if !ascii {
		s = norm.NFKC.String(strings.ToValidUTF8(s, ""))
	}
	start, gap := len(dst), false
	for _, r := range s {
		switch {
		case r > ' ' && r < unicode.MaxASCII:
		case unicode.IsSpace(r):
			gap = len(dst) > start
			continue
		case invisible(r):
			continue
		}
		if gap {
			dst, gap = append(dst, ' '), false
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// survey reports whether s is already clean ASCII, as most messages are, and
// whether it is ASCII at all.
func survey(s string) (plain, ascii bool) {
	plain = true
	last := byte(' ')
	for i := range len(s) {
		c := s[i]
		if c >= utf8.RuneSelf {
			return false, false
		}
		if c < ' ' || c == unicode.MaxASCII || (c^' ')|(last^' ') == 0 {
			plain = false
		}
		last = c
	}
	return plain && last != ' ', true
}

// invisible reports whether r is removed without separating words.
func invisible(r rune) bool {
	return unicode.IsControl(r) || (r >= '\u200b' && r <= '\u200d') || r == '\ufeff'
}
