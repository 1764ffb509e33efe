package legacy

import (
	"cmp"
	"slices"
	"time"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
)

// fillGuilds gives rows with a blank guild that of their channel. Discord's
// history pages name none, and a row without one is found under no guild.
func fillGuilds(tx *db.Tx) error {
	for _, table := range []string{"messages", "message_events", "message_attachments", "mention_events"} {
		if err := tx.Do(`UPDATE ` + table + ` AS t SET guild_id = (SELECT guild_id FROM channels WHERE id = t.channel_id)
			WHERE guild_id = '' AND EXISTS (SELECT 1 FROM channels WHERE id = t.channel_id AND guild_id != '')`); err != nil {
			return err
		}
	}
	return nil
}

// keepExclusions carries over what discrawl's policy excluded. That policy is in
// a file that we never see, and without it the next run would collect, and
// publish, what the owner chose to keep out. Only the top of a subtree is listed.
func keepExclusions(tx *db.Tx) error {
	policy, err := catalog.Policy(tx)
	if err != nil {
		return err
	}
	return tx.Do(`INSERT OR IGNORE INTO guildpipe_policy (rule, value) SELECT ?, id FROM channels c
		WHERE collection_scope = 'excluded' AND deleted_at IS NULL AND scope_policy != ? AND guild_id != ?
			AND NOT EXISTS (SELECT 1 FROM channels WHERE id = c.parent_id AND (collection_scope = 'excluded' OR deleted_at IS NOT NULL))`,
		scope.ExcludeID, policy.Hash(), snowflake.DirectMessages)
}

// keepDeletions acts on deletions that are recorded only beside the messages:
// in an event that came before its message, or in a fork's table of tombstones.
// A message that is stored becomes a tombstone now, and any other when it arrives.
func keepDeletions(tx *db.Tx, now time.Time) error {
	recorded := `SELECT message_id, event_at AS deleted_at FROM message_events WHERE event_type = 'delete'`
	fork, err := columnsOf(tx, "message_tombstones")
	if err != nil {
		return err
	}
	if slices.Contains(fork, "message_id") && slices.Contains(fork, "deleted_at") {
		recorded += ` UNION ALL SELECT CAST(message_id AS TEXT), deleted_at FROM message_tombstones`
	}
	if err := tx.Do(`INSERT OR IGNORE INTO guildpipe_early_deletions (message_id, deleted_at)
		SELECT message_id, min(deleted_at) FROM (` + recorded + `) r
		WHERE deleted_at != '' AND NOT EXISTS (SELECT 1 FROM messages WHERE id = r.message_id AND deleted_at IS NOT NULL) GROUP BY message_id`); err != nil {
		return err
	}
	type deletion struct {
		id snowflake.ID
		at string
	}
	overdue, err := db.Collect(tx.Get(`SELECT m.id, e.deleted_at FROM guildpipe_early_deletions e CROSS JOIN messages m ON m.id = e.message_id
		WHERE m.deleted_at IS NULL`), func(d *deletion) []any { return []any{&d.id, &d.at} })
	if err != nil {
		return err
	}
	for _, d := range overdue {
		w := messages.NewWriter(tx, now)
		old, err := w.Get(d.id)
		if err != nil {
			return err
		}
		row := old.Row
		row.DeletedAt = d.at
		if err := cmp.Or(w.Update(old, &row, old.Origin), w.Flush()); err != nil {
			return err
		}
	}
	return nil
}
