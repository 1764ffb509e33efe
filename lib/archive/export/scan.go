// Package export reads the archive for publishing, and keeps what the archive
// remembers about its publications.
package export

import (
	"database/sql"
	"fmt"
	"strings"

	"guildpipe/lib/publication"
)

// scanner reads a table's rows from queries that select columnsOf it, and then
// whatever extra receives. It refuses values that a publication cannot hold.
type scanner struct {
	table *publication.Table
	cells []any
	dest  []any
}

func newScanner(table *publication.Table, extra ...any) *scanner {
	s := &scanner{table: table, cells: make([]any, len(table.Columns))}
	for i := range s.cells {
		s.dest = append(s.dest, &s.cells[i])
	}
	s.dest = append(s.dest, extra...)
	return s
}

// columnsOf lists a table's columns for a query that calls the table t.
func columnsOf(table *publication.Table) string {
	return "t." + strings.Join(table.ColumnNames(), ", t.")
}

func (s *scanner) row(rows *sql.Rows) (publication.Row, error) {
	row := publication.Row{Table: s.table, Values: make([]publication.Value, len(s.cells))}
	return row, s.into(rows, row.Values)
}

func (s *scanner) into(rows *sql.Rows, values []publication.Value) error {
	if err := rows.Scan(s.dest...); err != nil {
		return err
	}
	for i, cell := range s.cells {
		column := &s.table.Columns[i]
		fits := false
		switch cell := cell.(type) {
		case string:
			values[i], fits = publication.Value{Text: cell}, column.Type == publication.Text
		case int64:
			values[i] = publication.Value{Int: cell}
			fits = column.Type == publication.Integer && -publication.MaxInteger <= cell && cell <= publication.MaxInteger
		case nil:
			values[i], fits = publication.Value{Null: true}, column.Nullable
		}
		if !fits {
			return s.refuse(i)
		}
	}
	return nil
}

func (s *scanner) refuse(i int) error {
	var key []string
	for _, name := range s.table.Key {
		key = append(key, fmt.Sprintf("%s %#v", name, s.cells[s.table.Index(name)]))
	}
	want := "text"
	if s.table.Columns[i].Type == publication.Integer {
		want = "an integer below 2^53"
	}
	return fmt.Errorf("%s.%s is not %s in the row with %s, so it cannot be published; correct it with SQL",
		s.table.Name, s.table.Columns[i].Name, want, strings.Join(key, ", "))
}
