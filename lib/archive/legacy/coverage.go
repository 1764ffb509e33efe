package legacy

import (
	"database/sql"
	"time"

	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

// pageSize is how many messages one request reads again.
const pageSize = 100

// seedCoverage believes the cursors of channels whose history is marked
// complete. Those of any other channel do not say what lies between them. A mark
// that is not believed is removed, so that it tells no other program a falsehood.
func seedCoverage(tx *db.Tx) error {
	complete, err := state.List(tx, statekey.Channel("*", statekey.HistoryComplete))
	if err != nil {
		return err
	}
	for key, mark := range complete {
		channel, _ := key.Channel()
		latest, err := state.Get(tx, statekey.Channel(channel, statekey.LatestMessage))
		if err != nil {
			return err
		}
		high := snowflake.ID(latest.Value).Int()
		believed := high == 0 // It claims no message.
		if !believed && mark.Value == "1" {
			believed, err = coverChannel(tx, channel, high, mark.At)
		}
		if err == nil && !believed {
			err = state.Set(tx, key, "", time.Time{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// coverChannel covers a channel from its start to high, a page at a time, so
// that the rechecks of one run stay bounded. With no message to show for the
// mark, it covers nothing: that is how a history that may not be read looks.
func coverChannel(tx *db.Tx, channel snowflake.ID, high int64, readAt time.Time) (covered bool, err error) {
	var ends []int64
	count := 0
	if err := tx.Get(`SELECT CAST(id AS INTEGER) FROM messages WHERE channel_id = ? AND CAST(id AS INTEGER) BETWEEN 1 AND ?
		ORDER BY CAST(id AS INTEGER)`, string(channel), high).Each(func(rows *sql.Rows) error {
		if count++; count%pageSize != 0 {
			return nil
		}
		ends = append(ends, 0)
		return rows.Scan(&ends[len(ends)-1])
	}); err != nil || count == 0 {
		return false, err
	}
	if readAt.Before(time.Unix(0, 0)) {
		readAt = time.Unix(0, 0)
	}
	low := int64(0)
	for _, end := range append(ends, high) {
		if end < low {
			continue
		}
		if err := coverage.Add(tx, channel, snowflake.Range{Low: low, High: end}, readAt); err != nil {
			return false, err
		}
		low = end + 1
	}
	return true, nil
}
