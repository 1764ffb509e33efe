package coverage

import (
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
	"guildpipe/lib/statekey"
)

// Derive brings a channel's sync_state cursors up to date after added was added.
// They describe one contiguous range, which only grows, and are there for other
// programs: crawl reads the coverage itself.
func Derive(tx *db.Tx, channel snowflake.ID, added snowflake.Range, now time.Time) error {
	keys := [...]statekey.Key{
		statekey.Channel(channel, statekey.LatestMessage),
		statekey.Channel(channel, statekey.BackfillBefore),
		statekey.Channel(channel, statekey.HistoryComplete),
	}
	var old [len(keys)]snowflake.ID
	var oldest snowflake.ID
	_, err := tx.Get(`SELECT (SELECT cursor FROM sync_state WHERE scope = ?), (SELECT cursor FROM sync_state WHERE scope = ?),
			(SELECT cursor FROM sync_state WHERE scope = ?), (SELECT min(CAST(id AS INTEGER)) FROM messages WHERE channel_id = ?)`,
		string(keys[0]), string(keys[1]), string(keys[2]), string(channel)).
		Scan(db.Text(&old[0]), db.Text(&old[1]), db.Text(&old[2]), db.Text(&oldest))
	if err != nil {
		return err
	}
	span := snowflake.Range{Low: old[1].Int(), High: old[0].Int()}
	if old[2] != "" {
		span.Low = 0
	}
	// Cursors that another program left may describe nothing that we have covered.
	top, err := Overlapping(tx, channel, snowflake.Range{Low: span.High, High: span.High})
	if err != nil {
		return err
	}
	if len(top) == 0 {
		span = added
	}
	if span, err = grow(tx, channel, span); err != nil {
		return err
	}
	fresh := [len(keys)]snowflake.ID{snowflake.FromInt(span.High), snowflake.FromInt(span.Low), ""}
	if span.Low == 0 {
		fresh[1], fresh[2] = oldest, "1"
	}
	if span.High == 0 {
		fresh[0] = ""
	}
	var changed []int
	for i := range keys {
		if fresh[i] != old[i] {
			changed = append(changed, i)
		}
	}
	if err := tx.Insert(`INSERT OR REPLACE INTO sync_state (scope, cursor, updated_at)`, len(changed), func(args []any, i int) []any {
		return append(args, string(keys[changed[i]]), string(fresh[changed[i]]), stamp.Format(now))
	}); err != nil || fresh[2] != "" || old[2] == "" {
		return err
	}
	return tx.Do(`DELETE FROM sync_state WHERE scope = ?`, keys[2]) // Its mere presence says complete.
}

// grow extends a covered range over the pieces that adjoin it.
func grow(tx *db.Tx, channel snowflake.ID, span snowflake.Range) (snowflake.Range, error) {
	extend := func(p Piece) error {
		if p.Low-1 > span.High || p.High < span.Low-1 {
			return db.ErrStop
		}
		span = snowflake.Range{Low: min(span.Low, p.Low), High: max(span.High, p.High)}
		return nil
	}
	err := each(tx.Get(selectPieces+fromPieceAt+`ORDER BY low`, string(channel), span.High), extend)
	if err == nil && span.Low > 0 {
		err = each(tx.Get(selectPieces+`WHERE channel_id = ? AND low < ? ORDER BY low DESC`, string(channel), span.Low), extend)
	}
	return span, err
}
