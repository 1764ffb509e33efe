package pipetest

import (
	"database/sql"
	"net/url"
	"slices"
	"strconv"
	"strings"

	_ "modernc.org/sqlite" // The driver.
)

// Null is how the SQL helpers show NULL.
const Null = "NULL"

// open gives each helper a connection of its own, so that a test holds no lock
// between them.
func (e *Env) open(mode string) (*sql.DB, error) {
	address := url.URL{Scheme: "file", Path: e.DB, RawQuery: "mode=" + mode + "&_pragma=busy_timeout(60000)"}
	return sql.Open("sqlite", address.String())
}

// Exec changes the archive by plain SQL, and creates it if need be.
func (e *Env) Exec(statements string, args ...any) {
	e.T.Helper()
	db, err := e.open("rwc")
	e.must(err)
	defer db.Close()
	_, err = db.Exec(statements, args...)
	e.must(err)
}

// HoldWriteLock takes the archive's write lock until release is called or the
// test ends.
func (e *Env) HoldWriteLock() (release func()) {
	e.T.Helper()
	db, err := e.open("rw")
	e.must(err)
	release = func() { _ = db.Close() } // Closing rolls back.
	e.T.Cleanup(release)
	_, err = db.Exec("BEGIN IMMEDIATE")
	e.must(err)
	return release
}

// TryRows is Rows for an archive that may not be there yet.
func (e *Env) TryRows(query string, args ...any) ([][]string, error) {
	db, err := e.open("rw")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	cells, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	var table [][]string
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make([]string, len(cells))
		for i, cell := range cells {
			if row[i] = cell.String; !cell.Valid {
				row[i] = Null
			}
		}
		table = append(table, row)
	}
	return table, rows.Err()
}

// Rows returns a query's cells as text.
func (e *Env) Rows(query string, args ...any) [][]string {
	e.T.Helper()
	rows, err := e.TryRows(query, args...)
	if err != nil {
		e.T.Fatalf("%s: %v", query, err)
	}
	return rows
}

// Strings returns a query's rows, with "|" between the cells of each.
func (e *Env) Strings(query string, args ...any) []string {
	e.T.Helper()
	return joinCells(e.Rows(query, args...))
}

// Value returns a query's rows as Strings does, one a line: for one cell, its text.
func (e *Env) Value(query string, args ...any) string {
	e.T.Helper()
	return strings.Join(e.Strings(query, args...), "\n")
}

// Int returns a query's one number.
func (e *Env) Int(query string, args ...any) int {
	e.T.Helper()
	n, err := strconv.Atoi(e.Value(query, args...))
	e.must(err)
	return n
}

// Expect fails the test unless a query's Value is want.
func (e *Env) Expect(want, query string, args ...any) {
	e.T.Helper()
	if got := e.Value(query, args...); got != want {
		e.T.Errorf("%s %v\n got: %q\nwant: %q", query, args, got, want)
	}
}

// Await waits until a query's Value is want. The archive need not exist yet.
func (e *Env) Await(want, query string, args ...any) {
	e.T.Helper()
	var got []string
	var err error
	arrived := false
	defer func() {
		if !arrived {
			e.T.Logf("the last answer was %q, error %v", got, err)
		}
	}()
	e.Eventually(query+" gives "+want, func() bool {
		var rows [][]string
		rows, err = e.TryRows(query, args...)
		got = joinCells(rows)
		return err == nil && strings.Join(got, "\n") == want
	})
	arrived = true
}

// Tables returns the names of all tables but the search index's.
func (e *Env) Tables() []string {
	e.T.Helper()
	return e.Strings(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'guildpipe_search%'`)
}

// Table returns all rows of a table, sorted, for comparing two states of it.
func (e *Env) Table(name string) []string {
	e.T.Helper()
	return slices.Sorted(slices.Values(e.Strings(`SELECT * FROM "` + name + `"`)))
}

func joinCells(rows [][]string) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(row, "|")
	}
	return lines
}
