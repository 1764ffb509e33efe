package legacy

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/message"
	"guildpipe/lib/statekey"
)

// shareSeen holds a digest of discrawl's record of its merges, as we last saw it.
const shareSeen state.MetaKey = "discrawl_share"

// noteShare reports whether discrawl has applied a publication since the last call.
func noteShare(tx *db.Tx) (shared bool, err error) {
	keys, err := db.Column[string](tx.Get(`SELECT json_array(scope, cursor, updated_at) FROM sync_state
		WHERE scope GLOB 'share:last_import*' OR scope GLOB 'share:last_merge*' ORDER BY scope`))
	if err != nil || len(keys) == 0 {
		return false, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(keys, ""))))
	if seen, err := state.Meta(tx, shareSeen); err != nil || seen == digest {
		return false, err
	}
	return true, state.SetMeta(tx, shareSeen, digest)
}

// markShared counts no row as collected, since discrawl does not record which
// came from the publication, and nothing as read, since the cursors may be the
// publisher's. So the next crawl reads everything, and what it sees is collected.
func markShared(tx *db.Tx) error {
	if err := mark(tx, message.MergedFull, collected); err != nil {
		return err
	}
	if err := tx.Do(`DELETE FROM guildpipe_coverage`); err != nil {
		return err
	}
	return tx.Do(`DELETE FROM sync_state WHERE scope GLOB ? OR scope GLOB ? OR scope GLOB ? OR scope GLOB ?`,
		statekey.Channel("*", statekey.HistoryComplete), statekey.Members("*"),
		statekey.Channel("*", statekey.PublicThreadsAfter), statekey.Channel("*", statekey.PrivateThreadsAfter))
}

// markHeld keeps the rows that we held before a share as ours, so that full
// publications keep them. They prove nothing until a crawl sees them again:
// the share may have overwritten any. It needs our search index as we left it.
func markHeld(tx *db.Tx) error {
	return mark(tx, message.Imported, func(table state.Table, key string) string {
		held := `EXISTS (SELECT 1 FROM entity_checks WHERE table_name = '` + string(table) + `' AND row_key = json_array(` + key + `)
			AND check_kind = 'observed' AND succeeded_at IS NOT NULL)`
		if table == state.Messages {
			held += ` OR CAST(` + key + ` AS INTEGER) IN (SELECT rowid FROM guildpipe_search UNION ALL SELECT id FROM guildpipe_first_sightings)`
		}
		return collected(table, key) + ` AND (` + held + `)`
	})
}

func collected(table state.Table, key string) string {
	return fmt.Sprintf(`%s = %d`, state.OriginSQL(table, key), message.Collected)
}
