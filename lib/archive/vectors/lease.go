package vectors

import (
	"crypto/rand"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

const (
	// LeaseTime is how long other runs leave a claimed job alone.
	LeaseTime = 15 * time.Minute
	// A refused text waits firstWait, and twice as long after each further refusal.
	firstWait, longestWait = time.Hour, 7 * 24 * time.Hour
)

// Lease is a claim to embed one revision of a message's text.
type Lease struct {
	MessageID snowflake.ID
	Text      string

	token              string
	revision, attempts int64
}

// Claim leases up to limit jobs. It closes those on its way that need nothing,
// so it may lease none; done says that there were none to look at.
func (q *Queue) Claim(limit int) (leases []Lease, done bool, err error) {
	now, token := stamp.Format(q.now), rand.Text()
	open, err := db.Collect(q.tx.Get(`SELECT message_id, revision, attempts FROM embedding_jobs
		WHERE state != 'done' AND available_at <= ?1 AND lease_until <= ?1 ORDER BY available_at LIMIT ?2`, now, limit),
		func(l *Lease) []any { return []any{&l.MessageID, &l.revision, &l.attempts} })
	if err != nil {
		return nil, false, err
	}
	for _, l := range open {
		s, err := q.look(l.MessageID)
		switch {
		case err != nil:
		case s.need == vector:
			l.Text, l.token = s.text, token
			leases = append(leases, l)
			err = q.tx.Do(`UPDATE embedding_jobs SET provider = ?, model = ?, input_version = ?, lease_token = ?, lease_until = ?, locked_at = ?
				WHERE message_id = ?`, q.model.Provider, q.model.Name, inputVersion, token, stamp.Format(q.now.Add(LeaseTime)), now, string(l.MessageID))
		default:
			err = q.close(l.MessageID, s.need)
		}
		if err != nil {
			return nil, false, err
		}
	}
	return leases, len(open) == 0, nil
}

const unleased = `lease_token = '', lease_until = '', locked_at = NULL`

func (q *Queue) close(id snowflake.ID, n need) error {
	if n == nothing {
		return q.tx.Do(`DELETE FROM embedding_jobs WHERE message_id = ?`, string(id))
	}
	return q.tx.Do(`UPDATE embedding_jobs SET state = 'done', attempts = 0, last_error = '', available_at = '', updated_at = ?, `+unleased+`
		WHERE message_id = ?`, stamp.Format(q.now), string(id))
}

// Release gives a job back, if the lease still has it.
func (q *Queue) Release(l Lease) error {
	return q.tx.Do(`UPDATE embedding_jobs SET `+unleased+` WHERE message_id = ? AND lease_token = ?`, string(l.MessageID), l.token)
}

// redeem ends a lease, and reports whether it was still good: not taken over,
// and for the present text of a message that may still be embedded.
func (q *Queue) redeem(l Lease) (s subject, good bool, err error) {
	if _, err := q.tx.Get(`SELECT 1 FROM embedding_jobs WHERE message_id = ? AND lease_token = ? AND revision = ?`,
		string(l.MessageID), l.token, l.revision).Scan(&good); err != nil {
		return s, false, err
	}
	if s, err = q.look(l.MessageID); err != nil {
		return s, false, err
	}
	return s, good && s.need == vector && s.text == l.Text, q.Release(l)
}

// CheckSize refuses a vector whose length differs from that of the model's others.
func (q *Queue) CheckSize(v Vector) error {
	_, err := q.model.checkSize(q.tx, v)
	return err
}

// Publish stores the vector of a leased text, unless the lease is stale.
func (q *Queue) Publish(l Lease, v Vector) (stored bool, err error) {
	if _, good, err := q.redeem(l); err != nil || !good {
		return false, err
	}
	if err := q.tx.Do(`INSERT INTO message_embeddings (message_id, provider, model, input_version, dimensions, embedding_blob, embedded_at)
		VALUES (?, ?, ?, ?, ?, ?, ?)`, string(l.MessageID), q.model.Provider, q.model.Name, inputVersion, len(v), v.blob(), stamp.Format(q.now)); err != nil {
		return false, err
	}
	return true, q.close(l.MessageID, reuse)
}

// Refuse records that the endpoint would not take a leased text, unless the lease is stale.
func (q *Queue) Refuse(l Lease, cause error) (recorded bool, err error) {
	s, good, err := q.redeem(l)
	if err != nil || !good {
		return false, err
	}
	f := failure.New(failure.Work{
		Operation: failure.EmbedMessage, Source: failure.Embeddings, GuildID: s.guild, ChannelID: s.channel, MessageID: l.MessageID,
		RelatedKind: "embedding_identity", RelatedID: q.model.String() + "/" + inputVersion,
	}, cause)
	wait := min(firstWait<<min(max(l.attempts, 0), 10), longestWait)
	if err := q.tx.Do(`UPDATE embedding_jobs SET state = 'failed', attempts = attempts + 1, last_error = ?, available_at = ?, updated_at = ?
		WHERE message_id = ?`, f.Message, stamp.Format(q.now.Add(wait)), stamp.Format(q.now), string(l.MessageID)); err != nil {
		return false, err
	}
	return true, ledger.Record(q.tx, f, q.now)
}
