package publication

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"guildpipe/lib/snowflake"
)

// Fixed parts of the format.
const (
	ManifestName = "manifest.json"
	TablesDir    = "tables"
	ShardSuffix  = ".jsonl.gz"
	Version      = 1 // of the layout
	Schema       = 7 // of the rows
	MaxLine      = 64 << 20
)

// Manifest is manifest.json. Keys that it does not name are ignored.
type Manifest struct {
	Version     int               `json:"version"`
	GeneratedAt time.Time         `json:"generated_at"`
	Tables      []TableManifest   `json:"tables"`
	Files       map[string]string `json:"files,omitempty"`
	// Guildpipe is nil in another program's publication.
	Guildpipe *Extension `json:"guildpipe,omitempty"`
}

// TableManifest lists one table's shards. We write them in key order.
type TableManifest struct {
	Name    string   `json:"name"`
	File    string   `json:"file,omitempty"` // an old writer's only shard, when Files is empty
	Files   []string `json:"files"`
	Shards  []Shard  `json:"file_manifests,omitempty"` // absent from the oldest writers
	Columns []string `json:"columns"`
	Rows    int64    `json:"rows"`
}

// Shard is the fingerprint of one file. Size and SHA256 are of its compressed bytes.
type Shard struct {
	Path   string `json:"path"`
	Rows   int64  `json:"rows"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Extension is all that guildpipe adds to a manifest.
type Extension struct {
	Schema int `json:"schema"`
	// Publisher names the publication wherever it is copied to. An archive has
	// one id for each thing that it publishes, so that a reader can merge them all.
	Publisher string `json:"publisher"`
	// Sequence rises with every change.
	Sequence int64  `json:"sequence"`
	Filter   Filter `json:"filter"`
	// Ranges has, for each table, the lowest shard key of each of its Files.
	// A shard ends where the next begins; the first begins at "".
	Ranges map[string][]snowflake.ID `json:"ranges"`
}

// Filter is what the publisher chose to publish.
type Filter struct {
	PublicOnly    bool           `json:"public_only"`
	Guilds        []snowflake.ID `json:"guilds,omitempty"` // sorted; none means all
	IncludeNSFW   bool           `json:"include_nsfw"`
	IncludeMerged bool           `json:"include_merged"`
}

// Equal reports whether two filters choose the same rows.
func (f Filter) Equal(g Filter) bool {
	return f.PublicOnly == g.PublicOnly && f.IncludeNSFW == g.IncludeNSFW && f.IncludeMerged == g.IncludeMerged &&
		slices.Equal(f.Guilds, g.Guilds)
}

// ShardPath returns the path, from the folder, of a table's shard.
func ShardPath(t *Table, number int) string {
	return fmt.Sprintf("%s/%s/%06d%s", TablesDir, t.Name, number, ShardSuffix)
}

// Table returns the entry for a table, or nil.
func (m *Manifest) Table(name string) *TableManifest {
	for i := range m.Tables {
		if m.Tables[i].Name == name {
			return &m.Tables[i]
		}
	}
	return nil
}

// Encode returns the bytes of manifest.json.
func (m *Manifest) Encode() ([]byte, error) {
	data, err := json.MarshalIndent(m, "", "  ")
	return append(data, '\n'), err
}
