-- What merge remembers, so that it can read changed shards only and take back
-- exactly what a source no longer publishes.

CREATE TABLE guildpipe_sources (
  id           INTEGER PRIMARY KEY,
  name         TEXT NOT NULL UNIQUE, -- the publisher id, or the location of a discrawl publication
  location     TEXT NOT NULL,        -- where it was last read, without credentials
  withdraws    INTEGER NOT NULL,     -- 1 for a guildpipe publisher
  public_only  INTEGER NOT NULL,
  sequence     INTEGER NOT NULL,
  generated_at TEXT NOT NULL,
  merged_at    TEXT NOT NULL,        -- the last merge that found something new
  messages     INTEGER NOT NULL,     -- how many it publishes
  columns_json TEXT NOT NULL         -- {"table": ["column", ...]}
);

CREATE TABLE guildpipe_source_shards (
  source_id    INTEGER NOT NULL,
  path         TEXT NOT NULL,
  table_name   TEXT NOT NULL,
  sha256       TEXT NOT NULL,
  rows         INTEGER NOT NULL,
  skipped_json TEXT NOT NULL, -- the channels whose rows the policy kept out
  lines        BLOB NOT NULL, -- a digest and a key for each row taken
  PRIMARY KEY (source_id, path)
);

-- One entry for each source that supplies a row. Source 0 is this archive
-- itself, while a source's version stands in place of its own.
CREATE TABLE guildpipe_source_rows (
  table_code INTEGER NOT NULL, -- 1 guilds, 2 channels, 3 members, 4 messages, 5 events, 6 attachments, 7 mentions
  id         INTEGER NOT NULL, -- the row's id as a number; for an event or a mention, its message's
  part       TEXT NOT NULL,    -- the rest of the row's key
  source_id  INTEGER NOT NULL,
  listings   INTEGER NOT NULL DEFAULT 1, -- lines of the source that hold the row; at 0 it is withdrawn
  shown      INTEGER,          -- if the stored row is this source's doing, a digest of it
  standby    TEXT,             -- this version as JSON, if it is not the stored row but may come to be
  PRIMARY KEY (table_code, id, part, source_id)
) WITHOUT ROWID;
CREATE INDEX guildpipe_source_rows_withdrawn ON guildpipe_source_rows (table_code) WHERE listings <= 0;
