package publication

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// What a reader refuses to go beyond.
const (
	MaxManifest = 16 << 20
	// MaxShard bounds a shard both packed and unpacked.
	MaxShard = 1 << 30
	// MaxShardRows bounds a shard of a guildpipe publisher, whose keys a reader holds in memory.
	MaxShardRows = 500_000
)

// oldJobsTable is listed by the oldest writers. It is work of the writer's own.
const oldJobsTable = "embedding_jobs"

// File is a shard as a checked manifest describes it.
type File struct {
	Table *Table
	// Shard has no Size or SHA256 where the manifest gives none.
	Shard
	// Counted is set if Rows is a promise.
	Counted bool
	// Columns is the writer's list for the table.
	Columns []string
}

// Name is the same for a shard in whichever generation's folder it lies.
func (f File) Name() string {
	if rest, ok := strings.CutPrefix(f.Path, TablesDir+"/.generations/"); ok {
		if _, rest, ok = strings.Cut(rest, "/"); ok {
			return TablesDir + "/" + rest
		}
	}
	return f.Path
}

// Checked is a manifest that is consistent in itself. Its paths stay inside
// the folder, and its tables are ours.
type Checked struct {
	Manifest
	// Shards holds the files of every table, in the order of Tables.
	Shards []File
	// Columns holds the list of each table that is present.
	Columns map[string][]string
}

// Check reads a manifest that anyone may have written.
func Check(data []byte) (*Checked, error) {
	c := &Checked{Columns: map[string][]string{}}
	if len(data) > MaxManifest {
		return nil, fmt.Errorf("is over the limit of %d MiB", MaxManifest>>20)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &c.Manifest); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("%s has the wrong type: %.40s", cmp.Or(wrong.Field, "the document"), wrong.Value)
		}
		return nil, fmt.Errorf("is not a manifest in UTF-8 JSON: %w", err)
	}
	if err := c.checkHead(); err != nil {
		return nil, err
	}
	for i := range c.Tables {
		if err := c.addTable(&c.Tables[i]); err != nil {
			return nil, fmt.Errorf("table %.80q: %w", c.Tables[i].Name, err)
		}
	}
	names := map[string]bool{}
	for _, f := range c.Shards {
		if names[f.Name()] {
			return nil, fmt.Errorf("lists %s twice", f.Path)
		}
		names[f.Name()] = true
	}
	slices.SortStableFunc(c.Shards, func(a, b File) int { return slices.Index(Tables, a.Table) - slices.Index(Tables, b.Table) })
	return c, nil
}

func (c *Checked) checkHead() error {
	switch {
	case c.Version != Version:
		return fmt.Errorf("has version %d, and only version %d is known; check the address, or upgrade guildpipe", c.Version, Version)
	case len(c.Tables) == 0:
		return errors.New("lists no tables")
	case c.Guildpipe == nil:
		return nil
	// With no slash, an id cannot pose as the location that names a discrawl source.
	case !regexp.MustCompile(`^\w[\w.:-]*$`).MatchString(c.Guildpipe.Publisher) || len(c.Guildpipe.Publisher) > 128:
		return fmt.Errorf("guildpipe.publisher %.80q is not a publisher id", c.Guildpipe.Publisher)
	case c.Guildpipe.Sequence < 0:
		return errors.New("guildpipe.sequence is negative")
	}
	return nil
}

func (c *Checked) addTable(entry *TableManifest) error {
	table := TableNamed(entry.Name)
	_, repeated := c.Columns[entry.Name]
	switch {
	case entry.Name == oldJobsTable && c.Guildpipe == nil:
		return nil
	case table == nil:
		return errors.New("is an unknown table, which no publication holds")
	case repeated:
		return errors.New("is listed twice")
	case len(slices.Compact(slices.Sorted(slices.Values(entry.Columns)))) != len(entry.Columns):
		return errors.New("lists a column twice")
	}
	c.Columns[entry.Name] = entry.Columns
	shards, err := entry.fingerprints()
	if err != nil {
		return err
	}
	for _, shard := range shards {
		f := File{Table: table, Shard: shard, Counted: len(entry.Shards) > 0, Columns: entry.Columns}
		if err := f.check(c.Guildpipe != nil); err != nil {
			return fmt.Errorf("shard %.200q %w", shard.Path, err)
		}
		f.Path, f.SHA256 = path.Clean(f.Path), strings.ToLower(f.SHA256)
		c.Shards = append(c.Shards, f)
	}
	return nil
}

// fingerprints returns one for each file; the oldest writers give a path only.
func (t *TableManifest) fingerprints() ([]Shard, error) {
	paths := t.Files
	if len(paths) == 0 && t.File != "" {
		paths = []string{t.File}
	}
	given := map[string]Shard{}
	var total int64
	for _, shard := range t.Shards {
		given[shard.Path] = shard
		total += min(shard.Rows, MaxShard)
	}
	var shards []Shard
	for _, name := range paths {
		shard, ok := given[name]
		if !ok && len(t.Shards) > 0 {
			return nil, fmt.Errorf("shard %.200q is in files but not in file_manifests", name)
		}
		shard.Path = name
		shards = append(shards, shard)
	}
	switch {
	case len(t.Shards) == 0 && len(paths) > 0:
	case len(t.Shards) != len(paths) || len(given) != len(paths):
		return nil, errors.New("files and file_manifests do not list the same shards once each")
	case total != t.Rows:
		return nil, fmt.Errorf("claims %d rows, but its shards add up to %d", t.Rows, total)
	}
	return shards, nil
}

func (f File) check(ours bool) error {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	switch {
	case path.IsAbs(f.Path) || strings.ContainsAny(f.Path, `\:`) || slices.Contains(strings.Split(f.Path, "/"), ".."):
		return errors.New("is a path that leaves the publication's folder")
	case path.Clean(f.Path) == "." || len(f.Path) > 1024 || strings.ContainsFunc(f.Path, unprintable):
		return errors.New("is not a file name")
	case f.Rows < 0 || f.Size < 0:
		return errors.New("has a negative row count or size")
	case f.Size > MaxShard || f.Rows > MaxShard:
		return fmt.Errorf("is over the limit of %d GiB", MaxShard>>30)
	case ours && f.Rows > MaxShardRows:
		return fmt.Errorf("is over the limit of %d rows", MaxShardRows)
	case (ours || f.SHA256 != "") && (len(f.SHA256) != 64 || strings.Trim(f.SHA256, "0123456789abcdefABCDEF") != ""):
		return errors.New("has no valid sha256")
	}
	return nil
}
