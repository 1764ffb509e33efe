package tests

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"guildpipe/lib/pipetest"
)

// mergeRow is a shard's line, or an object of a manifest.
type mergeRow map[string]any

// with returns a copy with the given names and values.
func (r mergeRow) with(pairs ...any) mergeRow {
	next := maps.Clone(r)
	for i := 0; i < len(pairs); i += 2 {
		next[fmt.Sprint(pairs[i])] = pairs[i+1]
	}
	return next
}

func (r mergeRow) list(name string) []mergeRow {
	list, _ := r[name].([]mergeRow)
	return list
}

func mergeFiles(table mergeRow) []string {
	files, _ := table["files"].([]string)
	return files
}

// mergeColumns spells out each table's columns apart from the product's own
// list. Each "|" begins the additions of a later schema: 3, 5 and 7.
var mergeColumns = map[string]string{
	"guilds": "id name icon raw_json updated_at | | deleted_at deletion_source deletion_reason",
	"channels": "id guild_id parent_id kind name topic position is_nsfw is_archived is_locked is_private_thread thread_parent_id " +
		"archive_timestamp raw_json updated_at | | | collection_scope deleted_at deletion_source scope_policy scope_updated_at",
	"members": "guild_id user_id username global_name display_name nick discriminator avatar bot joined_at role_ids_json raw_json " +
		"updated_at | | deleted_at deletion_source deletion_reason",
	"messages": "id guild_id channel_id author_id message_type created_at edited_at deleted_at content normalized_content " +
		"reply_to_message_id pinned has_attachments raw_json updated_at | | | text_parts_json text_version",
	"message_events": "event_id guild_id channel_id message_id event_type event_at payload_json",
	"message_attachments": "attachment_id message_id guild_id channel_id author_id filename content_type size url proxy_url " +
		"text_content updated_at | media_path content_sha256 content_size fetched_at fetch_status fetch_error | | " +
		"text_attempted_at text_error text_status text_succeeded_at",
	"mention_events": "event_id message_id guild_id channel_id author_id target_type target_id target_name event_at",
	"sync_state":     "scope cursor updated_at",
}

var mergeTables = strings.Fields("guilds channels members messages message_events message_attachments mention_events sync_state")

func mergeColumnsAt(table string, schema int) []string {
	ages := strings.Split(mergeColumns[table], "|")
	return strings.Fields(strings.Join(ages[:min(len(ages), (schema+1)/2)], " "))
}

// mergeTime returns a time on the given day of January 2024.
func mergeTime(day int) string {
	return time.Date(2024, 1, day, 0, 0, 0, 0, time.UTC).Format(time.RFC3339)
}

// Fixtures are about guild 1, whose category 10 holds channel 11, and whose channel 12 has no category.

func mergeChannel(id, parent, kind string) mergeRow {
	row := mergeRow{"id": id, "guild_id": "1", "kind": kind, "name": "room" + id, "raw_json": `{"id":"` + id + `"}`, "updated_at": mergeTime(1)}
	if parent != "" {
		row["parent_id"] = parent
	}
	return row
}

func mergeMember(id, name string) mergeRow {
	return mergeRow{"guild_id": "1", "user_id": id, "username": name, "role_ids_json": "[]", "raw_json": "{}", "updated_at": mergeTime(1)}
}

// mergeMessage returns a message by user 5 that mentions the users given.
func mergeMessage(id int, channel, content string, mentioned ...string) mergeRow {
	mentions := []mergeRow{}
	for _, user := range mentioned {
		mentions = append(mentions, mergeRow{"id": user, "username": "user" + user})
	}
	raw := mergeRow{
		"id": strconv.Itoa(id), "channel_id": channel, "guild_id": "1", "content": content, "timestamp": mergeTime(1),
		"author": mergeRow{"id": "5", "username": "ada"}, "mentions": mentions,
	}
	return mergeRow{
		"id": strconv.Itoa(id), "guild_id": "1", "channel_id": channel, "author_id": "5", "message_type": 0, "created_at": mergeTime(1),
		"content": content, "normalized_content": content, "raw_json": asJSON(raw), "updated_at": mergeTime(1),
	}
}

