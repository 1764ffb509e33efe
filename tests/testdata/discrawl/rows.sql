-- Rows that fit every schema.
INSERT INTO guilds (id, name, raw_json, updated_at) VALUES
  ('1', 'Bakery', '{"id":"1","name":"Bakery"}', '2025-01-01T00:00:00Z'),
  ('@me', 'Discord Direct Messages', '{}', '2025-01-01T00:00:00Z');
INSERT INTO channels (id, guild_id, parent_id, kind, name, raw_json, updated_at) VALUES
  ('10', '1', NULL, 'text', 'ovens', '{"id":"10","type":0}', '2025-01-01T00:00:00Z'),
  ('11', '1', NULL, 'stage', 'talks', '{"id":"11","type":13}', '2025-01-01T00:00:00Z'),
  ('12', '1', '99', 'thread_public', 'orphan', '{"id":"12","type":11}', '2025-01-01T00:00:00Z'),
  ('13', '@me', NULL, 'dm', 'friend', '{}', '2025-01-01T00:00:00Z');
INSERT INTO members (guild_id, user_id, username, role_ids_json, raw_json, updated_at) VALUES ('1', '5', 'ada', '[]', '{}', '2025-01-01T00:00:00Z');

WITH m(id, guild, channel, content, normalized, extra) AS (VALUES
  ('100', '1', '10', 'plain sourdough', 'plain sourdough', '{}'),
  ('101', '1', '10', 'rye' || char(10) || 'flour', 'ryeflour', '{}'),
  ('102', '1', '10', '', '', '{"embeds":[{"title":"baguette"}]}'),
  ('103', '1', '10', 'see', 'see' || char(10) || 'r.txt' || char(10) || 'brioche', '{"attachments":[{"id":"900","filename":"r.txt"},{"id":"901","filename":"no-row.txt"}]}'),
  ('104', '1', '10', 'burnt' || char(9) || 'toast', 'burnttoast', '{}'),
  ('105', '1', '12', 'lost crumpet', 'lost crumpet', '{}'),
  ('106', '1', '14', 'homeless scone', 'homeless scone', '{}'),
  ('m7', '1', '10', 'odd pretzel', 'odd pretzel', '{}'))
INSERT INTO messages (id, guild_id, channel_id, author_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
SELECT id, guild, channel, '5', 0, '2024-05-06T07:08:09.5Z', content, normalized,
  json_patch(json_object('id', id, 'channel_id', channel, 'content', content, 'author', json('{"id":"5","username":"ada"}')), extra),
  '2025-01-01T00:00:00Z' FROM m;
UPDATE messages SET has_attachments = 1 WHERE id = '103';
UPDATE messages SET deleted_at = '2025-01-01T00:00:00Z' WHERE id = '104';

-- Desktop receipts.
WITH m(id, guild, channel, content) AS (VALUES ('107', '1', '10', 'cached bagel'), ('108', '@me', '13', 'secret muffin'))
INSERT INTO messages (id, guild_id, channel_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
SELECT id, guild, channel, 0, '2024-05-06T07:08:09.5Z', content, content,
  json_object('channel_id', channel, 'desktop_cache_note', 'raw desktop cache payload intentionally not stored', 'guild_id', guild,
    'id', id, 'source', 'discord_desktop'), '2025-01-01T00:00:00Z' FROM m;

INSERT INTO message_attachments (attachment_id, message_id, guild_id, channel_id, filename, text_content, updated_at)
VALUES ('900', '103', '1', '10', 'r.txt', 'brioche', '2025-01-01T00:00:00Z');
INSERT INTO mention_events (message_id, guild_id, channel_id, target_type, target_id, event_at) VALUES
  ('100', '1', '10', 'user', '5', '2024-05-06T07:08:09.5Z'), ('100', '1', '10', 'user', '5', '2024-05-06T07:08:09.5Z');
INSERT INTO message_events (guild_id, channel_id, message_id, event_type, event_at, payload_json) VALUES
  ('1', '10', '104', 'delete', '2025-01-01T00:00:00Z', '{"id":"104"}'), ('1', '10', '110', 'delete', '2025-01-02T00:00:00Z', '{"id":"110"}');
INSERT INTO embedding_jobs (message_id, state, updated_at) VALUES ('100', 'pending', '2025-01-01T00:00:00Z'), ('108', 'pending', '2025-01-01T00:00:00Z');
INSERT INTO message_fts (message_id, content) SELECT id, normalized_content FROM messages;
CREATE INDEX my_own_index ON messages (author_id);
