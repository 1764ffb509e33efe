package archive

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/feed"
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
	var tables, known, ours int
	_, err = tx.Get(`SELECT (SELECT user_version FROM pragma_user_version), count(*),
			count(*) FILTER (WHERE name IN ('guilds', 'channels', 'messages', 'sync_state')),
			count(*) FILTER (WHERE name = 'guildpipe_meta')
		FROM sqlite_schema WHERE type = 'table'`).Scan(&v.schema, &tables, &known, &ours)
	if err == nil && ours > 0 {
		_, err = tx.Get(`SELECT value FROM guildpipe_meta WHERE key = 'migration'`).Scan(&v.migration)
	}
	v.empty = tables == 0
	switch {
	case err != nil:
		return v, err
	case !v.empty && known < 4:
		return v, fmt.Errorf("%s is a SQLite file, but not a guildpipe or discrawl archive; check --db", path)
	case v.schema > Schema || v.migration > latestMigration():
		return v, fmt.Errorf("%s was written by a newer program (schema %d, migration %d); upgrade guildpipe",
			path, v.schema, v.migration)
	}
	return v, nil
}

// migrate brings a file to the current format, with its change feed in order,
// in one transaction. It takes no write lock if there is nothing to do.
func migrate(ctx context.Context, d *db.DB) error {
	now, ready := time.Now(), false
	err := d.Read(ctx, func(tx *db.Tx) error {
		v, err := readVersion(tx, d.Path())
		if err != nil || !v.current() {
			return err
		}
		if intact, err := feed.Intact(tx); err != nil || !intact {
			return err
		}
		overdue, err := feed.Overdue(tx, now)
		ready = !overdue
		return err
	})
	if err != nil {
		return err
	}
	if err := d.Pragma(ctx, writerSettings); err != nil || ready {
		return err
	}
	return d.Write(ctx, func(tx *db.Tx) error {
		v, err := readVersion(tx, d.Path()) // Another process may have got the lock first.
		if err == nil {
			err = upgrade(tx, v)
		}
		if err == nil {
			err = feed.Install(tx, now)
		}
		if err == nil {
			err = feed.Compact(tx, now)
		}
		return err
	})
}

// upgrade runs the migrations that a file lacks. The first only creates what is
// absent, and always runs: it puts back a table of the feed that was dropped.
func upgrade(tx *db.Tx, v version) error {
	if err := feed.NoteLosses(tx); err != nil {
		return err
	}
	for i, file := range migrationFiles() {
		if i > 0 && numberOf(file) <= v.migration {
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