// mergeTombstone returns a deleted message as a public-only publication has it.
func mergeTombstone(of mergeRow) mergeRow {
	return of.with("author_id", nil, "content", "", "normalized_content", "", "raw_json", "{}", "deleted_at", mergeTime(9))
}

func mergeChild(of mergeRow, pairs ...any) mergeRow {
	return mergeRow{"message_id": of["id"], "guild_id": of["guild_id"], "channel_id": of["channel_id"]}.with(pairs...)
}

func mergeFile(of mergeRow, id, text string) mergeRow {
	return mergeChild(of, "attachment_id", id, "filename", "notes.txt", "text_content", text, "updated_at", mergeTime(1))
}

func mergeMention(of mergeRow, user string) mergeRow {
	return mergeChild(of, "event_id", 1, "target_type", "user", "target_id", user, "target_name", "user"+user, "event_at", mergeTime(1))
}

func mergeEvent(of mergeRow, kind string, day int) mergeRow {
	return mergeChild(of, "event_id", 1, "event_type", kind, "event_at", mergeTime(day), "payload_json", of["raw_json"])
}

// mergeSource writes publications by hand, as any writer of any age might.
type mergeSource struct {
	e         *pipetest.Env
	dir       string
	publisher string // empty for discrawl
	public    bool
	sequence  int // raised by each write
	perShard  int
	rows      map[string][]mergeRow
	columns   map[string][]string
	// text, if set, rewrites the lines of each messages shard, which are then counted as before.
	text func(string) string
}

func mergeNewSource(e *pipetest.Env, name string) *mergeSource {
	s := &mergeSource{e: e, dir: e.Path(name), publisher: name + "-id", perShard: 2, rows: map[string][]mergeRow{
		"guilds":   {{"id": "1", "name": "Lab", "raw_json": `{"id":"1"}`, "updated_at": mergeTime(1)}},
		"channels": {mergeChannel("10", "", "category"), mergeChannel("11", "10", "text"), mergeChannel("12", "", "text")},
		"members":  {mergeMember("5", "ada")},
	}}
	return s.atSchema(7)
}

func (s *mergeSource) atSchema(schema int) *mergeSource {
	s.columns = map[string][]string{}
	for _, table := range mergeTables {
		s.columns[table] = mergeColumnsAt(table, schema)
	}
	return s
}

func (s *mergeSource) set(table string, rows ...mergeRow) *mergeSource {
	s.rows[table] = rows
	return s
}

// write publishes the rows. Each edit may then change the manifest.
func (s *mergeSource) write(edits ...func(manifest mergeRow, tables map[string]mergeRow)) *mergeSource {
	s.sequence++
	s.must(os.RemoveAll(s.dir))
	tables := map[string]mergeRow{}
	var list []mergeRow
	for _, table := range mergeTables {
		if s.columns[table] != nil {
			tables[table] = s.writeTable(table)
			list = append(list, tables[table])
		}
	}
	manifest := mergeRow{"version": 1, "generated_at": mergeTime(s.sequence), "tables": list}
	if s.publisher != "" {
		manifest["guildpipe"] = mergeRow{"schema": 7, "publisher": s.publisher, "sequence": s.sequence, "filter": mergeRow{"public_only": s.public}}
	}
	for _, edit := range edits {
		edit(manifest, tables)
	}
	s.put("manifest.json", []byte(asJSON(manifest)))
	return s
}

func (s *mergeSource) writeTable(table string) mergeRow {
	var files []string
	var shards []mergeRow
	for rows := range slices.Chunk(s.rows[table], s.perShard) {
		var lines strings.Builder
		for _, row := range rows {
			row = maps.Clone(row)
			maps.DeleteFunc(row, func(column string, _ any) bool { return !slices.Contains(s.columns[table], column) })
			lines.WriteString(asJSON(row) + "\n")
		}
		text := lines.String()
		if s.text != nil && table == "messages" {
			text = s.text(text)
		}
		path, packed := fmt.Sprintf("tables/%s/%06d.jsonl.gz", table, len(files)), []byte(gzipped(text))
		s.put(path, packed)
		sum := sha256.Sum256(packed)
		files = append(files, path)
		shards = append(shards, mergeRow{"path": path, "rows": len(rows), "size": len(packed), "sha256": hex.EncodeToString(sum[:])})
	}
	return mergeRow{"name": table, "files": files, "file_manifests": shards, "columns": s.columns[table], "rows": len(s.rows[table])}
}

