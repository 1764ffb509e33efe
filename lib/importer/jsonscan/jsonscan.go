// Package jsonscan walks JSON of any size in constant memory. The caller steps
// into the objects and arrays that may be huge, and takes the rest as text.
package jsonscan

import (
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
)

const (
	// MaxValue limits a value that is taken whole, white space aside.
	MaxValue = 8 << 20
	// maxDepth leaves room for the records that a value will be nested in.
	maxDepth = jsontext.MaxDepth - 16
)

// ErrCutOff reports input that ends inside a value.
var ErrCutOff = errors.New("the file is cut off")

// A ValueError was read to its end but cannot be used. The scanner can go on.
type ValueError struct{ Cause error }

func (e *ValueError) Error() string { return e.Cause.Error() }
func (e *ValueError) Unwrap() error { return e.Cause }

// ErrTooLarge is the fault of a value past MaxValue.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxValue>>20)

// Scanner reads a sequence of JSON documents.
type Scanner struct {
	// Lines makes a line break inside a document an error, so that after a
	// broken line SkipLine finds the next document.
	Lines bool

	r      io.Reader
	err    error  // what r said last
	buffer []byte // backs rest
	rest   []byte // read, and not yet scanned
	value  []byte
	line   int
	depth  int
}

// New returns a scanner at the start of r.
func New(r io.Reader) *Scanner { return &Scanner{r: r, buffer: make([]byte, 64<<10), line: 1} }

// Line returns the number of the line that the scanner stands on.
func (s *Scanner) Line() int { return s.line }

func (s *Scanner) fill() bool {
	for len(s.rest) == 0 && s.err == nil {
		var n int
		n, s.err = s.r.Read(s.buffer)
		s.rest = s.buffer[:n]
	}
	return len(s.rest) > 0
}

// ended explains why there is no more input, where more is due.
func (s *Scanner) ended() error {
	if errors.Is(s.err, io.EOF) || errors.Is(s.err, io.ErrUnexpectedEOF) {
		return ErrCutOff
	}
	return s.err
}

// Peek returns the first byte of the next token, or io.EOF between documents.
func (s *Scanner) Peek() (byte, error) {
	for ; s.fill(); s.rest = s.rest[1:] {
		switch c := s.rest[0]; c {
		case ' ', '\t', '\r':
		case '\n':
			if s.Lines && s.depth > 0 {
				return 0, jsontext.ErrSyntax
			}
			s.line++
		default:
			// A byte order mark can stand between documents, where files were joined.
			if s.depth > 0 || (c != 0xEF && c != 0xBB && c != 0xBF) {
				return c, nil
			}
		}
	}
	if s.depth == 0 && errors.Is(s.err, io.EOF) {
		return 0, io.EOF
	}
	return 0, s.ended()
}

// SkipLine drops what is left of the current line.
func (s *Scanner) SkipLine() {
	for s.fill() && s.rest[0] != '\n' {
		s.rest = s.rest[1:]
	}
}

// Documents calls each at the start of every document, which it must consume.
func (s *Scanner) Documents(each func() error) error {
	for {
		_, err := s.Peek()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = each()
		}
		if err != nil {
			return err
		}
	}
}

// Array calls each at the start of every element, which it must consume.
func (s *Scanner) Array(each func() error) error { return s.list('[', ']', each) }

// Object calls each at the start of every member's value, which it must consume.
func (s *Scanner) Object(each func(key gjson.Result) error) error {
	return s.list('{', '}', func() error {
		key, err := s.Value()
		if _, bad := errors.AsType[*ValueError](err); bad || (err == nil && key[0] != '"') {
			return jsontext.ErrSyntax
		} else if err != nil {
			return err
		}
		if err := s.expect(':'); err != nil {
			return err
		}
		return each(gjson.Parse(key))
	})
}

