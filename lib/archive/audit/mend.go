package audit

import (
	"time"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/find"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/archive/state"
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
	if m.Indexed, err = messages.Reindex(tx); err != nil {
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

func forgetCoverage(tx *db.Tx, channel snowflake.ID, now time.Time) error {
	for _, topic := range []statekey.Topic{statekey.LatestMessage, statekey.BackfillBefore, statekey.HistoryComplete} {
		if err := state.Set(tx, statekey.Channel(channel, topic), "", now); err != nil {
			return err
		}
	}
	return tx.Do(`DELETE FROM guildpipe_coverage WHERE channel_id = ?`, channel)
}
