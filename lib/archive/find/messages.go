package find

import (
	"database/sql"
	"errors"
	"iter"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// Order is the direction in which messages come.
type Order string

// The orders.
const (
	OldestFirst Order = "ASC"
	NewestFirst Order = "DESC"
)

// Compare sorts messages into the order.
func (o Order) Compare(a, b *message.Row) int {
	if o == NewestFirst {
		a, b = b, a
	}
	return snowflake.Compare(a.ID, b.ID)
}

// Rows yields messages, each the caller's to keep. An error is the last thing yielded.
type Rows = iter.Seq2[*message.Row, error]

// Messages yields the messages that pass f, in order, reading no more than are taken.
func Messages(tx *db.Tx, f *Filter, order Order) Rows {
	switch {
	case f.Deleted == OnlyDeleted:
		return deleted(tx, f, order)
	case !f.needsIndex():
		return listed(tx, f, order)
	case f.Deleted == AlsoDeleted:
		return interleave(indexed(tx, f, order), deleted(tx, f, order), order)
	}
	return indexed(tx, f, order)
}

// scan yields the rows of a query for messages.Columns that keep accepts.
func scan(q db.Query, keep func(*message.Row) bool) Rows {
	return func(yield func(*message.Row, error) bool) {
		var row message.Row
		fields := messages.Fields(&row)
		err := q.Each(func(rows *sql.Rows) error {
			if err := rows.Scan(fields...); err != nil {
				return err
			}
			if own := row; keep(&own) && !yield(&own, nil) {
				return db.ErrStop
			}
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// deleted reads the deleted messages, which the search index does not hold.
func deleted(tx *db.Tx, f *Filter, order Order) Rows {
	only := *f
	only.Deleted = OnlyDeleted
	return scan(tx.Get(`SELECT `+messages.Columns+` FROM messages INDEXED BY guildpipe_messages_deleted
		WHERE deleted_at IS NOT NULL AND CAST(id AS INTEGER) BETWEEN ? AND ?
		ORDER BY CAST(id AS INTEGER) `+string(order), f.IDs.Low, f.IDs.High), only.Admits)
}

// interleave merges two sequences that are both in the given order.
func interleave(a, b Rows, order Order) Rows {
	return func(yield func(*message.Row, error) bool) {
		next, stop := iter.Pull2(b)
		defer stop()
		other, otherErr, more := next()
		// drain yields what b has before row, or all of it for nil.
		drain := func(row *message.Row) bool {
			for ; more && (otherErr != nil || row == nil || order.Compare(other, row) < 0); other, otherErr, more = next() {
				if !yield(other, otherErr) || otherErr != nil {
					return false
				}
			}
			return true
		}
		for row, err := range a {
			if err != nil {
				yield(nil, err)
				return
			}
			if !drain(row) || !yield(row, nil) {
				return
			}
		}
		drain(nil)
	}
}

// ErrNoMessage reports an id that the archive does not hold.
var ErrNoMessage = errors.New("the archive has no such message")

// Message returns one message, deleted or not.
func Message(tx *db.Tx, id snowflake.ID) (*message.Row, error) {
	row := new(message.Row)
	found, err := tx.Get(`SELECT `+messages.Columns+` FROM messages WHERE id = ?`, string(id)).Scan(messages.Fields(row)...)
	if err == nil && !found {
		err = ErrNoMessage
	}
	return row, err
}

// Beside returns up to n messages of the same channel that come next from row
// in the given order, nearest first.
func Beside(tx *db.Tx, row *message.Row, order Order, n int, withDeleted bool) ([]message.Row, error) {
	side := ">"
	if order == NewestFirst {
		side = "<"
	}
	return db.Collect(tx.Get(`SELECT `+messages.Columns+` FROM messages INDEXED BY guildpipe_messages_by_channel
		WHERE channel_id = ? AND CAST(id AS INTEGER) `+side+` ? AND (? OR deleted_at IS NULL)
		ORDER BY CAST(id AS INTEGER) `+string(order)+` LIMIT ?`, string(row.ChannelID), row.ID.Int(), withDeleted, n), messages.Fields)
}
