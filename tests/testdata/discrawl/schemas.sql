-- The shapes of a discrawl file. A file at one schema has run that section and all before it.

-- schema 0
CREATE TABLE guilds (id text primary key, name text not null, icon text, raw_json text not null, updated_at text not null);
CREATE TABLE channels (id text primary key, guild_id text not null, parent_id text, kind text not null, name text not null, topic text,
  position integer, is_nsfw integer not null default 0, is_archived integer not null default 0, is_locked integer not null default 0,
  is_private_thread integer not null default 0, thread_parent_id text, archive_timestamp text, raw_json text not null, updated_at text not null);
CREATE TABLE members (guild_id text not null, user_id text not null, username text not null, global_name text, display_name text, nick text,
  discriminator text, avatar text, bot integer not null default 0, joined_at text, role_ids_json text not null, raw_json text not null,
  updated_at text not null, primary key (guild_id, user_id));
CREATE TABLE messages (id text primary key, guild_id text not null, channel_id text not null, author_id text, message_type integer not null,
  created_at text not null, edited_at text, deleted_at text, content text not null, normalized_content text not null, reply_to_message_id text,
  pinned integer not null default 0, has_attachments integer not null default 0, raw_json text not null, updated_at text not null);
CREATE TABLE message_events (event_id integer primary key autoincrement, guild_id text not null, channel_id text not null,
  message_id text not null, event_type text not null, event_at text not null, payload_json text not null);
CREATE TABLE message_attachments (attachment_id text primary key, message_id text not null, guild_id text not null, channel_id text not null,
  author_id text, filename text not null, content_type text, size integer not null default 0, url text, proxy_url text,
  text_content text not null default '', updated_at text not null);
CREATE TABLE mention_events (event_id integer primary key autoincrement, message_id text not null, guild_id text not null,
  channel_id text not null, author_id text, target_type text not null, target_id text not null, target_name text not null default '',
  event_at text not null);
CREATE TABLE sync_state (scope text primary key, cursor text, updated_at text not null);
CREATE TABLE embedding_jobs (message_id text primary key, state text not null, attempts integer not null default 0, updated_at text not null);
CREATE VIRTUAL TABLE message_fts USING fts5 (message_id unindexed, author_name, content);
INSERT INTO sync_state VALUES ('schema:message_fts_rowid_version', '2', '2025-01-01T00:00:00Z');

-- schema 1
CREATE VIRTUAL TABLE member_fts USING fts5 (member_key unindexed, username);
INSERT INTO sync_state VALUES ('schema:member_fts_rowid_version', '1', '2025-01-01T00:00:00Z');

-- schema 2
CREATE INDEX idx_messages_created_id ON messages (created_at, id);
CREATE INDEX idx_mentions_author ON mention_events (author_id, event_at);
CREATE TABLE message_embeddings (message_id text not null, provider text not null, model text not null, input_version text not null,
  dimensions integer not null, embedding_blob blob not null, embedded_at text not null, primary key (message_id, provider, model, input_version));
ALTER TABLE embedding_jobs ADD provider text not null default '';
ALTER TABLE embedding_jobs ADD model text not null default '';
ALTER TABLE embedding_jobs ADD input_version text not null default '';
ALTER TABLE embedding_jobs ADD last_error text not null default '';
ALTER TABLE embedding_jobs ADD locked_at text;

-- schema 3
ALTER TABLE message_attachments ADD media_path text;
ALTER TABLE message_attachments ADD content_sha256 text;
ALTER TABLE message_attachments ADD content_size integer not null default 0;
ALTER TABLE message_attachments ADD fetched_at text;
ALTER TABLE message_attachments ADD fetch_status text not null default '';
ALTER TABLE message_attachments ADD fetch_error text not null default '';

-- schema 4
CREATE TABLE failure_ledger (failure_id integer primary key autoincrement, operation text not null, source text not null,
  guild_id text not null default '', channel_id text not null default '', message_id text not null default '',
  related_kind text not null default '', related_id text not null default '', error_class text not null, error_message text not null,
  first_seen_at text not null, last_seen_at text not null, retry_count integer not null default 0, resolved_at text,
  unique (operation, source, guild_id, channel_id, message_id, related_kind, related_id));

-- schema 5
ALTER TABLE guilds ADD deleted_at text;
ALTER TABLE guilds ADD deletion_source text;
ALTER TABLE guilds ADD deletion_reason text;
ALTER TABLE members ADD deleted_at text;
ALTER TABLE members ADD deletion_source text;
ALTER TABLE members ADD deletion_reason text;

-- schema 6
ALTER TABLE embedding_jobs ADD revision integer not null default 1;
ALTER TABLE embedding_jobs ADD lease_token text not null default '';
ALTER TABLE embedding_jobs ADD lease_until text not null default '';
ALTER TABLE embedding_jobs ADD available_at text not null default '';
ALTER TABLE embedding_jobs ADD priority integer not null default 0;
ALTER TABLE embedding_jobs ADD enqueued_at text not null default '';
CREATE VIRTUAL TABLE message_fts_ja USING fts5 (content);

-- schema 7
ALTER TABLE channels ADD collection_scope text not null default 'unknown';
ALTER TABLE channels ADD deleted_at text;
ALTER TABLE channels ADD deletion_source text;
ALTER TABLE channels ADD scope_policy text not null default '';
ALTER TABLE channels ADD scope_updated_at text;
ALTER TABLE messages ADD text_parts_json text not null default '[]';
ALTER TABLE messages ADD text_version integer not null default 0;
ALTER TABLE message_attachments ADD text_attempted_at text;
ALTER TABLE message_attachments ADD text_error text not null default '';
ALTER TABLE message_attachments ADD text_status text not null default 'unknown';
ALTER TABLE message_attachments ADD text_succeeded_at text;
ALTER TABLE failure_ledger ADD resolution_reason text not null default '';
CREATE TABLE attachment_text_history (attachment_id text not null, message_id text not null, guild_id text not null, channel_id text not null,
  text_sha256 text not null, text_content text not null, text_succeeded_at text, retained_at text not null, primary key (attachment_id, text_sha256));
INSERT INTO attachment_text_history VALUES ('900', '103', '1', '10', 'ab', 'an earlier recipe', NULL, '2025-01-01T00:00:00Z');
CREATE TABLE entity_metrics (entity_type text, entity_id text, metric text, observed_at text, value text);
CREATE TABLE change_log (seq integer primary key autoincrement, table_name text not null, op text not null, row_key text not null,
  recorded_at_ms integer not null);
CREATE TRIGGER change_feed_entity_metrics_ai AFTER INSERT ON entity_metrics
BEGIN INSERT INTO change_log VALUES (NULL, 'entity_metrics', 'i', json_array(NEW.entity_id), unixepoch() * 1000); END;
CREATE TRIGGER change_feed_messages_ai AFTER INSERT ON messages
BEGIN INSERT INTO change_log VALUES (NULL, 'messages', 'i', json_array(NEW.id), unixepoch() * 1000); END;
INSERT INTO entity_metrics VALUES ('guild', '1', 'member_count', '2025-01-01T00:00:00Z', '12');
