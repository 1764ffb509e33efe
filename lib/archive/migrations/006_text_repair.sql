-- A message that the API has shown only once has no row in entity_checks, and is
-- dated by its updated_at. If that then moves for another reason, such as text
-- repair, the time of the sighting is kept here. A later one in entity_checks overrules it.
CREATE TABLE guildpipe_first_sightings (
  id      INTEGER PRIMARY KEY, -- the message's id as a number
  seen_at INTEGER NOT NULL     -- Unix nanoseconds
);
