// Package db is the connection to an archive's SQLite file. It knows nothing
// of the schema; package archive opens and migrates.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	_ "modernc.org/sqlite" // The driver.
)

// Mode says whether a connection may write.
type Mode string

// The modes. Neither creates the file.
const (
	ReadOnly  Mode = "ro"
	ReadWrite Mode = "rw"
)

// PageSize is the page size of a new archive.
const PageSize = 16384

const (
	// lockNotice is how long Write waits for another writer before it says so.
	lockNotice = 10 * time.Second
	// lockPoll is how often it tries meanwhile. After a transaction longer than
	// longHold, it leaves the lock free for long enough that another finds it so.
	lockPoll, longHold = 2 * time.Millisecond, 100 * time.Millisecond
	// busyMillis is how long a statement waits for any other lock.
	busyMillis = "5000"
)

// DB is one connection. It is safe for concurrent use, one transaction at a
// time, so a transaction must not begin another on the same DB.
type DB struct {
	// Notef, if set, is told once of each long wait for the write lock.
	Notef func(format string, args ...any)

	path       string
	pool       *sql.DB
	conn       *sql.Conn
	mu         sync.Mutex
	statements map[string]*sql.Stmt // queries
	direct     direct
	held       time.Duration // by the last transaction
	released   time.Time
}

// Open connects to an existing file.
func Open(ctx context.Context, path string, mode Mode) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", Path: path, RawQuery: "mode=" + string(mode) + "&_pragma=busy_timeout(" + busyMillis + ")"}
	d := &DB{path: path, statements: map[string]*sql.Stmt{}}
	if d.pool, err = sql.Open("sqlite", uri.String()); err != nil {
		return nil, d.explain(err)
	}
	if d.conn, err = d.pool.Conn(ctx); err != nil {
		return nil, errors.Join(d.explain(err), d.pool.Close())
	}
	return d, nil
}

// Path returns the file's absolute path.
func (d *DB) Path() string { return d.path }

// Conn returns the connection itself, for what Tx does not offer.
func (d *DB) Conn() *sql.Conn { return d.conn }

// Close ends the connection.
func (d *DB) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	errs := []error{d.direct.close()}
	for _, statement := range d.statements {
		errs = append(errs, statement.Close())
	}
	return d.explain(errors.Join(append(errs, d.conn.Close(), d.pool.Close())...))
}

// Read runs fn on one unchanging view of the archive. It never waits for a writer.
func (d *DB) Read(ctx context.Context, fn func(*Tx) error) error {
	return d.transact(ctx, func(ctx context.Context) error { return d.whenFree(ctx, "BEGIN") }, fn)
}

// Write runs fn and commits, or undoes it all if fn fails. It waits for the
// write lock for as long as ctx lasts.
func (d *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	return d.transact(ctx, d.beginWriting, fn)
}

// beginWriting takes turns with other writers. SQLite's own wait looks only ten
// times a second, and so would miss the gaps between a long job's commits.
func (d *DB) beginWriting(ctx context.Context) error {
	if d.held > longHold {
		time.Sleep(time.Until(d.released.Add(2 * lockPoll)))
	}
	err := d.whenFree(ctx, "PRAGMA busy_timeout = 0; BEGIN IMMEDIATE")
	_, _ = d.conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA busy_timeout = "+busyMillis) // It cannot fail.
	return err
}

// Pragma runs statements outside any transaction, waiting for locks as Write does.
func (d *DB) Pragma(ctx context.Context, statements string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.explain(d.whenFree(ctx, statements))
}

// Changes returns a number that differs from the last one that this connection
// returned if another connection has committed since.
func (d *DB) Changes(ctx context.Context) (version int64, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, err = (&Tx{db: d, ctx: ctx}).Get("PRAGMA data_version").Scan(&version)
	return version, d.explain(err)
}

func (d *DB) transact(ctx context.Context, begin func(context.Context) error, fn func(*Tx) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := begin(ctx); err != nil {
		return d.explain(err)
	}
	defer func(began time.Time) { d.held, d.released = time.Since(began), time.Now() }(time.Now())
	tx := &Tx{db: d, ctx: ctx}
	err := fn(tx)
	if err == nil {
		err = tx.Script("COMMIT")
	}
	if err != nil {
		// This fails only if SQLite has already rolled back, as it does on a full disk.
		_, _ = d.conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK")
	}
	return d.explain(err)
}

func (d *DB) whenFree(ctx context.Context, statements string) error {
	notice := time.Now().Add(lockNotice)
	for told := d.Notef == nil; ; {
		_, err := d.conn.ExecContext(ctx, statements)
		if err != nil && ctx.Err() != nil {
			// The statement may have begun a transaction just as ctx ended.
			_, _ = d.conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK")
			return fmt.Errorf("waiting for the archive: %w", ctx.Err())
		}
		if !busy(err) {
			return err
		}
		if !told && time.Now().After(notice) {
			d.Notef("waiting for another program to finish writing to the archive")
			told = true
		}
		time.Sleep(lockPoll)
	}
}
