package coverage

import (
	"time"

	"guildpipe/lib/archive/db"
)

// EachDue calls fn with the pieces last read before a time, least recently read
// first, until it returns false. The caller picks among them, so that pieces
// which cannot be read again never crowd out those that can.
func EachDue(tx *db.Tx, before time.Time, fn func(Piece) bool) error {
	return each(tx.Get(selectPieces+`WHERE read_at < ? ORDER BY read_at`, before.UnixNano()), func(p Piece) error {
		if !fn(p) {
			return db.ErrStop
		}
		return nil
	})
}
