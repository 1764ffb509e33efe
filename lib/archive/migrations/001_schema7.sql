-- Schema 7: the tables that other programs know. Ids are decimal text, times
-- are RFC 3339 in UTC, flags are 0 or 1, and an empty optional value is NULL.

CREATE TABLE IF NOT EXISTS guilds (
  id              TEXT PRIMARY KEY,
  name            TEXT NOT NULL,
  icon            TEXT,
  raw_json        TEXT NOT NULL, -- with the current roles
  updated_at      TEXT NOT NULL,
  deleted_at      TEXT,          -- the bot was removed, or the guild deleted
  deletion_source TEXT,
  deletion_reason TEXT
);

CREATE TABLE IF NOT EXISTS channels (
  id                TEXT PRIMARY KEY,
  guild_id          TEXT NOT NULL,
  parent_id         TEXT,
  kind              TEXT NOT NULL,
  name              TEXT NOT NULL,
  topic             TEXT,
  position          INTEGER,
  is_nsfw           INTEGER NOT NULL DEFAULT 0,
  is_archived       INTEGER NOT NULL DEFAULT 0,
  is_locked         INTEGER NOT NULL DEFAULT 0,
  is_private_thread INTEGER NOT NULL DEFAULT 0,
  thread_parent_id  TEXT,
  archive_timestamp TEXT,
  raw_json          TEXT NOT NULL,
  updated_at        TEXT NOT NULL,
  collection_scope  TEXT NOT NULL DEFAULT 'unknown', -- allowed, excluded or unknown
  deleted_at        TEXT,
  deletion_source   TEXT,
  scope_policy      TEXT NOT NULL DEFAULT '',        -- hash of the policy that decided it
  scope_updated_at  TEXT
);

CREATE TABLE IF NOT EXISTS members (
  guild_id        TEXT NOT NULL,
  user_id         TEXT NOT NULL,
  username        TEXT NOT NULL,
  global_name     TEXT,
  display_name    TEXT, -- nick, else global name, else username
  nick            TEXT,
  discriminator   TEXT,
  avatar          TEXT,
  bot             INTEGER NOT NULL DEFAULT 0,
  joined_at       TEXT,
  role_ids_json   TEXT NOT NULL,
  raw_json        TEXT NOT NULL,
  updated_at      TEXT NOT NULL,
  deleted_at      TEXT,
  deletion_source TEXT,
  deletion_reason TEXT,
  PRIMARY KEY (guild_id, user_id)
);

