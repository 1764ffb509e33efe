-- What guildpipe keeps beside schema 7 in order to collect.

-- Single facts: the migration number, the publisher id.
CREATE TABLE guildpipe_meta (
  key   TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE guildpipe_policy (
  rule  TEXT NOT NULL, -- exclude-id, exclude-kind, include-category or withhold
  value TEXT NOT NULL,
  PRIMARY KEY (rule, value)
) WITHOUT ROWID;

-- The id ranges for which a channel's history is known to be whole. A
-- channel's ranges never overlap; each is at most one page.
CREATE TABLE guildpipe_coverage (
  channel_id TEXT NOT NULL,
  low        INTEGER NOT NULL,
  high       INTEGER NOT NULL,
  read_at    INTEGER NOT NULL, -- Unix nanoseconds, negated if it is due for a recheck at once
  PRIMARY KEY (channel_id, low)
) WITHOUT ROWID;
CREATE INDEX guildpipe_coverage_by_age ON guildpipe_coverage (read_at);

-- Rows that did not come from Discord's API. A row with no entry here did.
CREATE TABLE guildpipe_message_origins (
  id     INTEGER PRIMARY KEY, -- the message's id as a number
  origin INTEGER NOT NULL     -- 1 imported, 2 merged from a public-only publication, 3 from a full one
);
CREATE TABLE guildpipe_origins (
  table_name TEXT NOT NULL, -- guilds, channels or members
  row_key    TEXT NOT NULL, -- as in entity_checks
  origin     INTEGER NOT NULL,
  PRIMARY KEY (table_name, row_key)
) WITHOUT ROWID;

-- Deletions of messages that have not arrived. One that does is a tombstone.
CREATE TABLE guildpipe_early_deletions (
  message_id TEXT PRIMARY KEY,
  deleted_at TEXT NOT NULL
) WITHOUT ROWID;

-- The search index of live messages. Its rowid is the message's id, and
-- package search makes its terms.
CREATE VIRTUAL TABLE guildpipe_search USING fts5 (terms, content = '', contentless_delete = 1, tokenize = 'ascii');
-- One segment for each commit, and few rounds of merging.
INSERT INTO guildpipe_search (guildpipe_search, rank) VALUES ('hashsize', 16777216), ('automerge', 16), ('crisismerge', 64);

CREATE INDEX guildpipe_messages_by_channel ON messages (channel_id, CAST(id AS INTEGER));
CREATE INDEX guildpipe_messages_deleted ON messages (CAST(id AS INTEGER)) WHERE deleted_at IS NOT NULL;
CREATE INDEX guildpipe_channels_by_parent ON channels (parent_id);
CREATE INDEX guildpipe_events_by_message ON message_events (message_id);
CREATE INDEX guildpipe_mentions_by_message ON mention_events (message_id);
CREATE INDEX guildpipe_attachments_by_message ON message_attachments (message_id);
CREATE INDEX guildpipe_attachments_failed ON message_attachments (text_attempted_at) WHERE text_status = 'failed';
CREATE INDEX guildpipe_checks_missing ON entity_checks (table_name, row_key) WHERE outcome = 'missing';
CREATE INDEX guildpipe_failures_pending ON failure_ledger (channel_id) WHERE resolved_at IS NULL;
