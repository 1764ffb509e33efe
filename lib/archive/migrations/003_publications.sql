-- What the archive remembers about its publications. None of it is published.

-- The publisher ids that are this archive's own.
CREATE TABLE guildpipe_publishers (
  publisher TEXT PRIMARY KEY,
  filter    TEXT NOT NULL,   -- JSON: the latest
  sequence  INTEGER NOT NULL -- the highest given out
);

CREATE TABLE guildpipe_folders (
  folder    INTEGER PRIMARY KEY,
  path      TEXT NOT NULL UNIQUE,
  publisher TEXT NOT NULL,
  filter    TEXT NOT NULL, -- JSON, as in the manifest
  memo      TEXT NOT NULL  -- JSON: what the folder was made from; without it, the next run compares everything
);

-- How many messages and mentions in a public-only folder name each user.
CREATE TABLE guildpipe_folder_users (
  folder   INTEGER NOT NULL,
  user_id  TEXT NOT NULL,
  guild_id TEXT NOT NULL,
  uses     INTEGER NOT NULL,
  PRIMARY KEY (folder, user_id, guild_id)
) WITHOUT ROWID;

-- Messages whose published form depends on a channel other than their own.
CREATE TABLE guildpipe_folder_links (
  folder     INTEGER NOT NULL,
  channel_id TEXT NOT NULL,
  message_id TEXT NOT NULL,
  PRIMARY KEY (folder, channel_id, message_id)
) WITHOUT ROWID;

-- Finds the quotes of a message that has changed.
CREATE INDEX guildpipe_messages_by_source ON messages (reply_to_message_id) WHERE reply_to_message_id IS NOT NULL;

-- Changes that bear on a publication and that the change feed cannot tell: it
-- leaves out sync_state, marks and origins, and names a deleted event, attachment or
-- mention by its own key, not its message's. Only an archive that publishes
-- writes here, and only the newest entries are kept.
CREATE TABLE guildpipe_touched (
  seq        INTEGER PRIMARY KEY,
  message_id TEXT,
  member_key TEXT, -- as in entity_checks
  state_key  TEXT  -- sync_state.scope
);
CREATE TRIGGER guildpipe_touch_trim AFTER INSERT ON guildpipe_touched WHEN NEW.seq % 1000 = 0
BEGIN DELETE FROM guildpipe_touched WHERE seq <= NEW.seq - 50000; END;

-- OR REPLACE fires no trigger for the row that it deletes, so the triggers run
-- before the write and look for that row.
CREATE TRIGGER guildpipe_touch_event_i BEFORE INSERT ON message_events WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) SELECT NEW.message_id UNION ALL SELECT message_id FROM message_events WHERE event_id = NEW.event_id; END;
CREATE TRIGGER guildpipe_touch_event_u BEFORE UPDATE ON message_events WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) SELECT NEW.message_id UNION SELECT message_id FROM message_events WHERE event_id IN (OLD.event_id, NEW.event_id); END;
CREATE TRIGGER guildpipe_touch_event_d BEFORE DELETE ON message_events WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (OLD.message_id); END;

CREATE TRIGGER guildpipe_touch_attachment_i BEFORE INSERT ON message_attachments WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) SELECT NEW.message_id UNION ALL SELECT message_id FROM message_attachments WHERE attachment_id = NEW.attachment_id; END;
CREATE TRIGGER guildpipe_touch_attachment_u BEFORE UPDATE ON message_attachments WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) SELECT NEW.message_id UNION SELECT message_id FROM message_attachments WHERE attachment_id IN (OLD.attachment_id, NEW.attachment_id); END;
CREATE TRIGGER guildpipe_touch_attachment_d BEFORE DELETE ON message_attachments WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (OLD.message_id); END;

CREATE TRIGGER guildpipe_touch_mention_i BEFORE INSERT ON mention_events WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) SELECT NEW.message_id UNION ALL SELECT message_id FROM mention_events WHERE event_id = NEW.event_id; END;
CREATE TRIGGER guildpipe_touch_mention_u BEFORE UPDATE ON mention_events WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) SELECT NEW.message_id UNION SELECT message_id FROM mention_events WHERE event_id IN (OLD.event_id, NEW.event_id); END;
CREATE TRIGGER guildpipe_touch_mention_d BEFORE DELETE ON mention_events WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (OLD.message_id); END;