CREATE TABLE IF NOT EXISTS messages (
  id                  TEXT PRIMARY KEY,
  guild_id            TEXT NOT NULL,
  channel_id          TEXT NOT NULL,
  author_id           TEXT,
  message_type        INTEGER NOT NULL,
  created_at          TEXT NOT NULL, -- Discord's time
  edited_at           TEXT,          -- Discord's time
  deleted_at          TEXT,          -- when we learned of the deletion
  content             TEXT NOT NULL, -- verbatim
  normalized_content  TEXT NOT NULL,
  reply_to_message_id TEXT,
  pinned              INTEGER NOT NULL DEFAULT 0,
  has_attachments     INTEGER NOT NULL DEFAULT 0,
  raw_json            TEXT NOT NULL,
  updated_at          TEXT NOT NULL, -- our clock: the last change to this row, its files or mentions
  text_parts_json     TEXT NOT NULL DEFAULT '[]',
  text_version        INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE IF NOT EXISTS message_events (
  event_id     INTEGER PRIMARY KEY AUTOINCREMENT,
  guild_id     TEXT NOT NULL,
  channel_id   TEXT NOT NULL,
  message_id   TEXT NOT NULL,
  event_type   TEXT NOT NULL, -- create, update, delete, snapshot or wiretap
  event_at     TEXT NOT NULL,
  payload_json TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS message_attachments (
  attachment_id     TEXT PRIMARY KEY,
  message_id        TEXT NOT NULL,
  guild_id          TEXT NOT NULL,
  channel_id        TEXT NOT NULL,
  author_id         TEXT,
  filename          TEXT NOT NULL,
  content_type      TEXT,
  size              INTEGER NOT NULL DEFAULT 0,
  url               TEXT,
  proxy_url         TEXT,
  text_content      TEXT NOT NULL DEFAULT '',
  media_path        TEXT, -- this column and the next five describe a media cache, which we keep but do not fill
  content_sha256    TEXT,
  content_size      INTEGER NOT NULL DEFAULT 0,
  fetched_at        TEXT,
  fetch_status      TEXT NOT NULL DEFAULT '',
  fetch_error       TEXT NOT NULL DEFAULT '',
  updated_at        TEXT NOT NULL,
  text_attempted_at TEXT,
  text_error        TEXT NOT NULL DEFAULT '',
  text_status       TEXT NOT NULL DEFAULT 'unknown',
  text_succeeded_at TEXT
);

CREATE TABLE IF NOT EXISTS mention_events (
  event_id    INTEGER PRIMARY KEY AUTOINCREMENT,
  message_id  TEXT NOT NULL,
  guild_id    TEXT NOT NULL,
  channel_id  TEXT NOT NULL,
  author_id   TEXT,
  target_type TEXT NOT NULL, -- user or role
  target_id   TEXT NOT NULL,
  target_name TEXT NOT NULL DEFAULT '',
  event_at    TEXT NOT NULL  -- the message's creation
);

CREATE TABLE IF NOT EXISTS sync_state (
  scope      TEXT PRIMARY KEY,
  cursor     TEXT,
  updated_at TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS failure_ledger (
  failure_id        INTEGER PRIMARY KEY AUTOINCREMENT,
  operation         TEXT NOT NULL,
  source            TEXT NOT NULL,
  guild_id          TEXT NOT NULL DEFAULT '',
  channel_id        TEXT NOT NULL DEFAULT '',
  message_id        TEXT NOT NULL DEFAULT '',
  related_kind      TEXT NOT NULL DEFAULT '',
  related_id        TEXT NOT NULL DEFAULT '',
  error_class       TEXT NOT NULL,
  error_message     TEXT NOT NULL,
  first_seen_at     TEXT NOT NULL,
  last_seen_at      TEXT NOT NULL,
  retry_count       INTEGER NOT NULL DEFAULT 0,
  resolved_at       TEXT,
  resolution_reason TEXT NOT NULL DEFAULT '',
  UNIQUE (operation, source, guild_id, channel_id, message_id, related_kind, related_id)
);

CREATE TABLE IF NOT EXISTS embedding_jobs (
  message_id    TEXT PRIMARY KEY,
  state         TEXT NOT NULL, -- pending, done or failed
  attempts      INTEGER NOT NULL DEFAULT 0,
  provider      TEXT NOT NULL DEFAULT '',
  model         TEXT NOT NULL DEFAULT '',
  input_version TEXT NOT NULL DEFAULT '',
  last_error    TEXT NOT NULL DEFAULT '',
  locked_at     TEXT,
  updated_at    TEXT NOT NULL,
  revision      INTEGER NOT NULL DEFAULT 1, -- raised when the text changes
  lease_token   TEXT NOT NULL DEFAULT '',
  lease_until   TEXT NOT NULL DEFAULT '',
  available_at  TEXT NOT NULL DEFAULT '',
  priority      INTEGER NOT NULL DEFAULT 0,
  enqueued_at   TEXT NOT NULL DEFAULT ''
);

CREATE TABLE IF NOT EXISTS message_embeddings (
  message_id     TEXT NOT NULL,
  provider       TEXT NOT NULL,
  model          TEXT NOT NULL,
  input_version  TEXT NOT NULL,
  dimensions     INTEGER NOT NULL,
  embedding_blob BLOB NOT NULL, -- little-endian float32
  embedded_at    TEXT NOT NULL,
  PRIMARY KEY (message_id, provider, model, input_version)
);

CREATE TABLE IF NOT EXISTS message_embedding_history (
  message_id         TEXT NOT NULL,
  provider           TEXT NOT NULL,
  model              TEXT NOT NULL,
  input_version      TEXT NOT NULL,
  guild_id           TEXT NOT NULL,
  channel_id         TEXT NOT NULL,
  dimensions         INTEGER NOT NULL,
  embedding_blob     BLOB NOT NULL,
  embedded_at        TEXT NOT NULL,
  normalized_content TEXT NOT NULL,
  retained_at        TEXT NOT NULL,
  PRIMARY KEY (message_id, provider, model, input_version, embedded_at)
);

CREATE TABLE IF NOT EXISTS attachment_text_history (
  attachment_id     TEXT NOT NULL,
  message_id        TEXT NOT NULL,
  guild_id          TEXT NOT NULL,
  channel_id        TEXT NOT NULL,
  text_sha256       TEXT NOT NULL,
  text_content      TEXT NOT NULL,
  text_succeeded_at TEXT,
  retained_at       TEXT NOT NULL,
  PRIMARY KEY (attachment_id, text_sha256)
);

CREATE TABLE IF NOT EXISTS entity_checks (
  table_name   TEXT NOT NULL,
  row_key      TEXT NOT NULL, -- JSON array of the row's key
  check_kind   TEXT NOT NULL,
  checked_at   TEXT NOT NULL,
  succeeded_at TEXT,
  outcome      TEXT NOT NULL DEFAULT '',
  PRIMARY KEY (table_name, row_key, check_kind)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS change_log (
  seq            INTEGER PRIMARY KEY AUTOINCREMENT,
  table_name     TEXT NOT NULL,
  op             TEXT NOT NULL, -- i, u or d
  row_key        TEXT NOT NULL,
  recorded_at_ms INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS change_feed_tables (
  table_name       TEXT PRIMARY KEY,
  generation       INTEGER NOT NULL,
  generation_id    TEXT NOT NULL,
  generation_seq   INTEGER NOT NULL,
  reason           TEXT NOT NULL,
  schema_sha256    TEXT NOT NULL,
  contract_version INTEGER NOT NULL,
  updated_at       TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS change_feed_meta (
  singleton         INTEGER PRIMARY KEY CHECK (singleton = 1),
  contract_version  INTEGER NOT NULL,
  compacted_through INTEGER NOT NULL DEFAULT 0,
  compacted_entry   TEXT,
  compacted_at      TEXT,
  retention_seconds INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS change_feed_contracts (
  contract_version INTEGER PRIMARY KEY,
  tables_json      TEXT NOT NULL,
  updated_at       TEXT NOT NULL
);
