package feed

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/jsontext"
)

// Row is the present state of one row.
type Row struct {
	Table Table
	Key   string // a JSON array of the primary key
	Gone  bool
	// JSON is an object with a member for each column, in the order of their
	// names. It is empty if the row is gone, or is one of a history table:
	// that is evidence, which nothing serves.
	JSON string
}

// Copy calls fn for every row of the given tables.
func Copy(tx *db.Tx, tables []Table, fn func(Row) error) error {
	return eachTable(tx, tables, func(t Table, columns []string) db.Query {
		return tx.Get(fmt.Sprintf(`SELECT json_array(%s), 0, %s FROM %s t`, columnList("t.", t.key()), columnList("t.", columns), t))
	}, fn)
}

// Changed calls fn once for each row of the given tables that has changed since
// a cursor, or returns an error that wraps ErrStartOver without calling it.
func Changed(tx *db.Tx, after Cursor, tables []Table, fn func(Row) error) error {
	seq, err := resume(tx, after)
	if err != nil {
		return err
	}
	return eachTable(tx, tables, func(t Table, columns []string) db.Query {
		key := t.key()
		match := make([]string, len(key))
		for i, column := range key {
			match[i] = fmt.Sprintf(`t.%s = json_extract(c.row_key, '$[%d]')`, column, i)
		}
		return tx.Get(fmt.Sprintf(`SELECT c.row_key, t.%s IS NULL, %s
			FROM (SELECT DISTINCT row_key FROM change_log WHERE seq > ? AND table_name = ?) c LEFT JOIN %s t ON %s`,
			key[0], columnList("t.", columns), t, strings.Join(match, " AND ")), seq, string(t))
	}, fn)
}

// eachTable runs, for each table, a query for a row's key, whether it is gone, and its columns.
func eachTable(tx *db.Tx, tables []Table, query func(Table, []string) db.Query, fn func(Row) error) error {
	for _, t := range Tables() {
		if !slices.Contains(tables, t) {
			continue
		}
		columns, err := t.columns(tx)
		if err != nil {
			return err
		}
		served := t != AttachmentHistory && t != EmbeddingHistory
		if !served {
			columns = t.key()
		}
		row, object := Row{Table: t}, &objectScanner{}
		dest := []any{&row.Key, &row.Gone}
		for _, name := range columns {
			dest = append(dest, memberScanner{object, jsontext.Quote(name)})
		}
		if err := query(t, columns).Each(func(rows *sql.Rows) error {
			object.text, row.JSON = object.text[:0], ""
			if err := rows.Scan(dest...); err != nil {
				return err
			}
			if served && !row.Gone {
				row.JSON = "{" + string(object.text[1:]) + "}"
			}
			return fn(row)
		}); err != nil {
			return err
		}
	}
	return nil
}

// objectScanner gathers a row's members, each after a comma.
type objectScanner struct{ text []byte }

type memberScanner struct {
	object *objectScanner
	name   string // as JSON
}

func (m memberScanner) Scan(value any) error {
	dst := append(append(append(m.object.text, ','), m.name...), ':')
	switch v := value.(type) {
	case nil:
		dst = append(dst, "null"...)
	case string:
		dst = jsontext.AppendString(dst, v)
	case int64:
		dst = strconv.AppendInt(dst, v, 10)
	case float64: // JSON has no infinity.
		dst = strconv.AppendFloat(dst, min(max(v, -math.MaxFloat64), math.MaxFloat64), 'g', -1, 64)
	case []byte:
		dst = jsontext.AppendString(dst, hex.EncodeToString(v))
	default: // The driver parses the text in a column that a user declared as a date.
		dst = jsontext.AppendString(dst, fmt.Sprint(v))
	}
	m.object.text = dst
	return nil
}
