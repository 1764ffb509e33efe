package db

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// direct is a short cut for the statements that move the most data. database/sql
// copies each value, and the driver then allocates and frees it under a lock:
// together a quarter of the time that a row takes. Here the driver still prepares
// the statement, but values are bound from one buffer, and blobs read where they lie.
type direct struct {
	tls        *libc.TLS
	buffer     uintptr // bufferSize bytes of SQLite's memory
	statements map[string]directStatement
	running    bool // a statement, whose values are in the buffer
}

const bufferSize = 1 << 20

type directStatement struct {
	driver.Stmt
	handle uintptr // its sqlite3_stmt, or 0 if the query is several statements
}

// run runs a statement, calling row, if set, for each row until it returns false.
// If it has not run it, and gives no error, the driver must.
func (d *direct) run(conn *sql.Conn, query string, args []any, row func(handle uintptr) bool) (changed int64, ran bool, err error) {
	handle, err := d.prepare(conn, query)
	if handle == 0 || d.running || !d.bind(handle, args) {
		return 0, false, err
	}
	d.running = true
	defer func() { d.running = false }()
	for more := true; more; {
		more = sqlite3.Xsqlite3_step(d.tls, handle) == sqlite3.SQLITE_ROW && (row == nil || row(handle))
	}
	db := sqlite3.Xsqlite3_db_handle(d.tls, handle)
	if rc := sqlite3.Xsqlite3_reset(d.tls, handle); rc != sqlite3.SQLITE_OK { // It repeats the last step's error.
		return 0, true, &directError{int(rc), libc.GoString(sqlite3.Xsqlite3_errmsg(d.tls, db))}
	}
	return sqlite3.Xsqlite3_changes64(d.tls, db), true, nil
}

// keyAndBlob reads the current row. The blob is SQLite's own memory.
func (d *direct) keyAndBlob(handle uintptr) (key int64, blob []byte) {
	if start := sqlite3.Xsqlite3_column_blob(d.tls, handle, 1); start != 0 {
		blob = libc.GoBytes(start, int(sqlite3.Xsqlite3_column_bytes(d.tls, handle, 1)))
	}
	return sqlite3.Xsqlite3_column_int64(d.tls, handle, 0), blob
}

func (d *direct) prepare(conn *sql.Conn, query string) (handle uintptr, err error) {
	s, cached := d.statements[query]
	if cached || len(d.statements) >= maxStatements {
		return s.handle, nil
	}
	if d.tls == nil {
		d.tls, d.statements = libc.NewTLS(), map[string]directStatement{}
		d.buffer = libc.Xmalloc(d.tls, bufferSize)
	}
	if err := conn.Raw(func(raw any) (err error) {
		s.Stmt, err = raw.(driver.Conn).Prepare(query) //nolint:errcheck // Raw's contract.
		return err
	}); err != nil {
		return 0, err
	}
	// The driver does not export the handle. A test fails if a new version renames it.
	if field := reflect.ValueOf(s.Stmt).Elem().FieldByName("pstmt"); field.IsValid() && d.buffer != 0 {
		s.handle = uintptr(field.Uint())
	}
	d.statements[query] = s
	return s.handle, nil
}

// bind sets every parameter, so none still points at what the buffer held
// before. It takes only text that fits there, integers and NULL.
func (d *direct) bind(handle uintptr, args []any) (bound bool) {
	if int(sqlite3.Xsqlite3_bind_parameter_count(d.tls, handle)) != len(args) {
		return false
	}
	// Copying comes first, in a loop of its own, so that its waits for memory overlap.
	buffer, used := libc.GoBytes(d.buffer, bufferSize), 0
	for _, arg := range args {
		if s, ok := textOf(arg); ok {
			if len(s) >= bufferSize-used {
				return false
			}
			used += copy(buffer[used:], s)
		}
	}
	next, n := d.buffer, int32(0)
	for _, arg := range args {
		n++
		if s, ok := textOf(arg); ok {
			bound = sqlite3.Xsqlite3_bind_text(d.tls, handle, n, next, int32(len(s)), sqlite3.SQLITE_STATIC) == sqlite3.SQLITE_OK //nolint:gosec // It fits.
			next += uintptr(len(s))
		} else {
			bound = d.bindNumber(handle, n, arg)
		}
		if !bound {
			return false
		}
	}
	return true
}

func textOf(arg any) (string, bool) {
	switch v := arg.(type) {
	case string:
		return v, true
	case *string:
		if v != nil {
			return *v, true
		}
	case nil, int64, bool:
	default:
		if value := reflect.ValueOf(arg); value.Kind() == reflect.String {
			return value.String(), true
		}
	}
	return "", false
}

func (d *direct) bindNumber(handle uintptr, n int32, arg any) (bound bool) {
	switch v := arg.(type) {
	case nil:
		return sqlite3.Xsqlite3_bind_null(d.tls, handle, n) == sqlite3.SQLITE_OK
	case bool:
		return d.bindNumber(handle, n, int64(libc.Bool32(v)))
	case int64:
		return sqlite3.Xsqlite3_bind_int64(d.tls, handle, n, v) == sqlite3.SQLITE_OK
	}
	value := reflect.ValueOf(arg)
	return value.CanInt() && d.bindNumber(handle, n, value.Int())
}

func (d *direct) close() error {
	var errs []error
	for _, statement := range d.statements {
		errs = append(errs, statement.Close())
	}
	if d.tls != nil {
		libc.Xfree(d.tls, d.buffer)
		d.tls.Close()
	}
	*d = direct{}
	return errors.Join(errs...)
}

type directError struct {
	code    int
	message string
}

func (e *directError) Error() string { return fmt.Sprintf("%s (%d)", e.message, e.code) }

func (e *directError) Code() int { return e.code }
