package report

import (
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
)

// Totals is the size of an archive.
type Totals struct {
	Guilds  int64 `json:"guilds"`
	Members int64 `json:"members"`
	// Messages counts those that are not deleted. Missing ones are among them.
	Messages int64 `json:"messages"`
	Deleted  int64 `json:"deleted_messages"`
	Missing  int64 `json:"missing_messages"`
	Bytes    int64 `json:"bytes"`
	// Newest is the id of the newest message that is not deleted.
	Newest snowflake.ID `json:"-"`
}

// Count returns the totals. It reads no message's row: the search index has
// one small entry for each live message, and is the quickest thing to count.
func Count(tx *db.Tx) (t Totals, err error) {
	_, err = tx.Get(`SELECT (SELECT count(*) FROM guilds), (SELECT count(*) FROM members),
		(SELECT count(*) FROM guildpipe_search_docsize), (SELECT max(id) FROM guildpipe_search_docsize),
		(SELECT count(*) FROM messages INDEXED BY guildpipe_messages_deleted WHERE deleted_at IS NOT NULL),
		(SELECT count(*)`+state.MarkedMissingSQL(state.Messages)+`),
		(SELECT page_count * page_size FROM pragma_page_count, pragma_page_size)`).
		Scan(&t.Guilds, &t.Members, &t.Messages, db.Text(&t.Newest), &t.Deleted, &t.Missing, &t.Bytes)
	return t, err
}

// Failures is the pending failures of one operation, and the latest of them.
type Failures struct {
	Operation failure.Operation `json:"operation"`
	Count     int64             `json:"count"`
	LastSeen  string            `json:"last_seen_at"`
	ChannelID snowflake.ID      `json:"channel_id,omitzero"`
	MessageID snowflake.ID      `json:"message_id,omitzero"`
	Error     string            `json:"error"`
}

// PendingFailures returns the ledger's pending work, by operation.
func PendingFailures(tx *db.Tx) ([]Failures, error) {
	// SQLite takes the bare columns from the row that has the max.
	return db.Collect(tx.Get(`SELECT operation, count(*), max(last_seen_at), channel_id, message_id, error_message
		FROM failure_ledger INDEXED BY guildpipe_failures_pending WHERE resolved_at IS NULL GROUP BY operation`),
		func(f *Failures) []any {
			return []any{&f.Operation, &f.Count, &f.LastSeen, &f.ChannelID, &f.MessageID, &f.Error}
		})
}
