package display

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"guildpipe/lib/jsontext"
)

// Format is a way to write rows.
type Format string

// The formats.
const (
	Table  Format = "table"
	NDJSON Format = "ndjson"
	CSV    Format = "csv"
)

// ChooseFormat reads a --format value. With none, a terminal gets a table and
// anything else NDJSON.
func ChooseFormat(name string, screen Screen) (Format, error) {
	switch f := Format(strings.ToLower(name)); {
	case f == Table, f == NDJSON, f == CSV:
		return f, nil
	case f != "":
		return "", fmt.Errorf("unknown format %q; use table, ndjson or csv", name)
	case screen.Terminal:
		return Table, nil
	}
	return NDJSON, nil
}

// An Output is where results go, and in what form.
type Output struct {
	io.Writer
	Format Format
	Screen Screen
}

// Rows writes rows of a fixed set of columns, in constant memory.
type Rows interface {
	// Write takes one value for each column, and does not keep the slice.
	Write(row ...Value) error
	// Close writes what is buffered. It does not close the output.
	Close() error
}

// Rows starts a result with the named columns.
func (o Output) Rows(columns ...string) Rows {
	w := bufio.NewWriterSize(o.Writer, 64<<10)
	switch o.Format {
	case Table:
		return newTable(w, o.Screen, columns)
	case CSV:
		return &csvRows{w: csv.NewWriter(w), header: columns}
	default:
		return newJSONRows(w, columns)
	}
}

type jsonRows struct {
	w    *bufio.Writer
	keys []string // each with its quotes and colon
	line []byte
}

func newJSONRows(w *bufio.Writer, columns []string) *jsonRows {
	rows := &jsonRows{w: w}
	for _, name := range columns {
		// A repeated key would hide a value from most readers.
		key := string(jsontext.AppendString(nil, name)) + ":"
		for n := 2; slices.Contains(rows.keys, key); n++ {
			key = string(jsontext.AppendString(nil, fmt.Sprintf("%s_%d", name, n))) + ":"
		}
		rows.keys = append(rows.keys, key)
	}
	return rows
}

func (r *jsonRows) Write(row ...Value) error {
	line := r.line[:0]
	line = append(line, '{')
	for i, v := range row {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(line, r.keys[i]...)
		switch v.kind {
		case null:
			line = append(line, "null"...)
		case text:
			line = jsontext.AppendString(line, v.s)
		case number, literal:
			line = append(line, v.s...)
		}
	}
	line = append(line, '}', '\n')
	r.line = line
	_, err := r.w.Write(SafeJSON(line))
	return err
}

func (r *jsonRows) Close() error { return r.w.Flush() }

// SafeJSON escapes the controls U+0080 to U+009F, which JSON allows in a string
// and some terminals obey. The value is the same. It returns b if there are none.
func SafeJSON(b []byte) []byte {
	var safe []byte
	done := 0
	for i := 0; ; {
		n := bytes.IndexByte(b[i:], 0xC2)
		if i += n + 1; n < 0 || i == len(b) {
			break
		}
		if b[i] >= 0x80 && b[i] <= 0x9F {
			safe = fmt.Appendf(append(safe, b[done:i-1]...), `\u%04x`, b[i])
			done = i + 1
		}
	}
	if safe == nil {
		return b
	}
	return append(safe, b[done:]...)
}

type csvRows struct {
	w      *csv.Writer
	header []string // nil once it is written
	record []string
}

func (r *csvRows) start() error {
	if r.header == nil {
		return nil
	}
	for _, name := range r.header {
		r.record = append(r.record, inert(name))
	}
	r.header = nil
	return r.w.Write(r.record)
}

func (r *csvRows) Write(row ...Value) error {
	if err := r.start(); err != nil {
		return err
	}
	r.record = r.record[:0]
	for _, v := range row {
		if v.kind != number {
			v.s = inert(v.s)
		}
		r.record = append(r.record, v.s)
	}
	return r.w.Write(r.record)
}

func (r *csvRows) Close() error {
	if err := r.start(); err != nil {
		return err
	}
	r.w.Flush()
	return r.w.Error()
}

// inert returns text that a spreadsheet takes as text and a terminal does not
// obey. Line breaks and tabs stay; an apostrophe guards a would-be formula.
func inert(s string) string {
	s = strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return r
		}
		return visible(r)
	}, strings.ReplaceAll(s, "\r\n", "\n"))
	if first, _ := utf8.DecodeRuneInString(strings.TrimLeft(s, " ")); strings.ContainsRune("=+-@\t\n＝＋－＠", first) {
		return "'" + s
	}
	return s
}
