// Package coverage keeps, for each channel, the dated id ranges whose messages
// are all in the archive. Whatever lies outside them is a gap that crawl fetches.
package coverage

import (
	"database/sql"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/snowflake"
)

// Piece is a range that one request proved, or what later ones have left of it.
type Piece struct {
	ChannelID snowflake.ID
	snowflake.Range
	ReadAt time.Time
	// Expired makes it due for a recheck at once. It is stored as the sign of
	// read_at, so that such pieces sort first and only a later reading renews them.
	Expired bool
}

func (p Piece) storedTime() int64 {
	if p.Expired {
		return -p.ReadAt.UnixNano()
	}
	return p.ReadAt.UnixNano()
}

const selectPieces = `SELECT channel_id, low, high, read_at FROM guildpipe_coverage `

func each(query db.Query, fn func(Piece) error) error {
	return query.Each(func(rows *sql.Rows) error {
		var p Piece
		var readAt int64
		if err := rows.Scan(&p.ChannelID, &p.Low, &p.High, &readAt); err != nil {
			return err
		}
		p.ReadAt, p.Expired = time.Unix(0, max(readAt, -readAt)).UTC(), readAt < 0
		return fn(p)
	})
}

func collect(query db.Query) (pieces []Piece, err error) {
	err = each(query, func(p Piece) error {
		pieces = append(pieces, p)
		return nil
	})
	return pieces, err
}

// All returns each channel's coverage, as the fewest ranges in ascending order.
func All(tx *db.Tx) (map[snowflake.ID][]snowflake.Range, error) {
	all := map[snowflake.ID][]snowflake.Range{}
	return all, each(tx.Get(selectPieces+`ORDER BY channel_id, low`), func(p Piece) error {
		ranges := all[p.ChannelID]
		if last := len(ranges) - 1; last >= 0 && p.Low-1 <= ranges[last].High {
			ranges[last].High = max(ranges[last].High, p.High)
		} else {
			all[p.ChannelID] = append(ranges, p.Range)
		}
		return nil
	})
}

// fromPieceAt starts a scan at the piece that holds ?2, or else the one before it.
const fromPieceAt = `WHERE channel_id = ?1
	AND low >= (SELECT coalesce(max(low), 0) FROM guildpipe_coverage WHERE channel_id = ?1 AND low <= ?2) AND high >= ?2 `

// Overlapping returns the channel's pieces that share an id with r, in ascending order.
func Overlapping(tx *db.Tx, channel snowflake.ID, r snowflake.Range) ([]Piece, error) {
	return collect(tx.Get(selectPieces+fromPieceAt+`AND low <= ?3 ORDER BY low`, string(channel), r.Low, r.High))
}

// Add records that r was whole at a time. Where it overlaps other pieces, the later reading stands.
func Add(tx *db.Tx, channel snowflake.ID, r snowflake.Range, at time.Time) error {
	overlapping, err := Overlapping(tx, channel, r)
	if err != nil {
		return err
	}
	var newer []snowflake.Range
	var pieces []Piece
	for _, p := range overlapping {
		if !p.ReadAt.Before(at) {
			newer = append(newer, p.Range)
			continue
		}
		if err := tx.Do(`DELETE FROM guildpipe_coverage WHERE channel_id = ? AND low = ?`, string(channel), p.Low); err != nil {
			return err
		}
		for _, rest := range p.Without([]snowflake.Range{r}) {
			pieces = append(pieces, Piece{channel, rest, p.ReadAt, p.Expired})
		}
	}
	for _, rest := range r.Without(newer) {
		pieces = append(pieces, Piece{channel, rest, at, false})
	}
	return tx.Insert(`INSERT INTO guildpipe_coverage (channel_id, low, high, read_at)`, len(pieces), func(args []any, i int) []any {
		return append(args, string(channel), pieces[i].Low, pieces[i].High, pieces[i].storedTime())
	})
}

// Expire makes what was read of a channel and its threads before a time due for
// a recheck at once: edits and deletions went unseen while it was out of scope
// or out of reach.
func Expire(tx *db.Tx, channel snowflake.ID, before time.Time) error {
	return tx.Do(`UPDATE guildpipe_coverage SET read_at = -read_at WHERE read_at > 0 AND read_at < ?2 AND channel_id IN (
		SELECT ?1 UNION ALL SELECT id FROM channels WHERE parent_id = ?1 AND thread_parent_id = ?1)`, channel, before.UnixNano())
}

// ExpiredSQL selects the channels that have an expired piece.
const ExpiredSQL = `SELECT channel_id FROM guildpipe_coverage WHERE read_at < 0`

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
