package snapshot

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/text"
)

const (
	guild  = "100"
	then   = "2024-01-01T00:00:00.000000000Z"
	open   = `[]`
	closed = `[{"id":"100","type":0,"allow":"0","deny":"1024"}]`
)

var publicOnly = publication.Filter{PublicOnly: true}

// world is an archive that is written by plain SQL, with one guild.
type world struct {
	t    *testing.T
	dir  string
	path string
	db   *sql.DB
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, dir: t.TempDir()}
	w.path = filepath.Join(w.dir, "archive.db")
	d, err := archive.Open(t.Context(), w.path)
	w.must(err)
	w.must(d.Close())
	w.db, err = sql.Open("sqlite", "file:"+w.path+"?_pragma=synchronous(off)&_pragma=busy_timeout(5000)")
	w.must(err)
	t.Cleanup(func() { w.must(w.db.Close()) })
	w.guild(guild)
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) exec(query string, args ...any) {
	w.t.Helper()
	_, err := w.db.ExecContext(w.t.Context(), query, args...)
	w.must(err)
}

func (w *world) value(query string, args ...any) string {
	w.t.Helper()
	var v sql.NullString
	w.must(w.db.QueryRowContext(w.t.Context(), "SELECT ("+query+")", args...).Scan(&v))
	return v.String
}

func (w *world) guild(id string) {
	w.exec(`INSERT INTO guilds (id, name, raw_json, updated_at) VALUES (?, 'guild', ?, ?)`, id,
		fmt.Sprintf(`{"id":%q,"name":"guild","roles":[{"id":%[1]q,"permissions":"66560"}]}`, id), then)
}

func (w *world) channel(id, parent string, kind int, overwrites string) {
	name := map[int]string{0: "text", 4: "category", 11: "thread_public"}[kind]
	w.exec(`INSERT OR REPLACE INTO channels (id, guild_id, parent_id, kind, name, raw_json, updated_at, collection_scope)
		VALUES (?, ?, nullif(?, ''), ?, ?, ?, ?, 'allowed')`, id, guild, parent, name, "name"+id,
		fmt.Sprintf(`{"id":%q,"type":%d,"name":"name%[1]s","permission_overwrites":%[3]s}`, id, kind, overwrites), then)
}

func profile(id string) string { return fmt.Sprintf(`{"id":%q,"username":"user%[1]sx"}`, id) }

func (w *world) member(id string) {
	w.exec(`INSERT OR REPLACE INTO members (guild_id, user_id, username, role_ids_json, raw_json, updated_at) VALUES (?, ?, ?, '[]', ?, ?)`,
		guild, id, "user"+id+"x", `{"user":`+profile(id)+`}`, then)
}

// post stores a message, which may have more members, with its attachments and mentions.
func (w *world) post(id, channel, author, content string, more ...string) {
	w.t.Helper()
	raw := fmt.Sprintf(`{"id":%q,"channel_id":%q,"type":0,"author":%s,"content":%s,"timestamp":%q}`,
		id, channel, profile(author), jsontext.Quote(content), then)
	for _, members := range more {
		raw = jsontext.Overlay(raw, "{"+members+"}")
	}
	m, err := message.Parse(raw)
	w.must(err)
	extracted := map[snowflake.ID]string{}
	for _, a := range m.Attachments {
		extracted[a.ID] = "file of " + content
		w.exec(`INSERT OR REPLACE INTO message_attachments (attachment_id, message_id, guild_id, channel_id, author_id, filename, text_content, updated_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, a.ID, id, guild, channel, author, a.Filename, extracted[a.ID], then)
	}
	for _, mention := range m.Mentions {
		w.exec(`INSERT INTO mention_events (message_id, guild_id, channel_id, author_id, target_type, target_id, target_name, event_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, id, guild, channel, author, mention.Target, mention.ID, mention.Name, then)
	}
	p := text.Project(raw, extracted)
	w.exec(`INSERT OR REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?, NULL, NULL, ?, ?, nullif(?, ''), 0, ?, ?, ?, ?, 2)`,
		id, guild, channel, author, m.Type, then, content, p.Normalized, m.ReplyTo, m.HasAttachments, raw, then, p.Parts)
}

// fill stores n messages in a channel, with ids that go from 18 digits to 19.
func (w *world) fill(channel string, from, n int) {
	w.exec(`WITH RECURSIVE n(i) AS (SELECT ?1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?1 + ?2),
			m(id, content) AS MATERIALIZED (SELECT CAST(999999999000000007 + i * 7777777 AS TEXT), hex(randomblob(40)) FROM n)
		INSERT INTO messages (id, guild_id, channel_id, author_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
		SELECT id, ?3, ?4, '7', 0, ?5, content, content, json_object('id', id, 'channel_id', ?4, 'content', content), ?5 FROM m`,
		from, n, guild, channel, then)
}

func (w *world) options(dir string, filter publication.Filter) Options {
	return Options{Archive: w.path, Dir: filepath.Join(w.dir, dir), Filter: filter, ShardSize: 2000}
}

func (w *world) snapshot(dir string, filter publication.Filter) Result {
	w.t.Helper()
	result, err := Run(w.t.Context(), w.options(dir, filter))
	w.must(err)
	return result
}

// files returns every file in a folder.
func (w *world) files(dir string) map[string]string {
	files, root := map[string]string{}, os.DirFS(filepath.Join(w.dir, dir))
	w.must(fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		files[name] = string(data)
		return err
	}))
	return files
}

