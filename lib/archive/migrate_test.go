package archive

import (
	"cmp"
	"fmt"
	"path/filepath"
	"testing"

	"guildpipe/lib/archive/db"
)

func TestAnArchiveOfEveryEarlierMigrationOpensWhole(t *testing.T) {
	const layout = `SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema`
	const content = `SELECT (SELECT group_concat(content) FROM messages) || (SELECT group_concat(rowid) FROM guildpipe_search('kept'))`
	read := func(path, query string) (value string) {
		t.Helper()
		d, err := Open(t.Context(), path)
		if err == nil {
			err = cmp.Or(d.Read(t.Context(), func(tx *db.Tx) error {
				_, err := tx.Get(query).Scan(db.Text(&value))
				return err
			}), d.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	current := read(filepath.Join(t.TempDir(), "new.db"), layout)
	for last := 2; last < latestMigration(); last++ { // The first is schema 7 alone.
		path, script := filepath.Join(t.TempDir(), "old.db"), ""
		for _, file := range migrationFiles()[:last] {
			text, _ := migrations.ReadFile("migrations/" + file.Name())
			script += string(text)
		}
		script += fmt.Sprintf(`PRAGMA user_version = 7; INSERT INTO guildpipe_meta VALUES ('migration', '%d');
			INSERT INTO messages (id, guild_id, channel_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
				VALUES (7, 1, 2, 0, '', 'kept', 'kept', '{}', '');
			INSERT INTO guildpipe_search (rowid, terms) VALUES (7, 'kept')`, last)
		if err := create(path); err != nil {
			t.Fatal(err)
		}
		d, err := db.Open(t.Context(), path, db.ReadWrite)
		if err == nil {
			err = cmp.Or(d.Pragma(t.Context(), "BEGIN;"+script+";COMMIT"), d.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := read(path, content); got != "kept7" || read(path, layout) != current {
			t.Errorf("after migration %d: holds %q, or has another layout than a new archive", last, got)
		}
	}
}
