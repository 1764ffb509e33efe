package feed_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/feed"
)

type store struct {
	*testing.T
	*db.DB
}

func open(t *testing.T, path string) store {
	t.Helper()
	d, err := archive.Open(t.Context(), path)
	s := store{t, d}
	s.ok(err)
	t.Cleanup(func() { s.ok(d.Close()) })
	return s
}

func fresh(t *testing.T) store {
	t.Helper()
	return open(t, filepath.Join(t.TempDir(), "archive.db"))
}

func (s store) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s store) sql(statements string) {
	s.Helper()
	s.ok(s.Pragma(s.Context(), statements))
}

func (s store) value(query string) (value string) {
	s.Helper()
	s.ok(s.Read(s.Context(), func(tx *db.Tx) error {
		_, err := tx.Get(query).Scan(db.Text(&value))
		return err
	}))
	return value
}

func (s store) addGuild(id string) {
	s.Helper()
	s.sql(`INSERT OR REPLACE INTO guilds (id, name, raw_json, updated_at) VALUES ('` + id + `', 'g', '{}', '')`)
}

func (s store) head() (c feed.Cursor) {
	s.Helper()
	s.ok(s.Read(s.Context(), func(tx *db.Tx) (err error) {
		c, err = feed.Head(tx)
		return err
	}))
	return c
}

func (s store) since(c feed.Cursor) (changes []string, err error) {
	err = s.Read(s.Context(), func(tx *db.Tx) error {
		return feed.Since(tx, c, func(c feed.Change) error {
			changes = append(changes, fmt.Sprint(c.Op, " ", c.Table, " ", c.Key))
			return nil
		})
	})
	return changes, err
}

func (s store) want(c feed.Cursor, want ...string) {
	s.Helper()
	if got, err := s.since(c); err != nil || !slices.Equal(got, want) {
		s.Fatalf("changes = %q, %v; want %q", got, err, want)
	}
}

func (s store) wantStartOver(c feed.Cursor, why string) {
	s.Helper()
	if got, err := s.since(c); !errors.Is(err, feed.ErrStartOver) || !strings.Contains(err.Error(), why) || got != nil {
		s.Fatalf("changes = %q, %v; want to start over because of %q", got, err, why)
	}
}

func TestEveryTableLogsInsertsUpdatesAndDeletes(t *testing.T) {
	t.Parallel()
	s := fresh(t)
	keys := map[feed.Table]string{feed.Members: "[7 7]", feed.AttachmentHistory: "[7 7]", feed.EmbeddingHistory: "[7 7 7 7 7]"}
	for _, table := range feed.Tables() {
		info := fmt.Sprintf(` FROM pragma_table_info('%s')`, table)
		values, last := s.value(`SELECT group_concat(7)`+info), s.value(`SELECT name`+info+` ORDER BY cid DESC`)
		key, c := keys[table], s.head()
		if key == "" {
			key = "[7]"
		}
		s.sql(fmt.Sprintf(`INSERT INTO %[1]s VALUES (%[2]s); UPDATE %[1]s SET %[3]s = 7; UPDATE %[1]s SET %[3]s = 8; DELETE FROM %[1]s`,
			table, values, last))
		row := fmt.Sprint(" ", table, " ", key)
		s.want(c, "i"+row, "u"+row, "d"+row) // The update that changed nothing is not there.
	}
}

func TestReplacementsAndKeyChangesAreLogged(t *testing.T) {
	t.Parallel()
	s := fresh(t)
	s.addGuild("1")
	s.addGuild("2")
	c := s.head()
	s.addGuild("1")
	s.sql(`UPDATE OR REPLACE guilds SET id = '2' WHERE id = '1'; UPDATE guilds SET icon = 'was null'`)
	s.sql(`BEGIN; DELETE FROM guilds; ROLLBACK`)
	s.want(c, "i guilds [1]", "d guilds [1]", "i guilds [2]", "u guilds [2]")
	s.want(s.head())
}

