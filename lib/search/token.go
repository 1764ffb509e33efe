// Package search defines what it means for a message to match some words.
//
// SQLite's index only splits on spaces. Everything else is decided here, by
// one tokenizer that serves the index, the search words and the highlighting
// alike. A change to it takes a rebuild of the index.
package search

import (
	"unicode"
	"unicode/utf8"
)

// Tokens of our own. They are punctuation, which the tokenizer never passes
// on from text, so neither a message nor a search word can forge one.
const (
	partBreak = "¶" // between two parts, so that no phrase spans them
	gap       = "·" // between two runs of a script written without spaces
	plusPlus  = "¡" // the end of "C++"
	sharp     = "¿" // the end of "C#"
)

// class is how the tokenizer treats a character.
type class uint8

const (
	separator class = iota
	letter          // part of a word
	unspaced        // a token by itself, since its script does not show where words end
	symbol          // a token by itself: emoji and the like
	flagHalf        // two make a token
	mark            // belongs to the token before it
	ignored         // accents, vowel points and invisible characters
)

func classOf(r rune) class {
	switch {
	case r >= 0x4E00 && r <= 0x9FFF, r >= 0xAC00 && r <= 0xD7A3:
		return unspaced
	case unicode.Is(ignorable, r):
		return ignored
	case unicode.IsLetter(r), unicode.IsNumber(r):
		if unicode.Is(unspacedScripts, r) {
			return unspaced
		}
		return letter
	case unicode.IsMark(r):
		return mark
	case r >= 0x1F1E6 && r <= 0x1F1FF:
		return flagHalf
	case unicode.Is(newEmoji, r), unicode.In(r, unicode.So, unicode.Sm, unicode.Sc):
		return symbol
	case unicode.Is(unicode.Cf, r):
		return ignored
	}
	return separator
}

// A tokenizer appends the tokens of NFKC text to out, each followed by a space.
type tokenizer struct {
	out []byte
	// spans receives the place in the text of each token, if locate is set.
	spans  []Span
	locate bool

	open  class // of the unfinished token; separator if there is none
	last  class // of the token before it
	start int   // of the unfinished token, in out
	from  int   // and in the text
}

func (t *tokenizer) scan(s string) {
	t.open, t.last = separator, separator
	for i := 0; i < len(s); {
		if s[i] < utf8.RuneSelf {
			i = t.ascii(s, i)
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		t.other(r, s[i:i+size], i)
		i += size
	}
	t.finish(len(s))
}

func isAlphanumeric(c byte) bool { return (c|0x20)-'a' < 26 || c-'0' < 10 }

// ascii consumes at least the byte at i, and returns where it stopped.
func (t *tokenizer) ascii(s string, i int) int {
	if isAlphanumeric(s[i]) {
		if t.open != letter {
			t.begin(letter, i)
		}
		out := t.out
		for ; i < len(s) && isAlphanumeric(s[i]); i++ {
			out = append(out, s[i]|0x20) // Digits have that bit already.
		}
		t.out = out
		return i
	}
	afterWord := t.open == letter
	t.finish(i)
	switch {
	case afterWord && s[i] == '+' && i+1 < len(s) && s[i+1] == '+':
		t.whole(plusPlus, i, i+2)
		return i + 2
	case afterWord && s[i] == '#' && (i+1 == len(s) || !isAlphanumeric(s[i+1])):
		t.whole(sharp, i, i+1)
	}
	return i + 1
}

// other consumes the character r, which is char at offset i of the text.
func (t *tokenizer) other(r rune, char string, i int) {
	switch c := classOf(r); c {
	case ignored:
	case separator:
		t.finish(i)
	case mark:
		if t.open != separator {
			t.out = append(t.out, char...)
		}
	case letter:
		if t.open != letter {
			t.begin(letter, i)
		}
		t.out = appendFolded(t.out, r, char)
	case unspaced:
		if t.open == separator && t.last == unspaced {
			t.whole(gap, i, i)
		}
		t.begin(unspaced, i)
		t.out = append(t.out, char...)
	case flagHalf, symbol:
		if c == flagHalf && t.open == flagHalf {
			t.open = symbol
		} else {
			t.begin(c, i)
		}
		t.out = append(t.out, char...)
	}
}

func (t *tokenizer) begin(c class, i int) {
	t.finish(i)
	t.open, t.start, t.from = c, len(t.out), i
}

func (t *tokenizer) finish(end int) {
	if t.open == separator {
		return
	}
	if t.out[t.start] >= utf8.RuneSelf {
		t.out = append(t.out[:t.start], withoutArticle(t.out[t.start:])...)
	}
	t.whole("", t.from, end)
	t.last, t.open = t.open, separator
}

// whole ends a token with the given text.
func (t *tokenizer) whole(token string, from, to int) {
	t.out = append(append(t.out, token...), ' ')
	if t.locate {
		t.spans = append(t.spans, Span{from, to})
	}
}
