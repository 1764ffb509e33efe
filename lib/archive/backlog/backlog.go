// Package backlog tells the sources which attachments still need a download.
package backlog

import (
	"database/sql"
	"strconv"
	"strings"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// Untried returns those of a channel's files for which no attempt is recorded.
func Untried(tx *db.Tx, channel snowflake.ID, files []message.Attachment) ([]message.Attachment, error) {
	var untried []message.Attachment
	for _, file := range files {
		tried, err := tx.Get(`SELECT 1 FROM message_attachments WHERE attachment_id = ? AND channel_id = ? AND text_attempted_at IS NOT NULL`,
			string(file.ID), string(channel)).Scan(new(int))
		if err != nil {
			return nil, err
		}
		if !tried {
			untried = append(untried, file)
		}
	}
	return untried, nil
}

// Retry is a message with attachments whose latest attempt failed.
type Retry struct {
	GuildID, ChannelID, MessageID snowflake.ID
	Attachments                   []snowflake.ID
	AttemptedAt                   time.Time // the oldest of those attempts
}

// actionable is the failed attachments that a retry could mend: those of
// messages that are neither deleted nor missing, in allowed channels within the bot's reach. Where a
// message was only merged, the failure is its publisher's.
var actionable = ` FROM message_attachments a INDEXED BY guildpipe_attachments_failed
	JOIN messages m ON m.id = a.message_id AND m.guild_id = a.guild_id AND m.channel_id = a.channel_id
	JOIN channels c ON c.id = a.channel_id
	WHERE a.text_status = 'failed' AND m.deleted_at IS NULL AND c.collection_scope = 'allowed' AND c.deleted_at IS NULL
	AND NOT ` + state.MissingSQL(state.Messages, "m.id") + `
	AND ` + state.RefusalSQL("c") + ` IS NULL
	AND ` + state.OriginSQL(state.Messages, "m.id") + ` NOT IN (` +
	strconv.Itoa(int(message.MergedPublic)) + `, ` + strconv.Itoa(int(message.MergedFull)) + `) `

// Failures returns the number of actionable failures, and the commonest reason.
func Failures(tx *db.Tx) (count int64, reason string, err error) {
	_, err = tx.Get(`SELECT sum(count(*)) OVER (), a.text_error`+actionable+`GROUP BY a.text_error ORDER BY count(*) DESC`).Scan(&count, &reason)
	return count, reason, err
}

// EachRetry calls fn with the messages that have actionable failures, oldest
// attempt first, until it returns false.
func EachRetry(tx *db.Tx, fn func(Retry) bool) error {
	return tx.Get(`SELECT a.guild_id, a.channel_id, a.message_id, group_concat(a.attachment_id), min(a.text_attempted_at)` + actionable +
		`GROUP BY +a.message_id ORDER BY julianday(min(a.text_attempted_at)), min(a.text_attempted_at), a.message_id`).
		Each(func(rows *sql.Rows) error {
			var r Retry
			var ids, attempted string
			if err := rows.Scan(&r.GuildID, &r.ChannelID, &r.MessageID, &ids, db.Text(&attempted)); err != nil {
				return err
			}
			for id := range strings.SplitSeq(ids, ",") {
				r.Attachments = append(r.Attachments, snowflake.ID(id))
			}
			if r.AttemptedAt = stamp.Parse(attempted); !fn(r) {
				return db.ErrStop
			}
			return nil
		})
}
