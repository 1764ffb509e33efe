// Package archive opens an archive, creating or migrating it as needed. Its
// subpackages hold all of the project's SQL.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"guildpipe/lib/archive/db"
)

// The reasons why OpenReadOnly finds nothing that it can read yet.
var (
	ErrMissing = errors.New("there is no archive; check --db, or make one with scripts/sync or merge")
	ErrOlder   = errors.New("the archive is in an older format; upgrade it in place with `load </dev/null`")
)

// writerSettings makes each commit durable. The page size applies to new files only.
var writerSettings = `PRAGMA page_size = ` + strconv.Itoa(db.PageSize) + `; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
	PRAGMA cache_size = -10240; PRAGMA wal_autocheckpoint = 3000; PRAGMA journal_size_limit = 134217728`

// Open opens the archive at path for writing. A file that is newer than this
// program, or is no archive, is refused untouched.
func Open(ctx context.Context, path string) (*db.DB, error) {
	if err := create(path); err != nil {
		return nil, fmt.Errorf("cannot create the archive: %w; check --db and the folder's permissions", err)
	}
	d, err := db.Open(ctx, path, db.ReadWrite)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, d); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// OpenExisting is Open for a command that has nothing to do without an archive.
func OpenExisting(ctx context.Context, path string) (*db.DB, error) {
	if err := exists(path); err != nil {
		return nil, err
	}
	return Open(ctx, path)
}

// OpenReadOnly opens an archive that is in the current format.
func OpenReadOnly(ctx context.Context, path string) (*db.DB, error) {
	if err := exists(path); err != nil {
		return nil, err
	}
	d, err := db.Open(ctx, path, db.ReadOnly)
	if err != nil {
		return nil, err
	}
	v, err := versionOf(ctx, d)
	switch {
	case err != nil && !stillborn(path, err):
	case err != nil || v.empty:
		err = fmt.Errorf("%s: %w", path, ErrMissing)
	case !v.current():
		err = fmt.Errorf("%s: %w", path, ErrOlder)
	default:
		return d, nil
	}
	return nil, errors.Join(err, d.Close())
}

// stillborn reports whether the file's creator was killed as it turned on WAL
// mode, which is a first page's write and the only one with a rollback journal.
func stillborn(path string, err error) bool {
	const largestPage = 64 << 10
	info, statErr := os.Stat(path)
	return db.Unfinished(err) && statErr == nil && info.Size() <= largestPage
}

func exists(path string) error {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", path, ErrMissing)
	}
	return err
}

// create makes an empty file that only its owner can read, unless there is one.
// SQLite gives its side files the same mode.
func create(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}
