package merged

import (
	"database/sql"
	"fmt"
	"slices"
	"strconv"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
)

// entry is a row of guildpipe_source_rows. Its version has a row only if one is on standby.
type entry struct {
	version
	key   Key
	shown sql.Null[int64]
}

// entries returns the ledger for keys, which are sorted. It may return others too.
func (m *Merger) entries(t *publication.Table, keys []Key) (map[Key][]*entry, error) {
	if found, err := m.tx.Get(`SELECT 1 FROM guildpipe_source_rows WHERE table_code = ? AND id BETWEEN ? AND ?`,
		code(t), keys[0].ID, keys[len(keys)-1].ID).Scan(new(int)); !found {
		return nil, err
	}
	all := make(map[Key][]*entry, len(keys))
	decoder := t.NewDecoder(nil)
	return all, m.tx.Get(`SELECT id, part, source_id, listings, shown, standby FROM guildpipe_source_rows
		WHERE table_code = ? AND id IN (SELECT value FROM json_each(?))`, code(t), idList(keys)).Each(func(rows *sql.Rows) error {
		e := &entry{}
		var standby []byte
		if err := rows.Scan(&e.key.ID, &e.key.Part, &e.source, &e.listings, &e.shown, &standby); err != nil {
			return err
		}
		if e.origin = m.origins[e.source]; e.own() {
			e.origin = message.Origin(-e.source)
		}
		all[e.key] = append(all[e.key], e)
		var err error
		if standby != nil {
			e.row, err = decoder.Decode(standby)
		}
		if err != nil {
			return fmt.Errorf("the archive's standby copy of %s %d is damaged: %w", t.Name, e.key.ID, err)
		}
		return nil
	})
}

// idList returns the keys' ids as a JSON array of numbers.
func idList(keys []Key) string {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = strconv.FormatInt(key.ID, 10)
	}
	return jsontext.Array(ids)
}

func (m *Merger) deleteEntries(t *publication.Table, key Key) error {
	return m.tx.Do(`DELETE FROM guildpipe_source_rows WHERE table_code = ? AND id = ? AND part = ?`, code(t), key.ID, key.Part)
}

func (m *Merger) insertEntries(t *publication.Table, entries []entry) error {
	table := int64(code(t))
	return m.tx.Insert(`INSERT OR FAIL INTO guildpipe_source_rows`, len(entries), func(args []any, i int) []any {
		e := &entries[i]
		var shown, standby any
		if e.shown.Valid {
			shown = e.shown.V
		}
		if e.row.Values != nil {
			standby = string(e.row.AppendJSON(nil))
		}
		return append(args, table, e.key.ID, e.key.Part, e.source, e.listings, shown, standby)
	})
}

// Unlist notes that the source has one line fewer for each of the keys. Finish
// withdraws a row that is left with none.
func (m *Merger) Unlist(t *publication.Table, keys []Key) error {
	slices.SortFunc(keys, Key.compare)
	for _, key := range keys {
		if err := m.tx.Do(`UPDATE guildpipe_source_rows SET listings = listings - 1
			WHERE table_code = ? AND id = ? AND part = ? AND source_id = ?`, code(t), key.ID, key.Part, m.source.id); err != nil {
			return err
		}
	}
	return nil
}

// UnlistAll forgets the source's shards. Finish withdraws each of its rows that is not Put again.
func (m *Merger) UnlistAll() error {
	if err := m.tx.Do(`DELETE FROM guildpipe_source_shards WHERE source_id = ?`, m.source.id); err != nil {
		return err
	}
	// OR FAIL spares a statement journal as large as the table.
	return m.tx.Interruptible().Do(`UPDATE OR FAIL guildpipe_source_rows SET listings = 0 WHERE source_id = ?`, m.source.id)
}

// unlisted returns the next keys to withdraw, sorted.
func (m *Merger) unlisted(t *publication.Table) ([]Key, error) {
	return db.Collect(m.tx.Get(`SELECT id, part FROM guildpipe_source_rows INDEXED BY guildpipe_source_rows_withdrawn
		WHERE table_code = ? AND listings <= 0 AND source_id = ? ORDER BY id, part LIMIT 512`, code(t), m.source.id),
		func(k *Key) []any { return []any{&k.ID, &k.Part} })
}
