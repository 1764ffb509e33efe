package vectors

import (
	"strings"
	"time"

	"guildpipe/lib/archive/agenda"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

const job agenda.Job = "embeddings"

// Queue is the messages that need a vector of one model, within one write transaction.
type Queue struct {
	tx     *db.Tx
	model  Model
	now    time.Time
	agenda *agenda.Agenda
}

// OpenQueue returns a model's queue as of now.
func OpenQueue(tx *db.Tx, model Model, now time.Time) (*Queue, error) {
	a, err := agenda.Of(tx, job)
	return &Queue{tx, model, now, a}, err
}

// need is what a message needs of the queue.
type need int

const (
	nothing need = iota // it may not be embedded, or has no text
	reuse               // it has the vector of its present text
	vector
)

// subject is a message as the queue sees it.
type subject struct {
	guild, channel snowflake.ID
	text           string
	need           need
}

// look is the one rule for which text may leave the archive for an endpoint.
func (q *Queue) look(id snowflake.ID) (s subject, err error) {
	var embedded bool
	found, err := q.tx.Get(`SELECT guild_id, channel_id, normalized_content,
			EXISTS (SELECT 1 FROM message_embeddings WHERE message_id = ?3 AND `+isModel+`)
		FROM messages WHERE id = ?3 AND deleted_at IS NULL`, q.model.Provider, q.model.Name, string(id)).
		Scan(&s.guild, &s.channel, &s.text, &embedded)
	if err != nil || !found || s.guild == snowflake.DirectMessages || strings.TrimSpace(s.text) == "" {
		return s, err
	}
	allowed, err := q.agenda.Allows(s.channel)
	switch {
	case embedded:
		s.need = reuse
	case allowed:
		s.need = vector
	case err == nil:
		err = q.agenda.Postpone(s.channel)
	}
	return s, err
}

// Discover looks at up to limit messages that are new, changed or newly in
// scope, and queues those that need a vector. It reports whether none were left.
func (q *Queue) Discover(limit int) (done bool, err error) {
	// The queue has one row for a message, so it serves one model at a time.
	if err := q.agenda.Serve(q.model.String()); err != nil {
		return false, err
	}
	ids, done, err := q.agenda.Next(limit)
	for _, id := range ids {
		s, err := q.look(id)
		if err == nil && s.need == vector {
			err = q.add(id)
		}
		if err != nil {
			return false, err
		}
	}
	return done, err
}

// add leaves a job of this model that is open as it is, with its lease or its wait.
func (q *Queue) add(id snowflake.ID) error {
	return q.tx.Do(`INSERT INTO embedding_jobs (message_id, state, provider, model, input_version, updated_at, enqueued_at)
		VALUES (?3, 'pending', ?1, ?2, ?4, ?5, ?5)
		ON CONFLICT DO UPDATE SET state = 'pending', attempts = 0, provider = ?1, model = ?2, input_version = ?4, last_error = '',
			available_at = '', updated_at = ?5, enqueued_at = ?5
		WHERE state = 'done' OR NOT (`+isModel+`)`, q.model.Provider, q.model.Name, string(id), inputVersion, stamp.Format(q.now))
}

// Counts divides the open jobs.
type Counts struct {
	Ready   int
	Leased  int // by another run, or by one that was killed
	Waiting int // refused before, and not yet due again
}

// Count counts the open jobs.
func (q *Queue) Count() (c Counts, err error) {
	_, err = q.tx.Get(`SELECT count(*) FILTER (WHERE lease_until <= ?1 AND available_at <= ?1), count(*) FILTER (WHERE lease_until > ?1),
			count(*) FILTER (WHERE lease_until <= ?1 AND available_at > ?1)
		FROM embedding_jobs WHERE state != 'done'`, stamp.Format(q.now)).Scan(&c.Ready, &c.Leased, &c.Waiting)
	return c, err
}

// Hasten makes the jobs that are waiting after a refusal due now.
func (q *Queue) Hasten() error {
	return q.tx.Do(`UPDATE embedding_jobs SET available_at = '' WHERE state != 'done' AND available_at > ''`)
}

// Settle resolves the recorded failures of messages that no longer need a vector.
func (q *Queue) Settle() error {
	pending, err := ledger.PendingOf(q.tx, failure.EmbedMessage)
	if err != nil {
		return err
	}
	for _, e := range pending {
		s, err := q.look(e.Work.MessageID)
		if err != nil {
			return err
		}
		reason := failure.Succeeded
		switch {
		case s.need == vector:
			continue
		case s.channel == "":
			reason = failure.Superseded
		case s.need == nothing && s.text != "":
			reason = failure.Excluded
		}
		if err := ledger.Resolve(q.tx, e.Work, e.LastSeen, reason, q.now); err != nil {
			return err
		}
	}
	return nil
}
