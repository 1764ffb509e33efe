-- What text repair and embedding remember, so that a run costs what changed.

-- The allowed channels that a job has been through, or is going through. Its
-- place in the change feed is in guildpipe_meta.
CREATE TABLE guildpipe_agenda (
  job        TEXT NOT NULL,
  channel_id TEXT NOT NULL,
  after_id   TEXT, -- the last message handed out; NULL once all have been
  PRIMARY KEY (job, channel_id)
) WITHOUT ROWID;
CREATE INDEX guildpipe_agenda_open ON guildpipe_agenda (job) WHERE after_id IS NOT NULL;

CREATE INDEX guildpipe_jobs_open ON embedding_jobs (available_at) WHERE state != 'done';
