package publication

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
)

// scanner reads the tokens of a line, checking and unescaping in one pass. The
// JSON libraries need three, and turn a lone surrogate into U+FFFD where the
// format says to refuse it.
type scanner struct {
	in  []byte // what is left of the line
	out []byte // the unescaped strings so far
}

var errSurrogate = errors.New("holds half of a surrogate pair, which is no character")

// peek returns the first byte of the next token, or 0.
func (s *scanner) peek() byte {
	for ; len(s.in) > 0; s.in = s.in[1:] {
		if c := s.in[0]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.in = s.in[1:]
	return true
}

func (s *scanner) end() error {
	if s.peek(); len(s.in) > 0 {
		return jsontext.ErrSyntax
	}
	return nil
}

func (s *scanner) null() (found bool) {
	s.peek()
	s.in, found = bytes.CutPrefix(s.in, []byte("null"))
	return found
}

// scalar takes everything up to the next separator.
func (s *scanner) scalar() string {
	s.peek()
	end := max(bytes.IndexAny(s.in, ",} \t\r\n"), 0)
	token := s.in[:end]
	s.in = s.in[end:]
	return string(token)
}

func (s *scanner) integer() (int64, bool) {
	token := s.scalar()
	n, err := strconv.ParseInt(token, 10, 64)
	return n, err == nil && gjson.Valid(token)
}

func (s *scanner) skipValue() error {
	if c := s.peek(); c != '"' && c != '{' && c != '[' {
		return jsontext.Check(s.scalar())
	}
	raw := gjson.GetBytes(s.in, "..0").Raw // The first of a series of values.
	s.in = s.in[len(raw):]
	return jsontext.Check(raw)
}

// text appends the next string to out.
func (s *scanner) text() error {
	if !s.take('"') {
		return jsontext.ErrSyntax
	}
	// No escape is shorter than what it stands for, so the line's length is room enough.
	in, n := s.in, len(s.out)
	out := slices.Grow(s.out, len(in))[:n+len(in)]
	for i := 0; i < len(in); i++ {
		c := in[i]
		switch {
		case c >= ' ' && c != '"' && c != '\\':
		case c == '"':
			s.in, s.out = in[i+1:], out[:n]
			return nil
		case c < ' ' || i+1 == len(in):
			return jsontext.ErrSyntax
		case in[i+1] == '"':
			c, i = '"', i+1
		default:
			r, size, err := unescape(in[i:])
			if err != nil {
				return err
			}
			n, i = n+utf8.EncodeRune(out[n:], r), i+size-1
			continue
		}
		out[n] = c
		n++
	}
	return jsontext.ErrSyntax
}

// unescape reads the escape that in begins with, and returns its length.
func unescape(in []byte) (rune, int, error) {
	if i := strings.IndexByte(`\/bfnrt`, in[1]); i >= 0 {
		return rune("\\/\b\f\n\r\t"[i]), 2, nil
	}
	first, ok := codeUnit(in)
	if !ok {
		return 0, 0, jsontext.ErrSyntax
	}
	if !utf16.IsSurrogate(first) {
		return first, 6, nil
	}
	second, _ := codeUnit(in[6:])
	if r := utf16.DecodeRune(first, second); r != utf8.RuneError {
		return r, 12, nil
	}
	return 0, 0, errSurrogate
}

func codeUnit(in []byte) (rune, bool) {
	if len(in) < 6 || in[0] != '\\' || in[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(in[2:6]), 16, 16)
	return rune(n), err == nil
}
