// Package agenda tells a job that derives data which messages it has yet to
// look at: those of channels that have come into scope, and those that the
// change feed names. Ingest pays nothing for it.
//
// What it hands out counts as seen once the transaction commits, so the job
// must act on it in the same transaction.
package agenda

import (
	"errors"
	"time"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/feed"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/snowflake"
)

// Job names a job.
type Job string

// Agenda is a job's agenda within one transaction.
type Agenda struct {
	// Policy is the hash of the persisted policy.
	Policy string

	tx      *db.Tx
	job     Job
	allowed map[snowflake.ID]bool
}

// Of returns a job's agenda.
func Of(tx *db.Tx, job Job) (*Agenda, error) {
	policy, err := catalog.Policy(tx)
	return &Agenda{Policy: policy.Hash(), tx: tx, job: job, allowed: map[snowflake.ID]bool{}}, err
}

const allowedChannels = `FROM channels WHERE collection_scope = 'allowed' AND scope_policy = ?1`

// Allows reports whether a channel was decided allowed under the present policy.
func (a *Agenda) Allows(channel snowflake.ID) (allowed bool, err error) {
	allowed, known := a.allowed[channel]
	if !known {
		_, err = a.tx.Get(`SELECT 1 `+allowedChannels+` AND id = ?2`, a.Policy, string(channel)).Scan(&allowed)
		a.allowed[channel] = allowed
	}
	return allowed, err
}

// Postpone notes that the job passed over a channel's messages for their scope.
// All of them are handed out again once it is allowed, as it may be already.
func (a *Agenda) Postpone(channel snowflake.ID) error {
	if err := a.tx.Do(`DELETE FROM guildpipe_agenda WHERE job = ? AND channel_id = ?`, string(a.job), string(channel)); err != nil {
		return err
	}
	return a.admit(channel)
}

// admit puts an allowed channel on the agenda, unless the job has been through it.
func (a *Agenda) admit(channel snowflake.ID) error {
	return a.tx.Do(`INSERT OR IGNORE INTO guildpipe_agenda (job, channel_id, after_id) SELECT ?2, id, '' `+allowedChannels+` AND id = ?3`,
		a.Policy, string(a.job), string(channel))
}

// Serve says what the job is working towards, such as a model. If the agenda was
// kept for anything else, every message that is in scope goes back on it.
func (a *Agenda) Serve(purpose string) error {
	if last, err := state.Meta(a.tx, a.purposeKey()); err != nil || last == purpose {
		return err
	}
	return errors.Join(state.SetMeta(a.tx, a.purposeKey(), purpose), a.fill())
}

// Clear is Serve for a job that is about to go through every message by itself.
func (a *Agenda) Clear(purpose string) error {
	return errors.Join(state.SetMeta(a.tx, a.purposeKey(), purpose), a.reset(`NULL`))
}

func (a *Agenda) fill() error { return a.reset(`''`) }

func (a *Agenda) reset(afterID string) error {
	if err := a.tx.Do(`DELETE FROM guildpipe_agenda WHERE job = ?`, a.job); err != nil {
		return err
	}
	if err := a.tx.Do(`INSERT INTO guildpipe_agenda (job, channel_id, after_id) SELECT ?2, id, `+afterID+` `+allowedChannels,
		a.Policy, a.job); err != nil {
		return err
	}
	return a.moveToHead()
}

func (a *Agenda) cursorKey() state.MetaKey  { return state.MetaKey(a.job + ":cursor") }
func (a *Agenda) purposeKey() state.MetaKey { return state.MetaKey(a.job + ":purpose") }

func (a *Agenda) moveToHead() error {
	head, err := feed.Head(a.tx)
	if err != nil {
		return err
	}
	return state.SetMeta(a.tx, a.cursorKey(), string(head))
}

// Unseen runs fn, which makes the job's own changes, and keeps those off the
// agenda unless others are waiting before them.
func (a *Agenda) Unseen(fn func() error) error {
	cursor, err := state.Meta(a.tx, a.cursorKey())
	if err != nil {
		return err
	}
	before, err := feed.Head(a.tx)
	if err != nil {
		return err
	}
	if err := fn(); err != nil {
		return err
	}
	after, err := feed.Head(a.tx)
	if err != nil || before != feed.Cursor(cursor) || after == before {
		return err
	}
	return state.SetMeta(a.tx, a.cursorKey(), string(after))
}

// Next hands out up to limit messages, perhaps none, and reports whether the
// agenda was already empty. A message may since have been removed or have left
// scope: the job asks Allows about each that it has work for.
func (a *Agenda) Next(limit int) (ids []snowflake.ID, empty bool, err error) {
	if ids, err = a.sweep(limit); err != nil || len(ids) > 0 {
		return ids, false, err
	}
	cursor, err := state.Meta(a.tx, a.cursorKey())
	if err != nil {
		return nil, false, err
	}
	next, err := feed.Next(a.tx, feed.Cursor(cursor), limit, func(c feed.Change) error {
		switch {
		case c.Table == feed.Messages:
			ids = append(ids, snowflake.ID(c.Key[0]))
		case c.Table == feed.Channels && c.Op != feed.Delete:
			return a.admit(snowflake.ID(c.Key[0]))
		}
		return nil
	})
	switch {
	case errors.Is(err, feed.ErrStartOver):
		return nil, false, a.startOver()
	case err != nil || next == feed.Cursor(cursor):
		return nil, true, err
	}
	return ids, false, state.SetMeta(a.tx, a.cursorKey(), string(next))
}

// startOver mends the feed too, or the new cursor would be no better than the old.
func (a *Agenda) startOver() error {
	if err := feed.Install(a.tx, time.Now()); err != nil {
		return err
	}
	return a.fill()
}

// sweep hands out the messages of channels that the job has not been through.
func (a *Agenda) sweep(limit int) (ids []snowflake.ID, err error) {
	for len(ids) < limit {
		var channel, after string
		found, err := a.tx.Get(`SELECT channel_id, after_id FROM guildpipe_agenda INDEXED BY guildpipe_agenda_open
			WHERE job = ? AND after_id IS NOT NULL LIMIT 1`, string(a.job)).Scan(&channel, &after)
		if err != nil || !found {
			return ids, err
		}
		// Ids that are not numbers all count as 0, and differ as text.
		room := limit - len(ids)
		page, err := db.Column[snowflake.ID](a.tx.Get(`SELECT id FROM messages WHERE channel_id = ?1
			AND CAST(id AS INTEGER) >= CAST(?2 AS INTEGER) AND (CAST(id AS INTEGER) > CAST(?2 AS INTEGER) OR id > ?2)
			ORDER BY CAST(id AS INTEGER), id LIMIT ?3`, channel, after, room))
		if err != nil {
			return nil, err
		}
		var last snowflake.ID
		if ids = append(ids, page...); len(page) == room {
			last = page[room-1]
		}
		if err := a.tx.Do(`UPDATE guildpipe_agenda SET after_id = ? WHERE job = ? AND channel_id = ?`, db.Null(last), string(a.job), channel); err != nil {
			return nil, err
		}
	}
	return ids, nil
}
