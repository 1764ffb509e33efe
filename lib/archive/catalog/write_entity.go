package catalog

import (
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/stamp"
)

// Update is news about a guild or a member.
type Update struct {
	Raw string
	At  time.Time
	// Partial says that an absent field is unchanged.
	Partial bool
	// Imported says that the row is only to be added if there is none.
	Imported bool
	// Removal, if set, is the deletion_reason of a tombstone. Raw is then stored
	// only if there is no row.
	Removal Removal
}

// Removal is a value of deletion_reason.
type Removal string

// The removals that the Gateway reports.
const (
	GuildDeleted  Removal = "guild-delete-event"
	MemberRemoved Removal = "member-remove-event"
)

// Replayed returns the reason for the same removal when a lookup proved it.
func (r Removal) Replayed() Removal { return r + "-replay" }

// entity is the part of a guild's or member's row that the rules concern.
type entity struct {
	raw       string
	deletedAt time.Time
	removal   Removal
}

// tombstone returns the values of the three deletion columns.
func (e entity) tombstone() []any {
	if e.deletedAt.IsZero() {
		return []any{nil, nil, nil}
	}
	return []any{stamp.Format(e.deletedAt), deletionSource, string(e.removal)}
}

// readEntity runs a query for raw_json, deleted_at and deletion_reason.
func readEntity(query db.Query) (*entity, error) {
	var e entity
	var deleted string
	if found, err := query.Scan(&e.raw, db.Text(&deleted), db.Text(&e.removal)); !found {
		return nil, err
	}
	e.deletedAt = deletionTime(deleted)
	return &e, nil
}

// observeEntity applies an update to old, which may be nil, calling put if the row changes.
func (w *Writer) observeEntity(row state.Row, old *entity, u Update, put func(entity) error) (bool, error) {
	next, origin := entity{raw: u.Raw}, message.Collected
	if u.Imported {
		origin = message.Imported
	}
	if u.Removal != "" {
		next.deletedAt, next.removal = u.At, u.Removal
	}
	was, changed := message.Collected, true
	if old != nil {
		check, err := row.Observed(w.tx)
		if err == nil {
			was, err = row.Origin(w.tx)
		}
		stale := u.At.Before(check.SucceededAt) || !u.At.After(old.deletedAt) || u.Imported && !u.At.After(check.At)
		if err != nil || u.Imported && (was != message.Imported || !old.deletedAt.IsZero()) || stale {
			return false, err
		}
		switch {
		case u.Removal != "" && !old.deletedAt.IsZero():
			next, origin = *old, was
		case u.Removal != "":
			next.raw, origin = old.raw, was
		case u.Partial && was == message.Collected:
			next.raw = jsontext.Overlay(old.raw, u.Raw)
		}
		changed = was != origin || !next.deletedAt.Equal(old.deletedAt) || !jsontext.Equal(old.raw, next.raw)
	}
	if err := w.sighted(row, u.At, changed, u.Imported); err != nil || !changed {
		return false, err
	}
	if origin != was {
		if err := row.SetOrigin(w.tx, origin); err != nil {
			return false, err
		}
	}
	return true, put(next)
}

// sighted records an observation. An import's is no success, so that it fences
// other imports and never the API.
func (w *Writer) sighted(row state.Row, at time.Time, changed, imported bool) error {
	check := row.Sighting(at, changed)
	check.Failed = imported
	return state.SetChecks(w.tx, check)
}
