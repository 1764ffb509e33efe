package query

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"guildpipe/lib/archive/find"
	"guildpipe/lib/display"
	"guildpipe/lib/stamp"
)

// SQL writes the result of one statement that reads. values fill its ? marks, as text.
func (r *Reader) SQL(ctx context.Context, statement string, values []string) error {
	return find.Statement(ctx, r.DB, statement, values, func(rows *sql.Rows) error {
		columns, err := rows.Columns()
		if err != nil {
			return err
		}
		out := r.Out.Rows(columns...)
		cells, fields := make([]display.Value, len(columns)), make([]any, len(columns))
		for i := range cells {
			fields[i] = cell{&cells[i]}
		}
		for err == nil && rows.Next() {
			if err = rows.Scan(fields...); err == nil {
				err = out.Write(cells...)
			}
		}
		return cmp.Or(err, out.Close())
	})
}

// A cell is a destination for a value of any SQL type.
type cell struct{ dest *display.Value }

func (c cell) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		*c.dest = display.Value{}
	case int64:
		*c.dest = display.Int(v)
	case float64:
		*c.dest = display.Float(v)
	case string:
		*c.dest = display.Text(v)
	case []byte:
		*c.dest = display.Bytes(v)
	case time.Time: // The driver's reading of a DATETIME column in someone's own table.
		*c.dest = display.Text(stamp.Format(v))
	default:
		return fmt.Errorf("the SQLite driver returned a %T", value)
	}
	return nil
}

// maxStatement is the most bytes that ReadStatement takes.
const maxStatement = 1 << 20

// ReadStatement reads SQL as an editor saved it: UTF-8, or UTF-16 with a byte order mark.
func ReadStatement(in io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxStatement+1))
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the statement: %w", err)
	case len(text) > maxStatement:
		return "", errors.New("the statement is longer than 1 MiB; check that the input is SQL")
	case !utf8.Valid(text):
		return "", errors.New("the statement is not UTF-8; save the file as UTF-8")
	}
	return string(text), nil
}
