package messages

import (
	"database/sql"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/message"
)

// Reindex builds the search index anew, and returns how many messages it holds.
func Reindex(tx *db.Tx) (count int, err error) {
	if err := tx.Do(`INSERT INTO guildpipe_search (guildpipe_search) VALUES ('delete-all')`); err != nil {
		return 0, err
	}
	w := NewWriter(tx, time.Time{})
	for after, more := int64(-1<<63), true; more; {
		rows, terms := make(chan []message.Row, 8), make(chan []keyed[string])
		go func() {
			var all []keyed[string]
			for chunk := range rows {
				for i := range chunk {
					all = append(all, keyed[string]{Key(chunk[i].ID), indexTerms(&chunk[i])})
				}
			}
			terms <- all
		}()
		after, more, err = sendLive(tx, after, rows)
		close(rows)
		w.index = <-terms
		if count += len(w.index); err == nil {
			err = w.flushIndex()
		}
		if err != nil {
			return count, err
		}
	}
	return count, nil
}

// sendLive sends the live messages that follow a rowid, as they lie in the file,
// until their terms would take more memory than one sorting is worth.
func sendLive(tx *db.Tx, after int64, to chan<- []message.Row) (last int64, more bool, err error) {
	const chunkRows, termBytes, overhead = 64, 2 << 20, 96
	var row message.Row
	var chunk []message.Row
	fields, size := append(Fields(&row), &last), 0
	err = tx.Get(`SELECT `+Columns+`, rowid FROM messages WHERE rowid > ? AND deleted_at IS NULL ORDER BY rowid`, after).
		Each(func(rows *sql.Rows) error {
			if err := rows.Scan(fields...); err != nil {
				return err
			}
			if chunk = append(chunk, row); len(chunk) == chunkRows {
				to <- chunk
				chunk = make([]message.Row, 0, chunkRows)
			}
			if size += max(len(row.Normalized), len(row.Content)) + overhead; size > termBytes {
				more = true
				return db.ErrStop
			}
			return nil
		})
	to <- chunk
	return last, more, err
}
