package find

import (
	"database/sql"

	"guildpipe/lib/archive/db"
)

// Vocabulary calls fn for each term of the search index that lies between low and high in byte order.
func Vocabulary(tx *db.Tx, low, high string, fn func(term string, occurrences int64)) error {
	if err := tx.Script(`CREATE VIRTUAL TABLE IF NOT EXISTS temp.search_terms USING fts5vocab (main, guildpipe_search, row)`); err != nil {
		return err
	}
	return tx.Get(`SELECT term, cnt FROM temp.search_terms WHERE term > ? AND term < ?`, low, high).Each(func(rows *sql.Rows) error {
		var term string
		var occurrences int64
		err := rows.Scan(&term, &occurrences)
		fn(term, occurrences)
		return err
	})
}