func (s *mergeSource) path(name string) string { return filepath.Join(s.dir, name) }

func (s *mergeSource) put(name string, data []byte) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(os.WriteFile(s.path(name), data, 0o600))
}

func (s *mergeSource) must(err error) {
	s.e.T.Helper()
	if err != nil {
		s.e.T.Fatal(err)
	}
}

func (s *mergeSource) merge(flags ...string) pipetest.Result {
	s.e.T.Helper()
	return s.e.Run("merge", append(flags, s.dir)...)
}

// send publishes and merges, and requires a quiet success.
func (s *mergeSource) send() {
	s.e.T.Helper()
	s.write().merge().OK().Quiet()
}

// mergeState returns the published tables, less what each archive assigns for itself.
func mergeState(e *pipetest.Env) string {
	var state []string
	for _, table := range mergeTables[:7] {
		columns := slices.DeleteFunc(mergeColumnsAt(table, 7), func(c string) bool { return c == "event_id" || c == "scope_updated_at" })
		state = append(state, "-- "+table)
		state = append(state, slices.Sorted(slices.Values(e.Strings("SELECT "+strings.Join(columns, ", ")+" FROM "+table)))...)
	}
	indexed := e.Strings("SELECT rowid FROM guildpipe_search ORDER BY rowid")
	return strings.Join(append(state, "-- index: "+strings.Join(indexed, " ")), "\n")
}

// mergeWhole is mergeState with merge's own records.
func mergeWhole(e *pipetest.Env) string {
	return mergeState(e) + fmt.Sprint(e.Table("guildpipe_sources"), e.Table("guildpipe_source_rows"),
		e.Strings("SELECT path, sha256 FROM guildpipe_source_shards"))
}

func mergeSame(e *pipetest.Env, what, got, want string) {
	e.T.Helper()
	if got == want {
		return
	}
	only := func(a, b string) string {
		other := strings.Split(b, "\n")
		return strings.Join(slices.DeleteFunc(strings.Split(a, "\n"), func(line string) bool { return slices.Contains(other, line) }), "\n")
	}
	e.T.Fatalf("%s\nunwanted:\n%s\nlacking:\n%s", what, only(got, want), only(want, got))
}

// mergeFinds requires that a search finds exactly these messages.
func mergeFinds(e *pipetest.Env, word string, want ...string) {
	e.T.Helper()
	got := queryColumn(e, "id", "search", word)
	if slices.Sort(got); !slices.Equal(got, want) {
		e.T.Fatalf("search for %q found %v, want %v", word, got, want)
	}
}

// mergeNowhere requires that no table holds a word, and that no search finds it.
func mergeNowhere(e *pipetest.Env, word string) {
	e.T.Helper()
	for _, table := range e.Tables() {
		if rows := strings.Join(e.Table(table), "\n"); strings.Contains(rows, word) {
			e.T.Fatalf("%s still holds %q:\n%s", table, word, rows)
		}
	}
	mergeFinds(e, word)
}

// mergeLoadOwn gives the archive message 90, which no source supplies.
func mergeLoadOwn(e *pipetest.Env) {
	e.Feed(fmt.Sprint(mergeMessage(90, "11", "mine")["raw_json"]), pipetest.Cmd("project"), pipetest.Cmd("load")).OK()
}

func mergeAddVector(e *pipetest.Env, id string) {
	e.Exec(`INSERT INTO message_embeddings VALUES (?, 'p', 'm', 'message_normalized_v1', 1, x'0000803f', ?)`, id, mergeTime(2))
}
