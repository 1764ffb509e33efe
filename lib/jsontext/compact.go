package jsontext

import "strings"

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
