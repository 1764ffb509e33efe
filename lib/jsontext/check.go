// Package jsontext works on JSON as text, so that a provider's bytes are never
// decoded and encoded again.
package jsontext

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// MaxDepth is the deepest nesting that Check accepts.
const MaxDepth = 256

// The ways that Check fails.
var (
	ErrSyntax   = errors.New("not valid JSON")
	ErrEncoding = errors.New("not UTF-8; save the file as UTF-8")
	ErrTooDeep  = fmt.Errorf("nested deeper than %d levels", MaxDepth)
)

// Check reports why s is not one JSON value in UTF-8, at most MaxDepth deep.
// The other functions of this package expect text that has passed it.
func Check(s string) error { return CheckDepth(s, MaxDepth) }

// CheckDepth is Check with a lower limit, for a value that will be nested.
func CheckDepth(s string, limit int) error {
	switch {
	case deeper(s, limit): // First, since gjson recurses.
		return ErrTooDeep
	case !utf8.ValidString(s):
		return ErrEncoding
	case !gjson.Valid(s):
		return ErrSyntax
	}
	return nil
}

func deeper(s string, limit int) bool {
	if len(s) <= limit {
		return false
	}
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			i = closingQuote(s, i)
		case '{', '[':
			if depth++; depth > limit {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}

// closingQuote returns the index of the quote that ends the string opened at
// open, or len(s) if there is none.
func closingQuote(s string, open int) int {
	for i := open + 1; ; i++ {
		n := strings.IndexByte(s[i:], '"')
		if n < 0 {
			return len(s)
		}
		i += n
		escaped := false
		for j := i - 1; s[j] == '\\'; j-- {
			escaped = !escaped
		}
		if !escaped {
			return i
		}
	}
}

// Compact returns s without the white space between its tokens.
func Compact(s string) string {
	var out []byte
	kept := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			i = closingQuote(s, i)
		case ' ', '\t', '\r', '\n':
			out = append(out, s[kept:i]...)
			kept = i + 1
		}
	}
	if kept == 0 {
		return s
	}
	return string(append(out, s[kept:]...))
}

// OneLine returns s with no line break in it, and as it is if it has none.
func OneLine(s string) string {
	if strings.IndexByte(s, '\n') < 0 && strings.IndexByte(s, '\r') < 0 {
		return s
	}
	return Compact(s)
}
