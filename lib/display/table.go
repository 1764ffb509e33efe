package display

import (
	"bufio"
	"slices"
	"strings"
)

const (
	gutter = "  "
	// A table sizes its columns from its first rows, and streams the rest.
	sampleRows  = 1000
	sampleBytes = 4 << 20
	// No column is squeezed below this width, which holds an id.
	narrowest = 19
)

type table struct {
	w      *bufio.Writer
	screen Screen
	header []Value
	held   [][]Value
	bytes  int
	widths []int // nil until the columns are sized
}

func newTable(w *bufio.Writer, screen Screen, columns []string) *table {
	t := &table{w: w, screen: screen}
	for _, name := range columns {
		t.header = append(t.header, Text(Safe(name)))
	}
	return t
}

func (t *table) Write(row ...Value) error {
	row = slices.Clone(row)
	for i := range row {
		row[i].s = Safe(row[i].s)
		t.bytes += len(row[i].s)
	}
	if t.widths != nil {
		return t.print(row, Plain)
	}
	if t.held = append(t.held, row); len(t.held) < sampleRows && t.bytes < sampleBytes {
		return nil
	}
	return t.release()
}

func (t *table) Close() error {
	if t.widths == nil && len(t.header) > 0 {
		if err := t.release(); err != nil {
			return err
		}
	}
	return t.w.Flush()
}

// release sizes the columns and prints the rows that were held for that.
func (t *table) release() error {
	t.widths = make([]int, len(t.header))
	for i := range t.header {
		t.widths[i] = Width(t.header[i].s)
		for _, row := range t.held {
			t.widths[i] = max(t.widths[i], Width(row[i].s))
			if row[i].kind == number {
				t.header[i].kind = number
			}
		}
	}
	t.squeeze()
	err := t.print(t.header, Bold)
	for i := 0; i < len(t.held) && err == nil; i++ {
		err = t.print(t.held[i], Plain)
	}
	t.held = nil
	return err
}

// squeeze narrows the widest columns until the table fits the screen, if it can.
func (t *table) squeeze() {
	if t.screen.Width == 0 {
		return
	}
	excess := len(gutter)*(len(t.widths)-1) - t.screen.Width
	for i := range t.widths {
		t.widths[i] = min(t.widths[i], max(t.screen.Width, narrowest))
		excess += t.widths[i]
	}
	for ; excess > 0 && slices.Max(t.widths) > narrowest; excess-- {
		t.widths[slices.Index(t.widths, slices.Max(t.widths))]--
	}
}

func (t *table) print(row []Value, style Style) error {
	var line strings.Builder
	for i, v := range row {
		if t.screen.Width > 0 && v.kind != number {
			v.s = Truncate(v.s, max(t.widths[i], narrowest))
		}
		pad := strings.Repeat(" ", max(t.widths[i]-Width(v.s), 0))
		if v.kind == number {
			line.WriteString(pad + t.screen.Paint(style, v.s) + gutter)
		} else {
			line.WriteString(t.screen.Paint(style, v.s) + pad + gutter)
		}
	}
	_, err := t.w.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	return err
}
