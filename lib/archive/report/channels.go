// Package report reads the facts behind an archive's status.
package report

import (
	"database/sql"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/channel"
	"guildpipe/lib/message"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

// Coverage says how much of a channel's history is proven to be in the archive.
type Coverage string

// The degrees of coverage.
const (
	Complete    Coverage = "complete"    // from the start to the last message that Discord named
	Partial     Coverage = "partial"     // with gaps
	Unread      Coverage = "none"        // no page has been read
	Unavailable Coverage = "unavailable" // Discord refuses the bot, so what was read may be out of date
	NoHistory   Coverage = ""            // a category or forum
)

// History is what is known of the collection of one channel.
type History struct {
	ID       snowflake.ID
	Coverage Coverage
	// Collected says that crawl is expected to keep it whole: Discord listed
	// it, it is in scope, and its guild is still there.
	Collected bool
	Scope     scope.Decision
	// Refusal and ThreadRefusal are the values of the two unavailable marks.
	Refusal, ThreadRefusal string
	// JoinedOnly says that private threads are found only if the bot has joined them.
	JoinedOnly bool
	// Through is the highest id covered, and ReadAt when the least recently
	// read range was read: the Unix epoch if one is due at once.
	Through int64
	ReadAt  time.Time
}

// Histories returns the history of every channel.
func Histories(tx *db.Tx) ([]History, error) {
	var all []History
	// Ranges never overlap, so they are one range from 0 exactly if their lengths add up.
	err := tx.Get(`SELECT c.id, c.kind, c.collection_scope,
			c.deleted_at IS NULL AND c.guild_id NOT IN (SELECT id FROM guilds WHERE deleted_at IS NOT NULL)
				AND '["' || c.id || '"]' NOT IN (SELECT row_key FROM guildpipe_origins WHERE table_name = 'channels' AND origin != ?3),
			CASE WHEN json_valid(c.raw_json) THEN CAST(c.raw_json ->> 'last_message_id' AS INTEGER) END,
			`+state.RefusalSQL("c")+`,
			(SELECT cursor FROM sync_state WHERE scope = 'channel:' || c.id || ':' || ?2),
			EXISTS (SELECT 1 FROM sync_state WHERE scope = 'channel:' || c.id || ':' || ?1),
			v.high, v.whole, v.read_at
		FROM channels c LEFT JOIN (SELECT channel_id, max(high) high, sum(high - low) + count(*) - 1 = max(high) whole, max(min(read_at), 0) read_at
			FROM guildpipe_coverage GROUP BY channel_id) v ON v.channel_id = c.id`,
		statekey.PrivateThreadsLimit, statekey.ThreadCatalogUnavailable, message.Collected).Each(func(rows *sql.Rows) error {
		var (
			h                         History
			kind                      channel.Kind
			listed                    bool
			last, high, whole, readAt sql.NullInt64
		)
		err := rows.Scan(&h.ID, &kind, &h.Scope, &listed, &last, db.Text(&h.Refusal), db.Text(&h.ThreadRefusal), &h.JoinedOnly, &high, &whole, &readAt)
		h.Collected, h.Through = listed && h.Scope == scope.Allowed, high.Int64
		if readAt.Valid {
			h.ReadAt = time.Unix(0, readAt.Int64).UTC()
		}
		switch {
		case h.Refusal != "":
			h.Coverage = Unavailable
		case !kind.HoldsMessages():
			h.Coverage = NoHistory
		case !high.Valid:
			h.Coverage = Unread
		case whole.Int64 == 1 && high.Int64 >= last.Int64:
			h.Coverage = Complete
		default:
			h.Coverage = Partial
		}
		all = append(all, h)
		return err
	})
	return all, err
}

// MessageCounts returns how many messages each channel has, less the deleted ones.
func MessageCounts(tx *db.Tx) (map[snowflake.ID]int64, error) {
	counts := map[snowflake.ID]int64{}
	return counts, tx.Get(`SELECT channel_id, count(*) FROM messages GROUP BY channel_id
		UNION ALL SELECT channel_id, -count(*) FROM messages INDEXED BY guildpipe_messages_deleted
		WHERE deleted_at IS NOT NULL GROUP BY channel_id`).Each(func(rows *sql.Rows) error {
		var id snowflake.ID
		var n int64
		err := rows.Scan(&id, &n)
		counts[id] += n
		return err
	})
}