// published is a folder's manifest, and its lines by table.
type published struct {
	*publication.Checked
	rows map[*publication.Table][]string
}

func (p published) all() string {
	var lines []string
	for _, table := range publication.Tables {
		lines = append(append(lines, table.Name), p.rows[table]...)
	}
	return strings.Join(lines, "\n")
}

// read unpacks a publication with the standard library, and checks all that the
// format promises: fingerprints, order, ranges, and no file besides.
func (w *world) read(dir string) published {
	w.t.Helper()
	files := w.files(dir)
	checked, err := publication.Check([]byte(files[publication.ManifestName]))
	w.must(err)
	if len(files) != len(checked.Shards)+1 {
		w.t.Fatalf("%d files for %d shards", len(files), len(checked.Shards))
	}
	p := published{checked, map[*publication.Table][]string{}}
	for _, table := range publication.Tables {
		starts, last := checked.Guildpipe.Ranges[table.Name], snowflake.ID("")
		for i, shard := range checked.Table(table.Name).Shards {
			unpacker, err := gzip.NewReader(strings.NewReader(files[shard.Path]))
			w.must(err)
			data, err := io.ReadAll(unpacker)
			w.must(err)
			if digest([]byte(files[shard.Path])) != shard.SHA256 || int64(len(files[shard.Path])) != shard.Size ||
				int64(bytes.Count(data, newline)) != shard.Rows {
				w.t.Fatalf("%s is not as the manifest says", shard.Path)
			}
			for line := range strings.Lines(string(data)) {
				key := snowflake.ID(gjson.Get(line, table.ShardBy).Str)
				if table == publication.SyncState {
					key = snowflake.ID(strings.Split(string(key), ":")[1])
				}
				if snowflake.Compare(key, last) < 0 || snowflake.Compare(key, starts[i]) < 0 ||
					i+1 < len(starts) && snowflake.Compare(key, starts[i+1]) >= 0 {
					w.t.Fatalf("%s: key %s is out of order or range", shard.Path, key)
				}
				last, p.rows[table] = key, append(p.rows[table], strings.TrimSpace(line))
			}
		}
	}
	return p
}

// sameAsFresh requires the folder pub to have the rows of a new publication.
func (w *world) sameAsFresh(filter publication.Filter) published {
	w.t.Helper()
	w.must(os.RemoveAll(filepath.Join(w.dir, "fresh")))
	options := w.options("fresh", filter)
	options.ShardSize = 0
	_, err := Run(w.t.Context(), options)
	w.must(err)
	got, want := w.read("pub"), w.read("fresh")
	for _, table := range publication.Tables {
		if !slices.Equal(got.rows[table], want.rows[table]) {
			w.t.Fatalf("%s:\nonly updated: %q\nonly fresh: %q", table.Name,
				without(got.rows[table], want.rows[table]), without(want.rows[table], got.rows[table]))
		}
	}
	return got
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

func changedFiles(before, after map[string]string) (names []string) {
	for name, data := range after {
		if before[name] != data {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
