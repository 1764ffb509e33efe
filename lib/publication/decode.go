package publication

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/stamp"
)

// Decoder reads one table's lines. It is not safe for concurrent use.
type Decoder struct {
	table    *Table
	blank    Row
	required uint64 // a bit for each column
	ignored  []string
	scanner
	spans []span
}

// span is where a text column lies in the scanner's buffer.
type span struct{ column, from, to int }

// NewDecoder returns a decoder that passes over the ignored keys, and refuses
// any other that is not one of the table's columns.
func (t *Table) NewDecoder(ignored []string) *Decoder {
	d := &Decoder{table: t, blank: t.NewRow(), ignored: ignored}
	for i, c := range t.Columns {
		if c.Required() {
			d.required |= 1 << i
		}
	}
	return d
}

// Decode reads one line into a row that shares no memory with it. Columns that
// the line leaves out get their defaults. For "{}", which stands for no row, it
// returns a Row with no Values.
func (d *Decoder) Decode(line []byte) (Row, error) {
	if !utf8.Valid(line) {
		return Row{}, jsontext.ErrEncoding
	}
	d.in, d.out, d.spans = line, d.out[:0], d.spans[:0]
	if !d.take('{') {
		return Row{}, errors.New("is not a JSON object")
	}
	if d.take('}') {
		return Row{}, d.end()
	}
	row := Row{Table: d.table, Values: slices.Clone(d.blank.Values)}
	var seen uint64
	for place, more := 0, true; more; place, more = place+1, d.take(',') {
		if err := d.member(row, place, &seen); err != nil {
			return Row{}, err
		}
	}
	if !d.take('}') {
		return Row{}, jsontext.ErrSyntax
	}
	texts := string(d.out) // One allocation serves every column.
	for _, s := range d.spans {
		row.Values[s.column] = Value{Text: texts[s.from:s.to]}
	}
	if missing := d.required &^ seen; missing != 0 {
		return Row{}, fmt.Errorf("lacks column %s", d.table.Columns[bits.TrailingZeros64(missing)].Name)
	}
	return row, d.end()
}

func (d *Decoder) member(row Row, place int, seen *uint64) error {
	start := len(d.out)
	if err := d.text(); err != nil {
		return err
	}
	key := d.out[start:]
	d.out = d.out[:start]
	if !d.take(':') {
		return jsontext.ErrSyntax
	}
	i := d.table.sorted[min(place, len(d.table.sorted)-1)] // Right for every line that a current writer makes.
	if d.table.Columns[i].Name != string(key) {
		i = d.table.Index(string(key))
	}
	switch {
	case i < 0 && slices.Contains(d.ignored, string(key)):
		return d.skipValue()
	case i < 0:
		return fmt.Errorf("has the unknown column %.80q", key)
	case *seen&(1<<i) != 0:
		return fmt.Errorf("has column %s twice", key)
	}
	*seen |= 1 << i
	if err := d.value(row, i); err != nil {
		return fmt.Errorf("column %s: %w", d.table.Columns[i].Name, err)
	}
	return nil
}

func (d *Decoder) value(row Row, i int) error {
	switch column := &d.table.Columns[i]; {
	case column.Nullable && d.null():
		return nil
	case column.Type == Integer:
		n, ok := d.integer()
		if !ok {
			return errors.New("has the wrong type: it must be a whole number")
		}
		row.Values[i] = Value{Int: n}
		return nil
	case d.peek() != '"':
		return errors.New("has the wrong type: it must be a string")
	}
	from := len(d.out)
	err := d.text()
	d.spans = append(d.spans, span{i, from, len(d.out)})
	return err
}

// CheckTimes holds a decoded row to the format's rules about clocks and
// tombstones, and turns a blank deleted_at into NULL.
func (r Row) CheckTimes() error {
	if r.Table.Index("deleted_at") < 0 {
		return nil
	}
	deleted := strings.TrimSpace(r.Text("deleted_at"))
	r.SetText("deleted_at", deleted)
	if deleted != "" && stamp.Parse(deleted).IsZero() {
		return fmt.Errorf("column deleted_at: %.40q is not an RFC 3339 time", deleted)
	}
	if r.Table != Guilds && r.Table != Members {
		return nil
	}
	if _, err := time.Parse(time.RFC3339Nano, r.Text("updated_at")); err != nil {
		return fmt.Errorf("column updated_at: %.40q is not an RFC 3339 time", r.Text("updated_at"))
	}
	for _, column := range []string{"deletion_source", "deletion_reason"} {
		if (strings.TrimSpace(r.Text(column)) == "") != (deleted == "") {
			return fmt.Errorf("column %s must be set in a tombstone, and only there", column)
		}
	}
	return nil
}
