package merged

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"guildpipe/lib/publication"
	"guildpipe/lib/stamp"
)

// Key identifies a row within its table, in every archive alike. So it leaves
// out event_id, which each archive assigns for itself.
type Key struct {
	ID   int64
	Part string
}

func (k Key) compare(o Key) int { return cmp.Or(cmp.Compare(k.ID, o.ID), cmp.Compare(k.Part, o.Part)) }

// maxPart is longer than any guild id, or any mention's target.
const maxPart = 64

// Takes reports whether a table's rows are merged. sync_state is not: its
// cursors would claim a coverage that this archive does not have.
func Takes(t *publication.Table) bool { return t != publication.SyncState }

// code returns a table's number in guildpipe_source_rows.
func code(t *publication.Table) int { return slices.Index(publication.Tables, t) + 1 }

// idColumn names the column that holds Key.ID.
func idColumn(t *publication.Table) string {
	if t == publication.Attachments {
		return "attachment_id"
	}
	return t.ShardBy
}

// KeyOf returns a row's key.
func KeyOf(row publication.Row) (Key, error) {
	column := idColumn(row.Table)
	key := Key{ID: row.ID(column).Int()}
	switch row.Table {
	case publication.Members:
		key.Part = row.Text("guild_id")
	case publication.Mentions:
		key.Part = mentionPart(row.Text("target_type"), row.Text("target_id"))
	case publication.Events:
		at := cmp.Or(stamp.Format(stamp.Parse(row.Text("event_at"))), row.Text("event_at"))
		sum := sha256.Sum256([]byte(row.Text("event_type") + "\x00" + at + "\x00" + row.Text("payload_json")))
		key.Part = hex.EncodeToString(sum[:12])
	}
	switch {
	case key.ID == 0:
		return key, fmt.Errorf("column %s: %.40q is not a Discord id", column, row.Text(column))
	case len(key.Part) > maxPart:
		return key, fmt.Errorf("%.40q is too long for an id", key.Part)
	}
	return key, nil
}

func mentionPart(target, id string) string { return target + ":" + id }
