package publication

import (
	"strconv"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

// MaxInteger is the largest magnitude that every JSON reader takes exactly.
// A writer refuses anything beyond it.
const MaxInteger = 1<<53 - 1

// Value is one cell. Its column's Type says whether Text or Int holds it.
type Value struct {
	Text string
	Int  int64
	Null bool
}

// Row is one row of a table, with a value for each column, in the table's
// order. Messages have a typed form too: message.Row, which encodes alike.
//
// The methods that take a column's name expect one that the table has.
type Row struct {
	Table  *Table
	Values []Value
}

// NewRow returns a row in which each column has its default, else NULL if it
// may, else zero or the empty string.
func (t *Table) NewRow() Row {
	values := make([]Value, len(t.Columns))
	for i, c := range t.Columns {
		if c.Default != nil {
			values[i] = *c.Default
		} else {
			values[i].Null = c.Nullable
		}
	}
	return Row{Table: t, Values: values}
}

// Text returns a text column, or "" for NULL.
func (r Row) Text(column string) string { return r.Values[r.Table.Index(column)].Text }

// ID returns a column that holds an id, or "" for NULL.
func (r Row) ID(column string) snowflake.ID { return snowflake.ID(r.Text(column)) }

// Int returns an integer column, or 0 for NULL.
func (r Row) Int(column string) int64 { return r.Values[r.Table.Index(column)].Int }

// SetText sets a text column. In a nullable one, "" is NULL.
func (r Row) SetText(column, text string) {
	i := r.Table.Index(column)
	r.Values[i] = Value{Text: text, Null: text == "" && r.Table.Columns[i].Nullable}
}

// SetInt sets an integer column.
func (r Row) SetInt(column string, n int64) { r.Values[r.Table.Index(column)] = Value{Int: n} }

// Only returns a new row that shares just the named columns with r.
func (r Row) Only(columns ...string) Row {
	cut := r.Table.NewRow()
	for _, name := range columns {
		i := r.Table.Index(name)
		cut.Values[i] = r.Values[i]
	}
	return cut
}

// ShardKey returns the id that places the row in a shard.
func (r Row) ShardKey() snowflake.ID { return r.Table.ShardKey(r.Text(r.Table.ShardBy)) }

// ShardKey returns the id for a value of the ShardBy column: that value, or for
// sync_state the channel that it is about. Shard keys are ordered by
// snowflake.Compare, which is defined for any text.
func (t *Table) ShardKey(value string) snowflake.ID {
	if t == SyncState {
		id, _ := statekey.Key(value).Channel()
		return id
	}
	return snowflake.ID(value)
}

// AppendJSON appends the row as a shard's line, without the line break: one
// object with every column, keys sorted.
func (r Row) AppendJSON(dst []byte) []byte {
	separator := byte('{')
	for _, i := range r.Table.sorted {
		column, value := &r.Table.Columns[i], &r.Values[i]
		dst = append(append(append(dst, separator, '"'), column.Name...), '"', ':')
		separator = ','
		switch {
		case value.Null:
			dst = append(dst, "null"...)
		case column.Type == Integer:
			dst = strconv.AppendInt(dst, value.Int, 10)
		default:
			dst = jsontext.AppendString(dst, value.Text)
		}
	}
	return append(dst, '}')
}
