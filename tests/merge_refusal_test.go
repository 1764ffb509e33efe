package tests

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"guildpipe/lib/pipetest"
)

const mergeLastShard = "tables/messages/000001.jsonl.gz"

// mergeWithUpdate merges a source, and gives it an update that is not yet written.
// The update changes tables before the last messages shard, so a refusal has work to undo.
func mergeWithUpdate(t *testing.T) (*pipetest.Env, *mergeSource) {
	e := pipetest.New(t)
	s := mergeNewSource(e, "pub").set("messages", mergeMessage(100, "11", "first"))
	s.send()
	return e, s.set("members", mergeMember("6", "bo")).
		set("messages", mergeMessage(101, "11", "second"), mergeMessage(102, "11", "third"), mergeMessage(103, "11", "fourth"))
}

func TestMergeRefusesBadInputByNameAndChangesNothing(t *testing.T) {
	t.Parallel()
	type tables = map[string]mergeRow
	line := func(old, replacement string) func(*mergeSource) {
		return func(s *mergeSource) {
			s.text = func(text string) string {
				if !strings.Contains(text, "fourth") {
					return text
				}
				return strings.Replace(text, old, replacement, 1)
			}
			s.write()
		}
	}
	manifest := func(edit func(mergeRow, tables)) func(*mergeSource) { return func(s *mergeSource) { s.write(edit) } }
	lastShard := func(key string, value any) func(*mergeSource) {
		return manifest(func(_ mergeRow, t tables) {
			t["messages"].list("file_manifests")[1][key] = value
			if path, ok := value.(string); ok && key == "path" {
				mergeFiles(t["messages"])[1] = path
			} else if rows, ok := value.(int); ok && key == "rows" {
				t["messages"]["rows"] = 2 + rows
			}
		})
	}
	bytesOf := func(edit func([]byte) []byte, hashed bool) func(*mergeSource) {
		return func(s *mergeSource) {
			if !hashed {
				s.publisher = ""
			}
			s.write(func(_ mergeRow, t tables) {
				if !hashed {
					delete(t["messages"], "file_manifests")
				}
			})
			data, err := os.ReadFile(s.path(mergeLastShard))
			s.must(err)
			s.put(mergeLastShard, edit(data))
		}
	}
	flip := func(data []byte) []byte { data[len(data)-6] ^= 1; return data }
	cut := func(data []byte) []byte { return data[:len(data)-9] }
	swap := func(name string, create func(moved, path string) error) func(*mergeSource) {
		return func(s *mergeSource) {
			s.write()
			s.must(os.Rename(s.path(name), s.path("moved")))
			s.must(create(s.path("moved"), s.path(name)))
		}
	}
	for name, c := range map[string]struct {
		damage func(*mergeSource)
		says   []string
	}{
		"flipped bit":        {bytesOf(flip, true), []string{mergeLastShard, "sha256"}},
		"short shard":        {bytesOf(cut, true), []string{mergeLastShard, "short"}},
		"long shard":         {bytesOf(func(d []byte) []byte { return append(d, 0) }, true), []string{mergeLastShard, "size"}},
		"unhashed, flipped":  {bytesOf(flip, false), []string{mergeLastShard, "damaged"}},
		"unhashed, short":    {bytesOf(cut, false), []string{mergeLastShard, "cut short"}},
		"not gzip":           {bytesOf(func([]byte) []byte { return []byte("<html>Sign in</html>") }, false), []string{mergeLastShard, "not a gzip"}},
		"missing shard":      {swap(mergeLastShard, func(_, _ string) error { return nil }), []string{mergeLastShard, "missing"}},
		"linked shard":       {swap(mergeLastShard, os.Symlink), []string{mergeLastShard, "symbolic link"}},
		"linked folder":      {swap("tables/messages", os.Symlink), []string{"tables/messages is a symbolic link"}},
		"linked manifest":    {swap("manifest.json", os.Symlink), []string{"manifest.json is a symbolic link"}},
		"named pipe":         {swap(mergeLastShard, func(_, p string) error { return syscall.Mkfifo(p, 0o600) }), []string{mergeLastShard, "regular file"}},
		"no manifest":        {swap("manifest.json", func(_, _ string) error { return nil }), []string{"manifest.json is missing"}},
		"torn manifest":      {func(s *mergeSource) { s.write().put("manifest.json", []byte(`{"version":1,"tab`)) }, []string{"manifest.json is not"}},
		"path upwards":       {lastShard("path", "tables/../../x.jsonl.gz"), []string{"tables/../../x.jsonl.gz", "leaves"}},
		"absolute path":      {lastShard("path", "/x.jsonl.gz"), []string{"/x.jsonl.gz", "leaves"}},
		"fewer rows":         {lastShard("rows", 2), []string{mergeLastShard, "has 1 rows"}},
		"more rows":          {lastShard("rows", 0), []string{mergeLastShard, "more rows"}},
		"huge shard":         {lastShard("size", 2<<30), []string{mergeLastShard, "limit of 1 GiB"}},
		"no hash":            {lastShard("sha256", ""), []string{mergeLastShard, "sha256"}},
		"wrong total":        {manifest(func(_ mergeRow, t tables) { t["messages"]["rows"] = 9 }), []string{"messages", "9 rows"}},
		"type in a manifest": {manifest(func(_ mergeRow, t tables) { t["messages"]["rows"] = "3" }), []string{"rows", "wrong type"}},
		"later version":      {manifest(func(m mergeRow, _ tables) { m["version"] = 2 }), []string{"version 2"}},
		"unknown table":      {manifest(func(_ mergeRow, t tables) { t["sync_state"]["name"] = "guildpipe_policy" }), []string{"guildpipe_policy", "unknown table"}},
		"SQL for a table":    {manifest(func(_ mergeRow, t tables) { t["members"]["name"] = "members; DROP TABLE messages" }), []string{"DROP TABLE", "unknown table"}},
		"number for text":    {line(`"content":"fourth"`, `"content":4`), []string{mergeLastShard, "line 1", "content", "wrong type"}},
		"text for a number":  {line(`"message_type":0`, `"message_type":"0"`), []string{mergeLastShard, "message_type", "wrong type"}},
		"null for text":      {line(`"content":"fourth"`, `"content":null`), []string{"content", "wrong type"}},
		"absent column":      {line(`"content":"fourth",`, ``), []string{"lacks column content"}},
		"unlisted column":    {line(`{`, `{"x) --":1,`), []string{"unknown column", "x) --"}},
		"bad id":             {line(`"id":"103"`, `"id":"1e3"`), []string{"1e3", "not a Discord id"}},
		"bad deletion time":  {line(`{`, `{"deleted_at":"yesterday",`), []string{"deleted_at", "RFC 3339"}},
		"not UTF-8":          {line(`fourth`, "four\xff"), []string{mergeLastShard, "UTF-8"}},
		"lone surrogate":     {line(`fourth`, `four\ud800`), []string{"surrogate"}},
		"blank line":         {line(`{`, "\n{"), []string{"line 1", "not a JSON object"}},
		"long line":          {line(`fourth`, strings.Repeat("a", 64<<20)), []string{mergeLastShard, "limit of 64 MiB"}},
		"unexplained tombstone": {
			func(s *mergeSource) {
				s.set("members", mergeMember("6", "bo").with("deleted_at", mergeTime(2))).write()
			},
			[]string{"tables/members/000000.jsonl.gz", "deletion_source"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, s := mergeWithUpdate(t)
			before := mergeWhole(e)
			c.damage(s)
			s.merge().Exit(1).Says(c.says...)
			s.merge("--replace").Exit(1)
			mergeSame(e, "a refused merge changed the archive", mergeWhole(e), before)
		})
	}
}

