package search

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// ignorable holds the marks that people leave out when they type a word. The
// marks of other scripts, such as Indic vowels, tell words apart and stay.
var ignorable = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x0300, Hi: 0x036F, Stride: 1}, // accents
		{Lo: 0x0591, Hi: 0x05BD, Stride: 1}, // Hebrew points
		{Lo: 0x05BF, Hi: 0x05C1, Stride: 2},
		{Lo: 0x05C2, Hi: 0x05C4, Stride: 2},
		{Lo: 0x05C5, Hi: 0x05C7, Stride: 2},
		{Lo: 0x0610, Hi: 0x061A, Stride: 1}, // Arabic signs
		{Lo: 0x0640, Hi: 0x0640, Stride: 1}, // tatweel
		{Lo: 0x064B, Hi: 0x065F, Stride: 1}, // Arabic vowels and hamza
		{Lo: 0x0670, Hi: 0x0670, Stride: 1},
		{Lo: 0x06D6, Hi: 0x06ED, Stride: 1},
		{Lo: 0x1AB0, Hi: 0x1AFF, Stride: 1}, // more accents
		{Lo: 0x1DC0, Hi: 0x1DFF, Stride: 1},
		{Lo: 0x20D0, Hi: 0x20FF, Stride: 1}, // keycaps
		{Lo: 0xFE00, Hi: 0xFE0F, Stride: 1}, // variation selectors
		{Lo: 0xFE20, Hi: 0xFE2F, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x1F3FB, Hi: 0x1F3FF, Stride: 1}, // skin tones
		{Lo: 0xE0100, Hi: 0xE01EF, Stride: 1}, // variation selectors
	},
}

// unspacedScripts holds the blocks of the scripts in which a word may lie
// anywhere inside a longer run. Korean has spaces, but attaches its particles.
var unspacedScripts = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x0E00, Hi: 0x109F, Stride: 1}, // Thai, Lao, Tibetan, Myanmar
		{Lo: 0x1100, Hi: 0x11FF, Stride: 1}, // Hangul letters
		{Lo: 0x1780, Hi: 0x17FF, Stride: 1}, // Khmer
		{Lo: 0x1950, Hi: 0x1AAF, Stride: 1}, // Tai scripts
		{Lo: 0x2E80, Hi: 0xA4CF, Stride: 1}, // kana, Bopomofo, Han, Yi
		{Lo: 0xA960, Hi: 0xAADF, Stride: 1}, // Javanese, Cham, extensions
		{Lo: 0xAC00, Hi: 0xD7FF, Stride: 1}, // Hangul
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1}, // more Han
	},
	R32: []unicode.Range32{
		{Lo: 0x1AFF0, Hi: 0x1B16F, Stride: 1}, // historic kana
		{Lo: 0x20000, Hi: 0x3FFFF, Stride: 1}, // more Han
	},
}

// newEmoji holds the block where emoji newer than Go's tables will appear.
var newEmoji = &unicode.RangeTable{R32: []unicode.Range32{{Lo: 0x1F300, Hi: 0x1FAFF, Stride: 1}}}

// appendFolded appends the letter r, which is char, in lower case and without accents.
func appendFolded(dst []byte, r rune, char string) []byte {
	if r == 'й' || r == 'Й' { // A letter of its own, not an accented и.
		return append(dst, "й"...)
	}
	parts := norm.NFD.PropertiesString(char).Decomposition()
	if parts == nil {
		return appendPlain(dst, r)
	}
	for _, part := range string(parts) {
		if !unicode.Is(ignorable, part) {
			dst = appendPlain(dst, part)
		}
	}
	return dst
}

// appendPlain appends the one form that stands for all the ways to type r.
func appendPlain(dst []byte, r rune) []byte {
	r = unicode.ToLower(unicode.ToUpper(r)) // Upper first: ς and ı have no lower form of their own.
	switch r {
	case 'ß':
		return append(dst, "ss"...)
	case 'æ':
		return append(dst, "ae"...)
	case 'œ':
		return append(dst, "oe"...)
	case 'ø':
		r = 'o'
	case 'đ', 'ð':
		r = 'd'
	case 'ł':
		r = 'l'
	case 'ħ':
		r = 'h'
	case 'ٱ':
		r = 'ا'
	case 'ى', 'ی':
		r = 'ي'
	case 'ة':
		r = 'ه'
	case 'ک':
		r = 'ك'
	}
	if r >= 0x0660 && r <= 0x0669 || r >= 0x06F0 && r <= 0x06F9 { // Arabic and Persian digits
		r = '0' + r&0xF
	}
	return utf8.AppendRune(dst, r)
}

// articles are the Arabic definite article and its joined forms. Each is
// taken off only if so many letters remain, since short words that merely
// begin the same way are common.
var articles = []struct {
	prefix string
	remain int
}{{"ال", 2}, {"لل", 2}, {"وال", 3}, {"بال", 3}, {"كال", 3}, {"فال", 3}, {"ولل", 3}}

// withoutArticle strips articles until none is left, so that a word that
// begins like one has the same stem with and without a real one before it.
func withoutArticle(word []byte) []byte {
	for _, a := range articles {
		if rest, ok := bytes.CutPrefix(word, []byte(a.prefix)); ok && utf8.RuneCount(rest) >= a.remain {
			return withoutArticle(rest)
		}
	}
	return word
}
