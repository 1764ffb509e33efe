package publication

import (
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"pgregory.net/rapid"
)

func packLines(text string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.Bytes()
}

func TestDecodeUndoesAppendJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := rapid.SampledFrom(Tables).Draw(t, "table")
		row := table.NewRow()
		for i, c := range table.Columns {
			switch {
			case c.Nullable && rapid.Bool().Draw(t, "null"):
			case c.Type == Integer:
				row.Values[i] = Value{Int: rapid.Int64().Draw(t, c.Name)}
			default:
				row.Values[i] = Value{Text: rapid.String().Draw(t, c.Name)}
			}
		}
		got, err := table.NewDecoder(nil).Decode(row.AppendJSON(nil))
		if err != nil || !slices.Equal(got.Values, row.Values) {
			t.Fatalf("got %v, %v; want %v", got.Values, err, row.Values)
		}
	})
}

// FuzzDecode holds the decoder to encoding/json: it may refuse more, and must agree on the rest.
func FuzzDecode(f *testing.F) {
	const rest = `"message_id":"1","guild_id":"2","channel_id":"3","target_type":"user","target_id":"4","event_at":""}`
	for _, start := range []string{
		`{"event_id":1,`, ` { "event_id" : -0 , "author_id" : null , `, `{"event_id":01,`, `{"event_id":1.0,`,
		`{"event_id":1,"target_name":"\ud83c\udf89\u00e9\/\"\n",`, `{"event_id":1,"target_name":"\udf89",`,
		`{"extra":{"a":["}",1]},"event_id":1,`, `{"extra":"\"","event_id":1,`, `{"extra":true,"event_\u0069d":1,`,
	} {
		f.Add([]byte(start + rest))
	}
	f.Add([]byte("{}\r\n"))
	f.Fuzz(func(t *testing.T, line []byte) {
		row, err := Mentions.NewDecoder([]string{"extra"}).Decode(line)
		if err != nil {
			return
		}
		var object map[string]json.RawMessage
		if err := json.Unmarshal(line, &object); err != nil {
			t.Fatalf("accepted what is not JSON: %v", err)
		}
		for i, value := range row.Values {
			raw, present := object[Mentions.Columns[i].Name]
			want := Value{Null: string(raw) == "null"}
			if Mentions.Columns[i].Type == Integer {
				want.Int, err = strconv.ParseInt(string(raw), 10, 64)
			} else {
				err = json.Unmarshal(raw, &want.Text)
			}
			if present && (err != nil || value != want) {
				t.Fatalf("%s: got %v, want %v (%v)", Mentions.Columns[i].Name, value, want, err)
			}
		}
	})
}

func TestDecodePassesOverIgnoredValuesOfAnyShape(t *testing.T) {
	for _, value := range []string{`1e9`, `null`, `"a\"}"`, `[[],{"b":"]"}]`, `{ "a" : 1 }`} {
		row, err := SyncState.NewDecoder([]string{"x"}).Decode([]byte(`{"x": ` + value + ` ,"scope":"s","updated_at":"t"}`))
		if err != nil || row.Text("scope") != "s" {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func TestLinesRefusesAShardThatUnpacksPastTheLimit(t *testing.T) {
	long := strings.Repeat("x", 600<<10)
	packed := packLines(long + "\n" + long)
	var got []string
	collect := func(line []byte) error { got = append(got, string(line)); return nil }
	if err := (File{}).lines(bytes.NewReader(packed), 2<<20, collect); err != nil || !slices.Equal(got, []string{long + "\n", long}) {
		t.Errorf("within the limit: %d lines, %v", len(got), err)
	}
	if err := (File{}).lines(bytes.NewReader(packed), 1<<20, collect); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("past the limit: %v", err)
	}
}

func FuzzLines(f *testing.F) {
	f.Add(packLines("{}\n{}\n"), int64(2))
	f.Add(append(packLines("{}"), packLines("\r\n{}")...), int64(2))
	f.Add(packLines(""), int64(0))
	f.Fuzz(func(t *testing.T, packed []byte, rows int64) {
		var text []byte
		var count int64
		if (File{Shard: Shard{Rows: rows}, Counted: true}).lines(bytes.NewReader(packed), 1<<20, func(line []byte) error {
			text, count = append(text, line...), count+1
			return nil
		}) != nil {
			return
		}
		in, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		if want, err := io.ReadAll(in); err != nil || !bytes.Equal(text, want) || count != rows {
			t.Fatalf("accepted %d lines for %d: %q, want %q (%v)", count, rows, text, want, err)
		}
	})
}

func FuzzCheck(f *testing.F) {
	shard := `{"path":"tables/a.gz","rows":1,"size":9,"sha256":"` + strings.Repeat("0", 64) + `"}`
	f.Add([]byte(`{"version":1,"guildpipe":{"publisher":"p"},"tables":[{"name":"guilds","rows":1,"files":["tables/a.gz"],"file_manifests":[` + shard + `]}]}`))
	f.Add([]byte("\uFEFF" + `{"version":1,"tables":[{"name":"messages","file":"./tables//m.gz"},{"name":"guilds","files":["tables/.generations/a/g.gz"]}]}`))
	f.Add([]byte(`{"version":1,"tables":[{"name":"members","files":["a/../../b"]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		checked, err := Check(data)
		if err != nil {
			return
		}
		names := map[string]bool{}
		for _, file := range checked.Shards {
			if !filepath.IsLocal(file.Path) || names[file.Name()] || !slices.Contains(Tables, file.Table) || file.Rows < 0 ||
				checked.Guildpipe != nil && (!file.Counted || file.SHA256 == "") {
				t.Fatalf("accepted %+v", file)
			}
			names[file.Name()] = true
		}
	})
}

func TestChangeAcceptsOnlyKnownAdditions(t *testing.T) {
	for _, c := range []struct {
		table       *Table
		before, now string
		accepted    bool
	}{
		{Messages, "id content", "content id", true},
		{Messages, "id content", "text_version id content", true},
		{Messages, "id content", "content id text_version", false},
		{Messages, "id content", "id content pinned", false},
		{Messages, "id content", "id content collection_scope", false},
		{Messages, "id content", "id", false},
		{Channels, "id", "id deleted_at", true},
		{Members, "user_id", "deletion_reason user_id deleted_at deletion_source", true},
		{Members, "user_id", "user_id deleted_at deletion_source", false},
	} {
		if change := c.table.Change(strings.Fields(c.before), strings.Fields(c.now)); (change == "") != c.accepted {
			t.Errorf("%s from %q to %q: %q", c.table.Name, c.before, c.now, change)
		}
	}
}
