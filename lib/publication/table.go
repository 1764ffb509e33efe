// Package publication is the format of a published folder: a manifest, and
// eight tables cut into shards of gzipped JSON lines.
package publication

import (
	"slices"
	"strings"
)

// Type is what a column holds when it is not NULL.
type Type uint8

// The column types. Ids, times and JSON are text; flags are integers.
const (
	Text Type = iota
	Integer
)

// Column describes one column of schema 7.
type Column struct {
	Name     string
	Type     Type
	Nullable bool
	// Default is the value of a column that a row leaves out. It is nil when
	// the schema gives none: the column is then NULL, or required.
	Default *Value
	// Since is the schema version that added the column, or 0 if it was always there.
	Since int
}

// Table describes one published table. There is one value for each, so
// pointers compare.
type Table struct {
	Name    string
	Columns []Column // in the order of a new archive
	Key     []string // the primary key
	// ShardBy names the column that decides a row's shard; see Row.ShardKey.
	ShardBy string

	sorted []int // column indexes by name, the order of a line's keys
}

// The published tables. A message's events, attachments and mentions are
// sharded by its id, so that new messages touch only the last shard of each.
var (
	Guilds = newTable("guilds", "id", []string{"id"},
		text("id"), text("name"), optional("icon"), text("raw_json"), text("updated_at"),
		optional("deleted_at").since(5), optional("deletion_source").since(5), optional("deletion_reason").since(5))

	Channels = newTable("channels", "id", []string{"id"},
		text("id"), text("guild_id"), optional("parent_id"), text("kind"), text("name"), optional("topic"),
		Column{Name: "position", Type: Integer, Nullable: true},
		zero("is_nsfw"), zero("is_archived"), zero("is_locked"), zero("is_private_thread"),
		optional("thread_parent_id"), optional("archive_timestamp"), text("raw_json"), text("updated_at"),
		textOr("collection_scope", "unknown").since(7), optional("deleted_at").since(7), optional("deletion_source").since(7),
		textOr("scope_policy", "").since(7), optional("scope_updated_at").since(7))

	Members = newTable("members", "user_id", []string{"guild_id", "user_id"},
		text("guild_id"), text("user_id"), text("username"), optional("global_name"), optional("display_name"),
		optional("nick"), optional("discriminator"), optional("avatar"), zero("bot"), optional("joined_at"),
		text("role_ids_json"), text("raw_json"), text("updated_at"),
		optional("deleted_at").since(5), optional("deletion_source").since(5), optional("deletion_reason").since(5))

	Messages = newTable("messages", "id", []string{"id"},
		text("id"), text("guild_id"), text("channel_id"), optional("author_id"), integer("message_type"),
		text("created_at"), optional("edited_at"), optional("deleted_at"), text("content"), text("normalized_content"),
		optional("reply_to_message_id"), zero("pinned"), zero("has_attachments"), text("raw_json"), text("updated_at"),
		textOr("text_parts_json", "[]").since(7), zero("text_version").since(7))

	Events = newTable("message_events", "message_id", []string{"event_id"},
		integer("event_id"), text("guild_id"), text("channel_id"), text("message_id"),
		text("event_type"), text("event_at"), text("payload_json"))

	Attachments = newTable("message_attachments", "message_id", []string{"attachment_id"},
		text("attachment_id"), text("message_id"), text("guild_id"), text("channel_id"), optional("author_id"),
		text("filename"), optional("content_type"), zero("size"), optional("url"), optional("proxy_url"),
		textOr("text_content", ""), optional("media_path").since(3), optional("content_sha256").since(3),
		zero("content_size").since(3), optional("fetched_at").since(3), textOr("fetch_status", "").since(3),
		textOr("fetch_error", "").since(3), text("updated_at"),
		optional("text_attempted_at").since(7), textOr("text_error", "").since(7),
		textOr("text_status", "unknown").since(7), optional("text_succeeded_at").since(7))

	Mentions = newTable("mention_events", "message_id", []string{"event_id"},
		integer("event_id"), text("message_id"), text("guild_id"), text("channel_id"), optional("author_id"),
		text("target_type"), text("target_id"), textOr("target_name", ""), text("event_at"))

	SyncState = newTable("sync_state", "scope", []string{"scope"},
		text("scope"), optional("cursor"), text("updated_at"))

	// Tables lists them all, in the order in which they are published and loaded.
	Tables = []*Table{Guilds, Channels, Members, Messages, Events, Attachments, Mentions, SyncState}
)

// TableNamed returns the published table of that name, or nil.
func TableNamed(name string) *Table {
	for _, t := range Tables {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// Index returns the place of a column in the table's rows, or -1.
func (t *Table) Index(column string) int {
	for i := range t.Columns {
		if t.Columns[i].Name == column {
			return i
		}
	}
	return -1
}

// ColumnNames returns the names of the columns, in order.
func (t *Table) ColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return names
}

// Required reports whether a row is invalid without the column.
func (c Column) Required() bool { return !c.Nullable && c.Default == nil }

func newTable(name, shardBy string, key []string, columns ...Column) *Table {
	t := &Table{Name: name, Columns: columns, Key: key, ShardBy: shardBy}
	for i := range columns {
		t.sorted = append(t.sorted, i)
	}
	slices.SortFunc(t.sorted, func(a, b int) int { return strings.Compare(columns[a].Name, columns[b].Name) })
	return t
}

func text(name string) Column     { return Column{Name: name} }
func optional(name string) Column { return Column{Name: name, Nullable: true} }
func integer(name string) Column  { return Column{Name: name, Type: Integer} }
func zero(name string) Column     { return Column{Name: name, Type: Integer, Default: &Value{}} }

func textOr(name, fallback string) Column {
	return Column{Name: name, Default: &Value{Text: fallback}}
}

func (c Column) since(version int) Column {
	c.Since = version
	return c
}