func TestMergeNeedsReplaceForOtherColumnChanges(t *testing.T) {
	t.Parallel()
	add := func(table string, names ...string) func(*mergeSource) {
		return func(s *mergeSource) { s.columns[table] = append(s.columns[table], names...) }
	}
	for name, c := range map[string]struct {
		schema int
		change func(*mergeSource)
		says   string
	}{
		"unknown column":      {7, add("messages", "mood"), `messages gained column "mood"`},
		"known and unknown":   {5, add("messages", "text_version", "mood"), `"mood"`},
		"media columns":       {2, add("message_attachments", "media_path"), `"media_path"`},
		"part of a tombstone": {3, add("guilds", "deleted_at"), `guilds gained column "deleted_at"`},
		"lost columns":        {7, func(s *mergeSource) { s.atSchema(5) }, `messages lost columns "text_parts_json", "text_version"`},
		"lost table":          {7, func(s *mergeSource) { delete(s.columns, "members") }, "members has left"},
		"older sequence":      {7, func(s *mergeSource) { s.sequence = -1 }, "sequence 0 is older than sequence 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := pipetest.New(t)
			mergeLoadOwn(e)
			mergeNewSource(e, "other").set("messages", mergeMessage(95, "11", "theirs")).send()
			s := mergeNewSource(e, "pub").atSchema(c.schema).set("messages", mergeMessage(100, "11", "old"))
			s.send()
			before := mergeWhole(e)
			c.change(s)
			s.set("messages", mergeMessage(101, "11", "new").with("mood", []int{1})).write()
			s.merge().Exit(4).Says(c.says, "--replace")
			s.merge("--dry-run").Exit(4)
			mergeSame(e, "a refused merge changed the archive", mergeWhole(e), before)

			if result := s.merge("--replace").OK(); slices.Contains(s.columns["messages"], "mood") {
				result.Says(`ignoring the unknown column "mood"`)
			}
			e.Expect("mine\ntheirs\nnew", `SELECT content FROM messages ORDER BY 0 + id`)
			s.set("messages", mergeMessage(102, "11", "next").with("mood", "fine")).send()
			mergeFinds(e, "next", "102")
		})
	}
}

