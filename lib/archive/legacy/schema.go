package legacy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"guildpipe/lib/archive/db"
)

// ErrForeign says that a SQLite file belongs to some other program.
var ErrForeign = errors.New("not a guildpipe or discrawl archive")

// shape is what is known of one table across the schemas.
type shape struct {
	table    string
	required bool     // no schema lacks the table
	born     string   // the columns that it has always had
	added    []string // the definitions of those that came later
}

func shapes() []shape {
	deletion := []string{"deleted_at TEXT", "deletion_source TEXT", "deletion_reason TEXT"}
	const text, zero = " TEXT NOT NULL DEFAULT ''", " INTEGER NOT NULL DEFAULT 0"
	return []shape{
		{"guilds", true, "id name icon raw_json updated_at", deletion},
		{"channels", true, `id guild_id parent_id kind name topic position is_nsfw is_archived is_locked is_private_thread
			thread_parent_id archive_timestamp raw_json updated_at`, []string{
			"collection_scope TEXT NOT NULL DEFAULT 'unknown'", "deleted_at TEXT", "deletion_source TEXT", "scope_policy" + text, "scope_updated_at TEXT",
		}},
		{"members", false, `guild_id user_id username global_name display_name nick discriminator avatar bot joined_at role_ids_json
			raw_json updated_at`, deletion},
		{"messages", true, `id guild_id channel_id author_id message_type created_at edited_at deleted_at content normalized_content
			reply_to_message_id pinned has_attachments raw_json updated_at`, []string{
			"text_parts_json TEXT NOT NULL DEFAULT '[]'", "text_version" + zero,
		}},
		{"message_events", false, "event_id guild_id channel_id message_id event_type event_at payload_json", nil},
		{"message_attachments", false, `attachment_id message_id guild_id channel_id author_id filename content_type size url proxy_url
			text_content updated_at`, []string{
			"media_path TEXT", "content_sha256 TEXT", "content_size" + zero, "fetched_at TEXT", "fetch_status" + text, "fetch_error" + text,
			"text_attempted_at TEXT", "text_error" + text, "text_status TEXT NOT NULL DEFAULT 'unknown'", "text_succeeded_at TEXT",
		}},
		{"mention_events", false, "event_id message_id guild_id channel_id author_id target_type target_id target_name event_at", nil},
		{"sync_state", true, "scope cursor updated_at", nil},
		{"failure_ledger", false, "failure_id operation source last_seen_at resolved_at", []string{"resolution_reason" + text}},
		{"embedding_jobs", false, "message_id state attempts updated_at", []string{
			"provider" + text, "model" + text, "input_version" + text, "last_error" + text, "locked_at TEXT",
			"revision INTEGER NOT NULL DEFAULT 1", "lease_token" + text, "lease_until" + text, "available_at" + text, "priority" + zero, "enqueued_at" + text,
		}},
	}
}

// columnsOf returns nothing for a table that is not there.
func columnsOf(tx *db.Tx, table string) ([]string, error) {
	return db.Column[string](tx.Get(`SELECT lower(name) FROM pragma_table_info(?)`, table))
}

// Check returns an error that wraps ErrForeign unless the file's tables are discrawl's. It only reads.
func Check(tx *db.Tx) error {
	for _, s := range shapes() {
		columns, err := columnsOf(tx, s.table)
		if err != nil {
			return err
		}
		if len(columns) == 0 && s.required {
			return fmt.Errorf("%w: it has no table %s", ErrForeign, s.table)
		}
		for name := range strings.FieldsSeq(s.born) {
			if len(columns) > 0 && !slices.Contains(columns, name) {
				return fmt.Errorf("%w: its table %s has no column %s", ErrForeign, s.table, name)
			}
		}
	}
	return nil
}

const theirSearchTables = `SELECT name FROM sqlite_schema WHERE type = 'table' AND sql LIKE 'CREATE VIRTUAL TABLE%'
	AND name IN ('message_fts', 'member_fts', 'message_fts_ko', 'message_fts_ja', 'message_fts_zh', 'message_fts_ar')`

// theirIndexes slow every write, and serve no query of ours. Any other index may be a user's, and stays.
const theirIndexes = `idx_messages_channel_id idx_messages_guild_id idx_messages_created_id idx_messages_guild_created_id
	idx_messages_channel_created_id idx_messages_author_created_id idx_events_message_id idx_attachments_message_id
	idx_attachments_channel_id idx_mentions_message_id idx_mentions_guild_event idx_mentions_channel_event idx_mentions_target
	idx_mentions_author idx_embedding_jobs_state_updated idx_message_embeddings_identity`

// Prepare gives the tables that are there the columns of schema 7, and drops
// discrawl's search tables and indexes, which it makes again if it needs them.
// It goes by what it finds, not by user_version, which a fork used differently.
func Prepare(tx *db.Tx) error {
	statements := []string{`DELETE FROM sync_state WHERE scope GLOB 'schema:*fts*'`}
	search, err := db.Column[string](tx.Get(theirSearchTables))
	if err != nil {
		return err
	}
	for _, name := range search {
		statements = append(statements, "DROP TABLE "+name)
	}
	for name := range strings.FieldsSeq(theirIndexes) {
		statements = append(statements, "DROP INDEX IF EXISTS "+name)
	}
	for _, s := range shapes() {
		columns, err := columnsOf(tx, s.table)
		if err != nil {
			return err
		}
		for _, definition := range s.added {
			if name, _, _ := strings.Cut(definition, " "); len(columns) > 0 && !slices.Contains(columns, name) {
				statements = append(statements, "ALTER TABLE "+s.table+" ADD COLUMN "+definition)
			}
		}
	}
	return tx.Interruptible().Script(strings.Join(statements, ";\n"))
}
