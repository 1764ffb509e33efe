package messages

import (
	"errors"
	"fmt"
	"time"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
	"guildpipe/lib/text"
)

// Via is the way that a message reached us.
type Via int

// The ways.
const (
	ViaPage    Via = iota // a page of history, or of an import
	ViaLookup             // fetched by id, to recover from a failure
	ViaCreate             // the Gateway
	ViaUpdate             // the Gateway; an absent field is unchanged
	ViaRefetch            // fetched by id, because an update was partial
	ViaBare               // data with no time of observation
)

// Observation is one sighting of a message.
type Observation struct {
	// Message has its guild, and its projection if TextVersion says so.
	message.Message
	Terms  string // search.Terms of the row
	At     time.Time
	Via    Via
	Origin message.Origin // Collected or Imported
	// Attempts may hold receipts for other messages too.
	Attempts []message.Extraction
	// Carried is attachment text that came with no receipt, in a row's parts.
	Carried map[snowflake.ID]string
}

// ErrElsewhere says that a message's id is stored under another channel.
var ErrElsewhere = errors.New("its id is stored under another channel")

// Observe applies a sighting to what Lookup found for it, which may be nil. It
// returns the message as stored, if it is, and whether its row changed.
func (w *Writer) Observe(old *Stored, o *Observation) (s *Stored, changed bool, err error) {
	switch {
	case old == nil && o.Via == ViaUpdate && o.Partial: // Too little to store.
	case old == nil:
		s, err = w.add(o)
		changed = true
	case old.ChannelID != o.ChannelID && (old.Origin == message.Collected || o.Origin != message.Collected):
		return old, false, fmt.Errorf("message %s: %w", o.ID, ErrElsewhere)
	default:
		s = old
		changed, err = w.observeAgain(old, o)
	}
	if err == nil && (o.Via == ViaLookup || o.Via == ViaRefetch) {
		err = w.keepVersion(&o.Row, o.At, Snapshot)
	}
	return s, changed, err
}

func (w *Writer) add(o *Observation) (*Stored, error) {
	if o.Origin == message.Collected {
		o.UpdatedAt = stamp.Format(o.At) // So that it needs no check to serve as its fence.
	}
	s, err := w.Insert(&o.Row, o.Terms, o.Origin)
	for _, a := range o.Attachments {
		row := newAttachment(&o.Row, a, o.Origin)
		row.text = o.Carried[a.ID]
		w.attempt(row, o.Attempts)
		w.attachments = append(w.attachments, row)
	}
	for _, mention := range o.Mentions {
		w.mentions = append(w.mentions, mentionRow{&o.Row, mention})
	}
	return s, err
}

func (w *Writer) observeAgain(old *Stored, o *Observation) (bool, error) {
	next := &o.Message
	if o.Via == ViaUpdate && old.Origin == message.Collected {
		next = overlay(&old.Row, next)
	}
	sighting := sights(old, o)
	news := sighting && o.At.After(old.seenAt())
	won := wins(old, next, o)
	if err := w.keepVersions(old, next, o, won); err != nil {
		return false, err
	}
	origin := old.Origin
	switch {
	case won && sighting:
		origin = message.Collected
	case won, sighting && origin != message.Collected:
		origin = message.Imported // Ours, so that no source withdraws it, but not in the API's words.
	}
	if !won {
		next = nil
	}
	changed, err := w.revise(old, next, origin, o)
	if news {
		w.sightedBehind(old, o.At, changed)
	}
	return changed, err
}

// overlay completes an update from the stored message.
func overlay(old *message.Row, update *message.Message) *message.Message {
	merged, err := message.Parse(jsontext.Overlay(old.Raw, update.Raw))
	if err != nil || jsontext.Equal(merged.Raw, update.Raw) {
		return update
	}
	merged.GuildID, merged.TextVersion = update.GuildID, update.TextVersion
	return &merged
}

// keepVersions sees to it that an edit loses no version that the API gave,
// whichever of the two is loaded first. Each is dated when it was obtained.
// The Gateway's own events, and a lookup's, already hold theirs.
func (w *Writer) keepVersions(old *Stored, next *message.Message, o *Observation, won bool) error {
	if stamp.Parse(next.EditedAt).Equal(stamp.Parse(old.EditedAt)) {
		return nil
	}
	collected, obtained := old.Origin == message.Collected, old.seenAt()
	switch {
	case won && !collected, !won && (o.Via != ViaPage || o.Origin != message.Collected):
		return nil
	case !won:
		if held, err := w.holdsEdit(&next.Row); held || err != nil {
			return err
		}
	case o.Via == ViaUpdate || o.Via == ViaRefetch || o.Via == ViaBare:
		return w.keepVersion(&old.Row, obtained, Snapshot, Created, Updated)
	}
	if collected {
		if err := w.keepVersion(&old.Row, obtained, Snapshot); err != nil {
			return err
		}
	}
	return w.keepVersion(&next.Row, o.At, Snapshot)
}

// Attempt applies receipts that came without their message, and reports whether its row changed.
func (w *Writer) Attempt(old *Stored, attempts []message.Extraction) (bool, error) {
	return w.revise(old, nil, old.Origin, &Observation{Attempts: attempts, Origin: old.Origin})
}

// revise writes the next version of a message or, if next is nil, only what o
// adds to the stored one: attachment receipts, a projection, a better origin.
func (w *Writer) revise(old *Stored, next *message.Message, origin message.Origin, o *Observation) (bool, error) {
	replaced := next != nil
	changed := replaced || origin != old.Origin
	project := o.TextVersion == text.Version
	if !replaced {
		// Bare data brings a new projection; otherwise only a first one is news.
		project = project && (o.Via == ViaBare && o.Raw == old.Raw || o.Origin == message.Collected && old.TextVersion < text.Version)
		if !changed && !project && (len(o.Attempts) == 0 || !old.HasAttachments) {
			return false, nil
		}
		stored, err := message.Parse(old.Raw)
		if err != nil || message.FormatOf(&old.Row) != "" || old.DeletedAt != "" && !changed {
			return false, nil //nolint:nilerr // There is no provider JSON to derive anything from.
		}
		stored.Row, next = old.Row, &stored
		project = project || old.TextVersion == text.Version
	}
	if err := w.settle(old); err != nil {
		return false, err
	}
	extracted, attempted, err := w.reconcileAttachments(old, next, replaced, o)
	if err == nil && replaced {
		err = w.reconcileMentions(&old.Row, next)
	}
	if err != nil {
		return false, err
	}
	row := next.Row
	row.DeletedAt, row.UpdatedAt = old.DeletedAt, old.UpdatedAt
	if project {
		row.SetText(text.Project(row.Raw, extracted))
	} else if replaced {
		row.LeaveUnprojected()
	}
	if !changed && !attempted && row == old.Row {
		return false, nil
	}
	return true, w.Update(old, &row, origin)
}
