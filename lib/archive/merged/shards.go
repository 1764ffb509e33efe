package merged

import (
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/snowflake"
)

// Shard is what the archive remembers of a shard that it has merged.
type Shard struct {
	Name, Table, SHA256 string
	Rows                int64
	// Skipped lists the channels whose rows the policy kept out.
	Skipped []snowflake.ID
}

// Line is a row that was taken from a shard. An equal digest in the shard's
// next version shows an unchanged row, without decoding it.
type Line struct {
	Digest uint64
	Key
}

// Shards returns the source's shards by name.
func (s *Source) Shards(tx *db.Tx) (map[string]Shard, error) {
	all := map[string]Shard{}
	err := tx.Get(`SELECT path, table_name, sha256, rows, skipped_json FROM guildpipe_source_shards WHERE source_id = ?`,
		s.id).Each(func(rows *sql.Rows) error {
		var shard Shard
		var skipped []byte
		err := rows.Scan(&shard.Name, &shard.Table, &shard.SHA256, &shard.Rows, &skipped)
		if err == nil {
			err = json.Unmarshal(skipped, &shard.Skipped)
		}
		all[shard.Name] = shard
		return err
	})
	return all, err
}

// Lines returns the rows last taken from a shard, if any.
func (m *Merger) Lines(name string) ([]Line, error) {
	var packed []byte
	_, err := m.tx.Get(`SELECT lines FROM guildpipe_source_shards WHERE source_id = ? AND path = ?`, m.source.id, name).Scan(&packed)
	var lines []Line
	for len(packed) > 0 {
		if len(packed) < lineHead || len(packed) < lineHead+int(packed[lineHead-1]) {
			return nil, errors.New("the archive's record of this shard is damaged; merge with --replace")
		}
		end := lineHead + int(packed[lineHead-1])
		id := int64(binary.LittleEndian.Uint64(packed[8:])) //nolint:gosec // SaveShard wrote it from an int64.
		lines = append(lines, Line{binary.LittleEndian.Uint64(packed), Key{id, string(packed[lineHead:end])}})
		packed = packed[end:]
	}
	return lines, err
}

// lineHead is a packed line before its Part: the digest, the id and the Part's length.
const lineHead = 8 + 8 + 1

// SaveShard remembers a shard and the rows taken from it.
func (m *Merger) SaveShard(shard Shard, lines []Line) error {
	packed := make([]byte, 0, len(lines)*lineHead)
	for _, line := range lines {
		packed = binary.LittleEndian.AppendUint64(packed, line.Digest)
		packed = binary.LittleEndian.AppendUint64(packed, uint64(line.ID))  //nolint:gosec // Ids are positive.
		packed = append(append(packed, byte(len(line.Part))), line.Part...) //nolint:gosec // At most maxPart.
	}
	skipped, err := json.Marshal(shard.Skipped)
	if err != nil {
		return err
	}
	return m.tx.Do(`INSERT OR REPLACE INTO guildpipe_source_shards VALUES (?, ?, ?, ?, ?, ?, coalesce(?, x''))`,
		m.source.id, shard.Name, shard.Table, shard.SHA256, shard.Rows, string(skipped), packed)
}

// DropShard forgets a shard that the source no longer lists.
func (m *Merger) DropShard(name string) error {
	return m.tx.Do(`DELETE FROM guildpipe_source_shards WHERE source_id = ? AND path = ?`, m.source.id, name)
}