func TestMergeTakesAddedSchema7ColumnsAndKeepsLocalRows(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.AddGuild("Home").Text("general").Post("mine")
	e.Sync().OK()
	parts := `[{"kind":"authored","path":"/content","text":"theirs"}]`
	s := mergeNewSource(e, "pub").atSchema(3).set("messages", mergeMessage(100, "11", "theirs").with("text_version", 2, "text_parts_json", parts))
	s.publisher = ""
	s.send()
	e.Expect("0|[]", `SELECT text_version, text_parts_json FROM messages WHERE id = '100'`)
	s.atSchema(5).send()
	s.columns["messages"] = append([]string{"text_version"}, s.columns["messages"]...) // Any subset, anywhere.
	s.send()
	s.columns["messages"] = append(s.columns["messages"], "text_parts_json")
	s.columns["channels"], s.columns["message_attachments"] = mergeColumnsAt("channels", 7), mergeColumnsAt("message_attachments", 7)
	s.send()
	slices.Reverse(s.columns["messages"])
	s.send()
	e.Expect("2|"+parts, `SELECT text_version, text_parts_json FROM messages WHERE id = '100'`)
	e.Expect("mine\ntheirs", `SELECT content FROM messages ORDER BY content`)
	e.Verify()
}

func TestMergeFirstTimeAsksBeforeIgnoringAColumn(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	s := mergeNewSource(e, "pub")
	s.columns["guilds"] = append(s.columns["guilds"], `x"); DROP TABLE guilds; --`)
	s.write().merge().Exit(4).Says("guilds has the unknown column", "DROP TABLE")
	s.columns["messages"] = []string{"id"}
	s.write().merge("--replace").Exit(1).Says("messages lacks", `"content"`)
	if _, err := os.Stat(e.DB); err == nil {
		t.Error("a refused merge made an archive")
	}
}

func TestMergeUsage(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	for _, args := range [][]string{{}, {""}, {"a", "b"}, {"--forget", "a", "b"}, {"--forget", "a", "--replace"}} {
		e.Run("merge", args...).Exit(2)
	}
	e.Run("merge", "ssh://127.0.0.1/pub.git").Exit(1).Says("scripts/subscribe")
	e.Run("merge", "--forget", "pub").Exit(1).Says("no archive")
	mergeNewSource(e, "pub").send()
	e.Run("merge", "--forget", "elsewhere").Exit(1).Says("pub-id")
}
