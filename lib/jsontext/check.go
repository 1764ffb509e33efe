// Package jsontext works on JSON as text, so that a provider's bytes are never
// decoded and encoded again.
package jsontext

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"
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
	c := checker{s: s, unnoted: limit}
	return c.document(limit)
}

// checker checks syntax, encoding and depth, and finds the outer values, in one
// pass. Every stage does this to every byte; with a library's pass for each
// question it took a fifth of a pipeline's time.
//
// Its methods take the index at which something begins and return the index
// after it, or -1. room is the number of levels that may still be opened.
type checker struct {
	s       string
	fault   error
	escape  int // the index of the last backslash
	unnoted int // the room at and below which nodes are not noted
	nodes   []node
}

func (c *checker) document(room int) error {
	if end := c.value(c.space(0), room); end >= 0 && c.space(end) == len(c.s) {
		return nil
	}
	return cmp.Or(c.fault, ErrSyntax)
}

func (c *checker) space(i int) int {
	for s := c.s; i < len(s) && s[i] <= ' ' && (s[i] == ' ' || s[i] == '\n' || s[i] == '\r' || s[i] == '\t'); {
		i++
	}
	return i
}

func (c *checker) at(i int, b byte) bool { return uint(i) < uint(len(c.s)) && c.s[i] == b }

func (c *checker) value(i, room int) int {
	if i >= len(c.s) {
		return -1
	}
	switch first := c.s[i]; {
	case first == '"':
		return c.text(i)
	case (first == '{' || first == '[') && room == 0:
		c.fault = ErrTooDeep
		return -1
	case first == '{':
		return c.object(i, room)
	case first == '[':
		return c.array(i, room)
	case strings.HasPrefix(c.s[i:], "null"), strings.HasPrefix(c.s[i:], "true"):
		return i + len("null")
	case strings.HasPrefix(c.s[i:], "false"):
		return i + len("false")
	}
	return c.number(i)
}

// noted is value for one that gets a node.
func (c *checker) noted(key, keyEnd, start, room int) int {
	at := len(c.nodes)
	c.nodes = append(c.nodes, node{})
	end := c.value(start, room)
	c.nodes[at] = node{int32(key), int32(keyEnd), int32(start), int32(end), int32(len(c.nodes) - at - 1)} //nolint:gosec // See maxOutlined.
	return end
}

func (c *checker) object(i, room int) int {
	if i = c.space(i + 1); c.at(i, '}') {
		return i + 1
	}
	for c.at(i, '"') {
		keyEnd := c.text(i)
		if keyEnd < 0 || !c.at(c.space(keyEnd), ':') {
			return -1
		}
		start := c.space(c.space(keyEnd) + 1)
		var end int
		switch {
		case room <= c.unnoted:
			end = c.value(start, room-1)
		case c.escape > i:
			end = c.noted(-(i + 1), keyEnd-1, start, room-1)
		default:
			end = c.noted(i+1, keyEnd-1, start, room-1)
		}
		if end < 0 {
			return -1
		}
		if i = c.space(end); c.at(i, '}') {
			return i + 1
		} else if !c.at(i, ',') {
			return -1
		}
		i = c.space(i + 1)
	}
	return -1
}

func (c *checker) array(i, room int) int {
	if i = c.space(i + 1); c.at(i, ']') {
		return i + 1
	}
	for {
		var end int
		if room <= c.unnoted {
			end = c.value(i, room-1)
		} else {
			end = c.noted(0, 0, i, room-1)
		}
		if end < 0 {
			return -1
		}
		if i = c.space(end); c.at(i, ']') {
			return i + 1
		} else if !c.at(i, ',') {
			return -1
		}
		i = c.space(i + 1)
	}
}

func (c *checker) text(i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for s, i := c.s, i+1; i >= 0 && i < len(s); {
		if i+8 <= len(s) {
			// A high bit marks each of the next eight bytes that is a quote, a
			// backslash, a control or not ASCII. The lowest mark is never false.
			w := binary.LittleEndian.Uint64([]byte(s[i : i+8]))
			marks := (((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones) | (w - ' '*ones) | w) & highs
			if marks == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(marks) / 8
		}
		if s[i] == '"' {
			return i + 1
		}
		i = c.character(i)
	}
	return -1
}

func (c *checker) character(i int) int {
	switch rest := c.s[i:]; {
	case rest[0] < ' ':
		return -1
	case rest[0] != '\\':
		r, size := utf8.DecodeRuneInString(rest)
		if r == utf8.RuneError && size == 1 {
			c.fault = ErrEncoding
			return -1
		}
		return i + size
	case len(rest) >= 2 && strings.IndexByte(`"\/bfnrt`, rest[1]) >= 0:
		c.escape = i
		return i + 2
	case len(rest) >= 6 && rest[1] == 'u' && strings.Trim(rest[2:6], "0123456789abcdefABCDEF") == "":
		c.escape = i
		return i + 6
	}
	return -1
}

func (c *checker) number(i int) int {
	if c.at(i, '-') {
		i++
	}
	if c.at(i, '0') {
		i++
	} else {
		i = c.digits(i)
	}
	if c.at(i, '.') {
		i = c.digits(i + 1)
	}
	if c.at(i, 'e') || c.at(i, 'E') {
		if i++; c.at(i, '+') || c.at(i, '-') {
			i++
		}
		i = c.digits(i)
	}
	return i
}

func (c *checker) digits(start int) int {
	i := start
	for i < len(c.s) && c.s[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return -1
	}
	return i
}
