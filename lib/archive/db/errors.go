package db

import (
	"errors"
	"fmt"

	sqlite3 "modernc.org/sqlite/lib"
)

// code returns SQLite's primary result code in err, or 0.
func code(err error) int { return extendedCode(err) & 0xff }

// coded is an error of SQLite's, whether or not it came through the driver.
type coded interface {
	error
	Code() int
}

func extendedCode(err error) int {
	if e, ok := errors.AsType[coded](err); ok {
		return e.Code()
	}
	return 0
}

func busy(err error) bool { return code(err) == sqlite3.SQLITE_BUSY }

// Damaged reports whether err says that the file is corrupt.
func Damaged(err error) bool { return code(err) == sqlite3.SQLITE_CORRUPT }

// Unfinished reports whether err says that a killed writer's rollback journal
// awaits the next writer.
func Unfinished(err error) bool { return extendedCode(err) == sqlite3.SQLITE_READONLY_ROLLBACK }

// explain adds the cause and the remedy to an error about the file itself.
func (d *DB) explain(err error) error {
	var advice string
	switch code(err) {
	case sqlite3.SQLITE_FULL:
		advice = "the disk is full; free some space and run again (nothing committed is lost)"
	case sqlite3.SQLITE_IOERR:
		advice = "the disk failed or is full; check it and run again (nothing committed is lost)"
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		advice = "cannot be opened or written; SQLite needs access to the file and write access to its folder"
	case sqlite3.SQLITE_CORRUPT:
		advice = "the file is damaged; restore a backup, or salvage it with sqlite3's .recover"
	case sqlite3.SQLITE_NOTADB:
		advice = "not a SQLite file, or damaged at its start; check --db, or restore a backup"
	case sqlite3.SQLITE_BUSY:
		advice = "another program holds an exclusive lock on it; close that program and run again"
	default:
		return err
	}
	return fmt.Errorf("archive %s: %s: %w", d.path, advice, err)
}
