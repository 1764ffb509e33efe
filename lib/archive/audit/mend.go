package audit

import (
	"math"
	"time"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/find"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/search"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

// Mended is what Mend did.
type Mended struct {
	Indexed   int // messages
	Forgotten int // channels whose history crawl will read again
}

// Mend builds the search index anew, decides every channel's scope again, and
// forgets the coverage that fails its check. It changes no message.
func Mend(tx *db.Tx, now time.Time) (m Mended, err error) {
	if m.Indexed, err = reindex(tx); err != nil {
		return m, err
	}
	faulty, err := checkCoverage(tx, &Result{})
	if err != nil {
		return m, err
	}
	for _, id := range find.NewSet(faulty) {
		if err := forgetCoverage(tx, id, now); err != nil {
			return m, err
		}
		m.Forgotten++
	}
	return m, catalog.Redecide(tx, now)
}

func reindex(tx *db.Tx) (count int, err error) {
	if err := tx.Do(`INSERT INTO guildpipe_search (guildpipe_search) VALUES ('delete-all')`); err != nil {
		return 0, err
	}
	// FTS5 is twice as fast when ids ascend.
	for row, err := range find.Messages(tx, &find.Filter{IDs: snowflake.Range{High: math.MaxInt64}}, find.OldestFirst) {
		if err == nil {
			err = tx.Do(`INSERT INTO guildpipe_search (rowid, terms) VALUES (?, ?)`, messages.Key(row.ID), search.Terms(row))
			count++
		}
		if err != nil {
			return count, err
		}
	}
	return count, nil
}

func forgetCoverage(tx *db.Tx, channel snowflake.ID, now time.Time) error {
	for _, topic := range []statekey.Topic{statekey.LatestMessage, statekey.BackfillBefore, statekey.HistoryComplete} {
		if err := state.Set(tx, statekey.Channel(channel, topic), "", now); err != nil {
			return err
		}
	}
	return tx.Do(`DELETE FROM guildpipe_coverage WHERE channel_id = ?`, channel)
}
