package audit

import (
	"database/sql"
	"hash/maphash"
	"strings"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/find"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/message"
	"guildpipe/lib/search"
)

// An indexCheck compares the search index with the rows. The index cannot give
// a message's terms back, so this compares each message's number of terms, and
// a checksum of how often every term occurs in all of them.
type indexCheck struct {
	*Result
	seed   maphash.Seed
	sum    uint64
	hashed map[int64]bool // the keys of ids that are no numbers
}

// row takes a message and its entry in FTS5's docsize table, nil if it has none.
func (c *indexCheck) row(tx *db.Tx, row *message.Row, size []byte) error {
	if !row.ID.Valid() {
		key := messages.Key(row.ID)
		c.hashed[key], size = true, nil
		if _, err := tx.Get(`SELECT sz FROM guildpipe_search_docsize WHERE id = ?`, key).Scan(&size); err != nil {
			return err
		}
	}
	if row.DeletedAt != "" {
		if size != nil {
			c.faultf("message %s is deleted, but still in the index", row.ID)
		}
		return nil
	}
	var count uint64
	for term := range strings.SplitSeq(search.Terms(row), " ") {
		c.sum += c.hash(term)
		count++
	}
	switch {
	case size == nil:
		c.faultf("message %s is not in the index", row.ID)
	case varint(size) != count:
		c.faultf("message %s is indexed with other text", row.ID)
	}
	return nil
}

func (c *indexCheck) hash(term string) uint64 {
	const longestTerm = 32768 // FTS5 cuts them there.
	return maphash.String(c.seed, term[:min(len(term), longestTerm)])
}

// varint reads SQLite's encoding of a number below 2^56.
func varint(b []byte) (n uint64) {
	for _, c := range b {
		n = n<<7 | uint64(c&0x7f)
	}
	return n
}

// finish runs after row has seen every message.
func (c *indexCheck) finish(tx *db.Tx) error {
	err := tx.Get(`SELECT id FROM guildpipe_search_docsize s
		WHERE NOT EXISTS (SELECT 1 FROM messages WHERE id = CAST(s.id AS TEXT))`).Each(func(rows *sql.Rows) error {
		var id int64
		err := rows.Scan(&id)
		if !c.hashed[id] {
			c.faultf("message %d is in the index, but has no row", id)
		}
		return err
	})
	if err != nil || c.Faults > 0 {
		return err
	}
	err = find.Vocabulary(tx, "", "\xff", func(term string, occurrences int64) { c.sum -= c.hash(term) * uint64(occurrences) })
	if err == nil && c.sum != 0 {
		c.faultf("the index holds other terms than the messages do")
	}
	return err
}
