package catalog

import (
	"cmp"
	"time"

	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/channel"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/stamp"
	"guildpipe/lib/statekey"
)

const (
	deletionSource = "discord-gateway"
	// hiddenBasis marks an unavailable mark that an obfuscated stub set.
	hiddenBasis = "obfuscated"
)

// Writer applies observations to the catalog within one transaction, and keeps
// the scope decisions in step. Each method reports whether a row changed.
type Writer struct {
	*Scope
	now time.Time
}

// NewWriter returns a Writer whose changes are dated now.
func NewWriter(tx *db.Tx, now time.Time) *Writer { return &Writer{NewScope(tx), now} }

// ObserveChannel applies news about a channel. If its parent, kind or tombstone
// changes, all that lies under it is decided again.
func (w *Writer) ObserveChannel(o Observation) (bool, error) {
	old, err := w.Channel(o.ID)
	if err != nil {
		return false, err
	}
	if err := w.markHidden(o, old); err != nil {
		return false, err
	}
	next := o.Onto(old)
	if next == old {
		return false, nil
	}
	w.channels[o.ID] = next
	row := state.RowOf(state.Channels, o.ID)
	moved := old == nil || old.Node() != next.Node()
	changed := moved || old.Origin != next.Origin || old.Name != next.Name || old.Topic != next.Topic || !jsontext.Equal(old.Raw, next.Raw)
	if old == nil || !next.SeenAt.Equal(old.SeenAt) || !next.datedAt.Equal(old.datedAt) {
		err = w.sighted(row, next.datedAt, changed, o.Imported)
	}
	if err != nil || !changed {
		return false, err
	}
	if old == nil && next.Origin != message.Collected || old != nil && old.Origin != next.Origin {
		if err := row.SetOrigin(w.tx, next.Origin); err != nil {
			return false, err
		}
	}
	if old == nil { // Spares a second write.
		verdict, _ := w.Decide(o.ID) // store reports the error.
		next.Scope, next.Policy = verdict.Decision, w.hash
	}
	if err := cmp.Or(w.channelOpened(old, next, o.At), w.put(next)); err != nil {
		return false, err
	}
	if err := w.store(next, w.now); err != nil || !moved {
		return true, err
	}
	return true, w.storeBelow(o.ID, w.now)
}

// markHidden voids the proof that a channel is public while the Gateway sends
// only its stub, and restores it when the channel is seen in full again.
func (w *Writer) markHidden(o Observation, old *Channel) error {
	if o.Imported || o.Deleted || !o.Obfuscated && old == nil || old != nil && o.At.Before(old.SeenAt) {
		return nil
	}
	key := statekey.Channel(o.ID, statekey.Unavailable)
	mark, err := state.Get(w.tx, key)
	switch {
	case err != nil:
	case o.Obfuscated && mark.Value == "":
		_, err = state.Observe(w.tx, key, state.Entry{Value: statekey.MissingAccess, At: o.At, Basis: hiddenBasis})
	case !o.Obfuscated && mark.Basis == hiddenBasis:
		err = w.ObserveState(key, state.Entry{At: o.At})
	}
	return err
}

// ObserveState applies a checkpoint. A channel whose unavailable mark is lifted
// is due for a recheck, as it may have changed unseen.
func (w *Writer) ObserveState(key statekey.Key, e state.Entry) error {
	old, err := state.Get(w.tx, key)
	if err != nil {
		return err
	}
	applied, err := state.Observe(w.tx, key, e)
	if id, topic := key.Channel(); applied && err == nil && topic == statekey.Unavailable && e.Value == "" && old.Value != "" {
		return coverage.Expire(w.tx, id, old.At)
	}
	return err
}

func (w *Writer) put(c *Channel) error {
	var threadParent, archivedAt, source string
	if c.Kind.IsThread() {
		threadParent = string(c.ParentID)
	}
	if !c.ArchivedAt.IsZero() {
		archivedAt = c.ArchivedAt.Truncate(time.Millisecond).Format(time.RFC3339Nano)
	}
	if !c.DeletedAt.IsZero() {
		source = deletionSource
	}
	return w.tx.Do(`INSERT INTO channels (id, guild_id, parent_id, kind, name, topic, position, is_nsfw, is_archived, is_locked,
			is_private_thread, thread_parent_id, archive_timestamp, raw_json, updated_at, deleted_at, deletion_source,
			collection_scope, scope_policy, scope_updated_at)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?15)
		ON CONFLICT (id) DO UPDATE SET guild_id = ?2, parent_id = ?3, kind = ?4, name = ?5, topic = ?6, position = ?7, is_nsfw = ?8,
			is_archived = ?9, is_locked = ?10, is_private_thread = ?11, thread_parent_id = ?12, archive_timestamp = ?13,
			raw_json = ?14, updated_at = ?15, deleted_at = ?16, deletion_source = ?17`,
		string(c.ID), string(c.GuildID), db.Null(c.ParentID), string(c.Kind), c.Name, db.Null(c.Topic), c.Position, c.NSFW, c.Archived, c.Locked,
		c.Kind == channel.PrivateThread, db.Null(threadParent), db.Null(archivedAt), c.Raw, stamp.Format(w.now),
		db.Null(stamp.Format(c.DeletedAt)), db.Null(source), string(c.Scope), c.Policy)
}