func (s *Scanner) list(open, shut byte, each func() error) error {
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > maxDepth {
		return jsontext.ErrTooDeep
	}
	for separator := open; ; separator = ',' {
		if err := s.expect(separator); err != nil {
			return err
		}
		c, err := s.Peek()
		if err == nil && (c != shut || separator != open) {
			if err = each(); err == nil {
				c, err = s.Peek()
			}
		}
		if err != nil {
			return err
		}
		if c == shut {
			return s.expect(shut)
		}
	}
}

func (s *Scanner) expect(want byte) error {
	c, err := s.Peek()
	switch {
	case err != nil:
		return err
	case c != want:
		return jsontext.ErrSyntax
	}
	s.rest = s.rest[1:]
	return nil
}

// Value returns the next value, checked, without white space between its tokens.
func (s *Scanner) Value() (string, error) {
	if err := s.scan(); err != nil {
		return "", err
	}
	if len(s.value) > MaxValue {
		return "", &ValueError{ErrTooLarge}
	}
	value := string(s.value)
	if err := jsontext.CheckDepth(value, maxDepth); err != nil {
		return "", &ValueError{err}
	}
	return value, nil
}

// Skip passes over the next value, whatever its size.
func (s *Scanner) Skip() error { return s.scan() }

func (s *Scanner) scan() error {
	c, err := s.Peek()
	if err != nil {
		return err
	}
	if c == ',' || c == ':' || c == ']' || c == '}' {
		return jsontext.ErrSyntax
	}
	s.value = s.value[:0]
	for v := (extent{}); s.fill(); {
		if done, err := s.scanBuffered(&v); done || err != nil {
			return err
		}
		s.value = s.value[:min(len(s.value), MaxValue+1)]
	}
	if s.depth == 0 && class[c] == word && errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.ended()
}

// extent is how far into a value the scanner is.
type extent struct {
	depth           int
	quoted, escaped bool
	gap             bool // white space was dropped just before
}

const (
	word = iota // part of a number, true, false or null
	space
	quote
	opening
	closing
	separating
)

var class = [256]byte{' ': space, '\t': space, '\r': space, '\n': space, '"': quote,
	'{': opening, '[': opening, '}': closing, ']': closing, ',': separating, ':': separating}

// scanBuffered moves bytes to s.value until the value or the buffer ends. It
// only finds the end; what lies between is checked afterwards.
func (s *Scanner) scanBuffered(v *extent) (done bool, err error) {
	in, out, i := s.rest, s.value, 0
	for i < len(in) && !done && err == nil {
		if v.quoted {
			var n int
			n, err = v.inString(in[i:])
			out, i = append(out, in[i:i+n]...), i+n
			done = !v.quoted && v.depth == 0
			continue
		}
		c := in[i]
		if done = v.depth == 0 && len(out) > 0 && class[c] != word; done {
			break
		}
		switch class[c] {
		case space:
			if c == '\n' && s.Lines {
				err = jsontext.ErrSyntax
				continue
			} else if c == '\n' {
				s.line++
			}
			for i++; i < len(in) && in[i] == ' '; {
				i++
			}
			v.gap = true
			continue
		case word:
			if v.gap && class[out[len(out)-1]] == word {
				out = append(out, ' ') // "1 2" must not become 12.
			}
		case quote:
			v.quoted = true
		case opening:
			v.depth++
		case closing:
			v.depth--
			done = v.depth == 0
		}
		out, i, v.gap = append(out, c), i+1, false
	}
	s.rest, s.value = in[i:], out
	return done, err
}

// inString returns how many bytes of b belong to the string that is open.
func (v *extent) inString(b []byte) (int, error) {
	escaped := v.escaped
	for i, c := range b {
		switch {
		case c == '\n':
			return i, jsontext.ErrSyntax
		case escaped:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			v.quoted, v.escaped = false, false
			return i + 1, nil
		}
	}
	v.escaped = escaped
	return len(b), nil
}