CREATE TRIGGER guildpipe_touch_missing_i BEFORE INSERT ON entity_checks WHEN NEW.table_name = 'messages' AND EXISTS (SELECT 1 FROM guildpipe_folders)
  AND (NEW.outcome = 'missing' OR EXISTS (SELECT 1 FROM entity_checks WHERE table_name = 'messages' AND row_key = NEW.row_key AND outcome = 'missing'))
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (trim(NEW.row_key, '["]')); END;
CREATE TRIGGER guildpipe_touch_missing_u BEFORE UPDATE ON entity_checks
  WHEN 'missing' IN (OLD.outcome, NEW.outcome) AND 'messages' IN (OLD.table_name, NEW.table_name) AND EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (trim(OLD.row_key, '["]')), (trim(NEW.row_key, '["]')); END;
CREATE TRIGGER guildpipe_touch_missing_d BEFORE DELETE ON entity_checks WHEN OLD.outcome = 'missing' AND OLD.table_name = 'messages' AND EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (trim(OLD.row_key, '["]')); END;

CREATE TRIGGER guildpipe_touch_early_deletion_i BEFORE INSERT ON guildpipe_early_deletions WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (NEW.message_id); END;
CREATE TRIGGER guildpipe_touch_early_deletion_u BEFORE UPDATE ON guildpipe_early_deletions WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (OLD.message_id), (NEW.message_id); END;
CREATE TRIGGER guildpipe_touch_early_deletion_d BEFORE DELETE ON guildpipe_early_deletions WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (OLD.message_id); END;

CREATE TRIGGER guildpipe_touch_origin_i BEFORE INSERT ON guildpipe_message_origins WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (NEW.id); END;
CREATE TRIGGER guildpipe_touch_origin_u BEFORE UPDATE ON guildpipe_message_origins WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (OLD.id), (NEW.id); END;
CREATE TRIGGER guildpipe_touch_origin_d BEFORE DELETE ON guildpipe_message_origins WHEN EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (message_id) VALUES (OLD.id); END;

CREATE TRIGGER guildpipe_touch_member_origin_i BEFORE INSERT ON guildpipe_origins WHEN NEW.table_name = 'members' AND EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (member_key) VALUES (NEW.row_key); END;
CREATE TRIGGER guildpipe_touch_member_origin_u BEFORE UPDATE ON guildpipe_origins WHEN OLD.table_name = 'members' AND EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (member_key) VALUES (OLD.row_key), (NEW.row_key); END;
CREATE TRIGGER guildpipe_touch_member_origin_d BEFORE DELETE ON guildpipe_origins WHEN OLD.table_name = 'members' AND EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (member_key) VALUES (OLD.row_key); END;

CREATE TRIGGER guildpipe_touch_state_i BEFORE INSERT ON sync_state WHEN NEW.scope GLOB 'channel:*' AND EXISTS (SELECT 1 FROM guildpipe_folders)
  AND NOT EXISTS (SELECT 1 FROM sync_state WHERE scope = NEW.scope AND cursor IS NEW.cursor AND updated_at = NEW.updated_at)
BEGIN INSERT INTO guildpipe_touched (state_key) VALUES (NEW.scope); END;
CREATE TRIGGER guildpipe_touch_state_u BEFORE UPDATE ON sync_state WHEN (OLD.scope GLOB 'channel:*' OR NEW.scope GLOB 'channel:*') AND EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (state_key) SELECT OLD.scope UNION SELECT NEW.scope; END;
CREATE TRIGGER guildpipe_touch_state_d BEFORE DELETE ON sync_state WHEN OLD.scope GLOB 'channel:*' AND EXISTS (SELECT 1 FROM guildpipe_folders)
BEGIN INSERT INTO guildpipe_touched (state_key) VALUES (OLD.scope); END;
