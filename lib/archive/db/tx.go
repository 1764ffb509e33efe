package db

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// maxStatements bounds the cache; statements past it are prepared for each use.
const maxStatements = 512

// Tx is an open transaction. Statements are prepared once for each connection,
// so a query must not be run again from within its own Each.
//
// Cancellation is noticed between statements and between rows; see Interruptible.
type Tx struct {
	db            *DB
	ctx           context.Context //nolint:containedctx // A transaction lives within one call.
	interruptible bool
}

// Interruptible returns a view of tx whose statements stop midway when its
// context ends. Each costs a goroutine, so use it for long ones only.
func (tx *Tx) Interruptible() *Tx { return &Tx{db: tx.db, ctx: tx.ctx, interruptible: true} }

func (tx *Tx) statementContext() context.Context {
	if tx.interruptible {
		return tx.ctx
	}
	return context.Background()
}

// prepared runs fn with the statement for query.
func (tx *Tx) prepared(query string, fn func(*sql.Stmt) error) error {
	if err := tx.ctx.Err(); err != nil {
		return err
	}
	if statement, ok := tx.db.statements[query]; ok {
		return fn(statement)
	}
	statement, err := tx.db.conn.PrepareContext(context.Background(), query)
	if err != nil {
		return err
	}
	if len(tx.db.statements) < maxStatements {
		tx.db.statements[query] = statement
	} else {
		defer statement.Close() // It repeats the error that fn returns.
	}
	return fn(statement)
}

// Exec runs one statement and returns the number of rows that it changed.
func (tx *Tx) Exec(query string, args ...any) (changed int64, err error) {
	if err := tx.ctx.Err(); err != nil {
		return 0, err
	}
	if !tx.interruptible {
		if changed, ran, err := tx.db.direct.run(tx.db.conn, query, args, nil); ran || err != nil {
			return changed, err
		}
	}
	err = tx.prepared(query, func(statement *sql.Stmt) error {
		result, err := statement.ExecContext(tx.statementContext(), args...)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	})
	return changed, err
}

// Do is Exec for a caller that does not need the count.
func (tx *Tx) Do(query string, args ...any) error {
	_, err := tx.Exec(query, args...)
	return err
}

// Script runs statements that take no values, without caching them.
func (tx *Tx) Script(statements string) error {
	_, err := tx.db.conn.ExecContext(tx.statementContext(), statements)
	return err
}

// ErrStop ends an Each early without an error.
var ErrStop = errors.New("stop")

// Query is a statement with its values, not yet run.
type Query struct {
	tx    *Tx
	query string
	args  []any
}

// Get begins a query, which Scan or Each runs.
func (tx *Tx) Get(query string, args ...any) Query { return Query{tx, query, args} }

// Each calls fn for every row.
func (q Query) Each(fn func(*sql.Rows) error) error {
	return q.tx.prepared(q.query, func(statement *sql.Stmt) error {
		rows, err := statement.QueryContext(q.tx.statementContext(), q.args...)
		if err != nil {
			return err
		}
		defer rows.Close() // rows.Err reports the same.
		for rows.Next() {
			if err := fn(rows); errors.Is(err, ErrStop) {
				return nil
			} else if err != nil {
				return err
			}
			if err := q.tx.ctx.Err(); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// EachBlob is Each for rows of an integer and a blob, which fn must not keep.
func (q Query) EachBlob(fn func(key int64, blob []byte)) error {
	d := &q.tx.db.direct
	if _, ran, err := d.run(q.tx.db.conn, q.query, q.args, func(handle uintptr) bool {
		fn(d.keyAndBlob(handle))
		return q.tx.ctx.Err() == nil
	}); ran || err != nil {
		return cmp.Or(err, q.tx.ctx.Err())
	}
	return q.Each(func(rows *sql.Rows) error {
		var key int64
		var blob sql.RawBytes
		err := rows.Scan(&key, &blob)
		if err == nil {
			fn(key, blob)
		}
		return err
	})
}

// Scan reads the first row, and reports whether there was one.
func (q Query) Scan(dest ...any) (found bool, err error) {
	err = q.Each(func(rows *sql.Rows) error {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		found = true
		return ErrStop
	})
	return found, err
}

// Collect returns one value for each row; fields says where its columns go.
func Collect[T any](q Query, fields func(*T) []any) ([]T, error) {
	var all []T
	err := q.Each(func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(fields(&value)...)
		all = append(all, value)
		return err
	})
	return all, err
}

// Column returns the values of a query that has one column.
func Column[T any](q Query) ([]T, error) { return Collect(q, func(v *T) []any { return []any{v} }) }

// rowsPerInsert spreads a statement's fixed cost, which is high on a table with
// triggers because SQLite then journals each page that the statement touches.
var rowsPerInsert = [...]int{48, 8, 1}

// Insert runs "into VALUES (…), (…)" for n rows, in order. values appends one row's values.
func (tx *Tx) Insert(into string, n int, values func(args []any, i int) []any) error {
	return tx.Upsert(into, "", n, values)
}

// Upsert is Insert with an ON CONFLICT clause.
func (tx *Tx) Upsert(into, onConflict string, n int, values func(args []any, i int) []any) error {
	var args []any
	done := 0
	for _, size := range rowsPerInsert {
		var query string
		for ; n-done >= size; done += size {
			args = args[:0]
			for i := range size {
				args = values(args, done+i)
			}
			if query == "" {
				row := ",(?" + strings.Repeat(",?", len(args)/size-1) + ")"
				query = into + " VALUES " + strings.Repeat(row, size)[1:] + " " + onConflict
			}
			if err := tx.Do(query, args...); err != nil {
				return err
			}
		}
	}
	return nil
}

// Null returns a value to bind: NULL for the empty string.
func Null[S ~string](s S) any {
	if s == "" {
		return nil
	}
	return string(s)
}

// Text returns a destination for Scan that reads NULL as the empty string.
func Text[S ~string](dest *S) sql.Scanner { return text[S]{dest} }

type text[S ~string] struct{ dest *S }

func (t text[S]) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		*t.dest = ""
	case string:
		*t.dest = S(v)
	case []byte:
		*t.dest = S(v)
	default:
		*t.dest = S(fmt.Sprint(v))
	}
	return nil
}

// ReadBeside runs fn on a new read-only connection to the same file, so that it
// can run at the same time as tx. It may see later commits than tx does.
func (tx *Tx) ReadBeside(fn func(*Tx) error) error {
	d, err := Open(tx.ctx, tx.db.path, ReadOnly)
	if err != nil {
		return err
	}
	return errors.Join(d.Read(tx.ctx, fn), d.Close())
}