func TestTamperingBeginsANewGeneration(t *testing.T) {
	t.Parallel()
	for statement, reason := range map[string]string{
		`DROP TRIGGER change_feed_guilds_au`:                         "2 triggers_restored",
		`ALTER TABLE guilds ADD COLUMN "my ""own"" note"`:            "2 schema_changed",
		`DROP TABLE change_log`:                                      "2 feed_restored",
		`DELETE FROM change_feed_meta`:                               "2 feed_restored",
		`DELETE FROM change_feed_tables WHERE table_name = 'guilds'`: "1 feed_restored",
	} {
		t.Run(statement, func(t *testing.T) {
			t.Parallel()
			s := fresh(t)
			s.addGuild("1")
			c := s.head()
			s.sql(statement)
			s.wantStartOver(c, "altered")
			s = open(t, s.Path())
			s.wantStartOver(c, "new generation")
			if got := s.value(`SELECT generation || ' ' || reason FROM change_feed_tables WHERE table_name = 'guilds'`); got != reason {
				t.Errorf("generation = %q, want %q", got, reason)
			}
			c = s.head()
			s.sql(`UPDATE guilds SET name = 'other'`)
			open(t, s.Path()).want(c, "u guilds [1]")
		})
	}
}

func TestCursorTellsAnotherArchiveAndARestoredBackup(t *testing.T) {
	t.Parallel()
	s, backup := fresh(t), filepath.Join(t.TempDir(), "backup.db")
	s.addGuild("1")
	before := s.head()
	s.sql(`VACUUM INTO '` + backup + `'`)
	s.addGuild("2")
	after := s.head()
	fresh(t).wantStartOver(before, "another archive")

	restored := open(t, backup)
	restored.wantStartOver(after, "backup")
	restored.addGuild("3") // The log is now as long as it was.
	restored.wantStartOver(after, "backup")
	restored.want(before, "i guilds [3]")
}

func TestEntriesDeletedByHandAreNoticed(t *testing.T) {
	t.Parallel()
	s := fresh(t)
	c := s.head()
	s.addGuild("1")
	s.sql(`DELETE FROM change_log`)
	s.wantStartOver(c, "removed")
	c = s.head()
	s.addGuild("2")
	s.want(c, "i guilds [2]")
}

func TestCompactionEndsOnlyTheCursorsThatItPasses(t *testing.T) {
	t.Parallel()
	s := fresh(t)
	s.addGuild("1")
	behind := s.head()
	s.addGuild("2")
	s.addGuild("3")
	s.sql(`UPDATE change_log SET recorded_at_ms = recorded_at_ms + 86400000 * CASE seq WHEN 2 THEN 3650 ELSE -8 END`)
	level := s.head()
	s.addGuild("4")

	s = open(t, s.Path())
	if got := s.value(`SELECT group_concat(seq) || ' after ' || (SELECT compacted_through FROM change_feed_meta) FROM change_log`); got != "4 after 3" {
		t.Errorf("log = %s", got)
	}
	s.wantStartOver(behind, "older")
	s.want(level, "i guilds [4]")

	level = s.head()
	s.ok(s.Write(t.Context(), func(tx *db.Tx) error { return feed.Compact(tx, time.Now().AddDate(0, 0, 8)) }))
	if s.want(level); s.head() != level || s.value(`SELECT count(*) FROM change_log`) != "0" {
		t.Error("emptying the log moved its head, or left entries")
	}
}

func FuzzParseCursor(f *testing.F) {
	f.Add("12-0123456789abcdef-0123456789abcdef")
	f.Add("-1-x")
	f.Fuzz(func(t *testing.T, s string) {
		c, err := feed.ParseCursor(s)
		if err == nil && (string(c) != strings.TrimSpace(s) || strings.Trim(string(c), "0123456789abcdefABCDEF-") != "") {
			t.Errorf("ParseCursor(%q) = %q", s, c)
		}
	})
}
