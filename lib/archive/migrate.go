package archive

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/feed"
	"guildpipe/lib/archive/legacy"
)

// Schema is the PRAGMA user_version of every archive that we write.
const Schema = 7

// Each file's name starts with its three-digit number.
//
//go:embed migrations/*.sql
var migrations embed.FS

// version is how far a file has been migrated.
type version struct {
	empty     bool // it has no tables
	schema    int  // PRAGMA user_version
	migration int  // the last of ours; 0 in a file that discrawl wrote
}

func (v version) current() bool { return v.migration == latestMigration() }

func (v version) discrawl() bool { return !v.empty && v.migration == 0 }

func migrationFiles() []fs.DirEntry {
	files, _ := migrations.ReadDir("migrations") // The compiler has checked that it is there.
	return files
}

func numberOf(file fs.DirEntry) int {
	n, _ := strconv.Atoi(file.Name()[:3])
	return n
}

func latestMigration() int {
	files := migrationFiles()
	return numberOf(files[len(files)-1])
}

func versionOf(ctx context.Context, d *db.DB) (v version, err error) {
	err = d.Read(ctx, func(tx *db.Tx) error {
		v, err = readVersion(tx, d.Path())
		return err
	})
	return v, err
}

// readVersion fails for a file that we must not touch.
func readVersion(tx *db.Tx, path string) (v version, err error) {
	var objects, ours int
	_, err = tx.Get(`SELECT (SELECT user_version FROM pragma_user_version), count(*), count(*) FILTER (WHERE name = 'guildpipe_meta')
		FROM sqlite_schema`).Scan(&v.schema, &objects, &ours)
	if err == nil && ours > 0 {
		_, err = tx.Get(`SELECT value FROM guildpipe_meta WHERE key = 'migration'`).Scan(&v.migration)
	}
	if v.empty = objects == 0; err == nil && v.discrawl() {
		err = legacy.Check(tx)
	}
	switch {
	case errors.Is(err, legacy.ErrForeign):
		return v, fmt.Errorf("%s is a SQLite file, but %w; check --db", path, err)
	case err != nil:
		return v, err
	case v.schema > Schema || v.migration > latestMigration():
		return v, fmt.Errorf("%s was written by a newer program (schema %d, migration %d); upgrade guildpipe",
			path, v.schema, v.migration)
	}
	return v, nil
}

// migrate brings a file to the current format, with its change feed in order,
// in one transaction. It takes no write lock if there is nothing to do.
func migrate(ctx context.Context, d *db.DB) error {
	var ready bool
	if err := d.Read(ctx, func(tx *db.Tx) (err error) {
		ready, err = inOrder(tx, d.Path())
		return err
	}); err != nil {
		return err
	}
	if err := d.Pragma(ctx, writerSettings); err != nil || ready {
		return err
	}
	// Building an index takes as much memory again as the cache, and gains nothing from either.
	if err := d.Pragma(ctx, "PRAGMA cache_size = -6144"); err != nil {
		return err
	}
	err := d.Write(ctx, func(tx *db.Tx) error {
		v, err := readVersion(tx, d.Path()) // Another process may have got the lock first.
		if err != nil {
			return err
		}
		now := time.Now()
		if err := upgrade(tx, v, now); err != nil {
			return fmt.Errorf("upgrading %s, which is left as it was: %w", d.Path(), err)
		}
		if err := feed.Install(tx, now); err != nil {
			return err
		}
		return feed.Compact(tx, now)
	})
	if err != nil {
		return err
	}
	return d.Pragma(ctx, writerSettings)
}

func inOrder(tx *db.Tx, path string) (bool, error) {
	if v, err := readVersion(tx, path); err != nil || !v.current() {
		return false, err
	}
	if revisited, err := legacy.Revisited(tx); err != nil || revisited {
		return false, err
	}
	if intact, err := feed.Intact(tx); err != nil || !intact {
		return false, err
	}
	overdue, err := feed.Overdue(tx, time.Now())
	return !overdue, err
}

// upgrade runs the migrations that a file lacks, and takes in what discrawl wrote.
func upgrade(tx *db.Tx, v version, now time.Time) error {
	revisited, err := legacy.Revisited(tx)
	if err == nil && (v.discrawl() || revisited) {
		err = legacy.Prepare(tx)
	}
	if err == nil {
		err = runMigrations(tx, v.migration)
	}
	switch {
	case err != nil:
		return err
	case v.discrawl():
		return legacy.Adopt(tx, now)
	case revisited:
		return legacy.Readopt(tx, now)
	}
	return nil
}

// runMigrations always runs the first, which only creates what is absent: it
// puts back a table of the feed that was dropped.
func runMigrations(tx *db.Tx, after int) error {
	if err := feed.NoteLosses(tx); err != nil {
		return err
	}
	for i, file := range migrationFiles() {
		if i > 0 && numberOf(file) <= after {
			continue
		}
		script, err := migrations.ReadFile("migrations/" + file.Name())
		if err == nil {
			err = tx.Script(string(script))
		}
		if err != nil {
			return fmt.Errorf("migration %s: %w", file.Name(), err)
		}
	}
	if err := tx.Script("PRAGMA user_version = " + strconv.Itoa(Schema)); err != nil {
		return err
	}
	return tx.Do(`INSERT OR REPLACE INTO guildpipe_meta VALUES ('migration', ?)`, strconv.Itoa(latestMigration()))
}
