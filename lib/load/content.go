package load

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/failure"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// content applies a record that is subject to scope. This check is the final one.
func (b *batch) content(it *item) error {
	if it.Kind == stream.Bare {
		return b.sightings(it)
	}
	if admitted, err := b.admits(it); !admitted {
		return err
	}
	b.trouble.Note(it.Record)
	switch {
	case it.Kind == stream.Attachment:
		return b.attempts(it)
	case it.Kind == stream.Event && (it.Event == stream.MessageDelete || it.Event == stream.MessageDeleteBulk):
		return b.deletions(it)
	}
	if err := b.sightings(it); err != nil || it.Kind != stream.Page || it.Covers == nil || it.Import != "" || it.altered {
		return err
	}
	return b.cover(it)
}

func (b *batch) admits(it *item) (bool, error) {
	verdict, err := b.catalog.Decide(it.ChannelID)
	if err != nil || verdict.Admit {
		return err == nil, err
	}
	return false, b.outcome(&stream.Record{At: it.At, ChannelID: it.ChannelID, Count: it.Size(), Outcome: &stream.Resolution{}})
}

// guildOf returns the guild of a channel's messages: the catalog's word, else the data's.
func (b *batch) guildOf(channel, claimed snowflake.ID) (snowflake.ID, error) {
	known, err := b.catalog.Channel(channel)
	if known != nil && known.GuildID != "" {
		return known.GuildID, err
	}
	return cmp.Or(claimed, b.Guild), err
}

func (b *batch) sightings(it *item) error {
	b.tally.messages.in += len(it.sightings) + len(it.rejects)
	ids := make([]snowflake.ID, len(it.sightings))
	span := snowflake.Range{Low: math.MaxInt64}
	for i := range it.sightings {
		ids[i] = it.sightings[i].ID
		span = snowflake.Range{Low: min(span.Low, ids[i].Int()), High: max(span.High, ids[i].Int())}
	}
	stored, err := b.messages.Lookup(ids)
	if err != nil {
		return err
	}
	// A reading that was made later, and loaded earlier, did not find what is first collected here.
	var later []coverage.Piece
	uncollected := func(id snowflake.ID) bool { return stored[id] == nil || !stored[id].Seen() }
	if it.Kind != stream.Bare && it.Import == "" && slices.ContainsFunc(ids, uncollected) {
		if later, err = coverage.Overlapping(b.tx, it.ChannelID, span); err != nil {
			return err
		}
	}
	for i := range it.sightings {
		o := &it.sightings[i]
		first := len(later) > 0 && uncollected(o.ID)
		if stored[o.ID], err = b.sighting(it, o, stored[o.ID]); err != nil {
			return err
		}
		for _, piece := range later {
			if first && stored[o.ID] != nil && piece.Contains(o.ID.Int()) {
				b.messages.MarkMissing(stored[o.ID], piece.ReadAt)
			}
		}
	}
	for _, bad := range it.rejects {
		if err := b.rejectMessage(it, bad); err != nil {
			return err
		}
	}
	return nil
}

// sighting applies one message, and returns it as stored, if it is.
func (b *batch) sighting(it *item, o *messages.Observation, old *messages.Stored) (*messages.Stored, error) {
	if it.Kind == stream.Bare {
		if verdict, err := b.catalog.Decide(o.ChannelID); err != nil || !verdict.Admit {
			b.tally.messages.excluded++
			return old, err
		}
	}
	claimed := o.GuildID
	if old != nil && old.ChannelID == o.ChannelID && old.Origin == message.Collected {
		claimed = old.GuildID
	}
	guild, err := b.guildOf(o.ChannelID, claimed)
	if err != nil {
		return old, err
	}
	if guild == "" {
		it.rejects = append(it.rejects, reject{o.ID, fmt.Errorf(
			"message %s names no guild, and channel %s is not in the archive; give --guild", o.ID, o.ChannelID)})
		return old, nil
	}
	if guild != o.GuildID {
		place(o, it.Record, guild, jsontext.Value{})
	}
	s, changed, err := b.messages.Observe(old, o)
	if errors.Is(err, messages.ErrElsewhere) {
		it.rejects = append(it.rejects, reject{o.ID, err})
		return old, nil
	}
	b.tally.messages.applied(changed)
	if err == nil && it.Kind == stream.Event {
		kind := messages.Updated
		if it.Event == stream.MessageCreate {
			kind = messages.Created
		}
		err = b.messages.AppendEvent(&o.Row, kind, it.At, it.Raw)
	}
	return s, err
}

// rejectMessage counts and names a message. If Discord sent it, it is pending work.
func (b *batch) rejectMessage(it *item, bad reject) error {
	b.tally.messages.rejected++
	b.name(it.Record, bad.err)
	if it.Kind == stream.Bare || it.Import != "" {
		return nil
	}
	if it.Kind == stream.Event {
		return b.fail(it.Record, it.Work(bad.id), bad.err)
	}
	// The source takes the message for recovered. Failing that work again, later
	// than the generation that it will name, keeps it pending.
	b.run.incomplete = true
	pending, err := ledger.PendingIn(b.tx, it.ChannelID)
	for _, e := range pending {
		if err == nil && it.Kind == stream.Message && e.Work.Operation == failure.TailMessage && e.Work.MessageID == bad.id {
			err = b.fail(it.Record, e.Work, bad.err)
		}
	}
	work := failure.History(it.GuildID, it.ChannelID)
	work.MessageID = bad.id
	return cmp.Or(err, b.fail(it.Record, work, bad.err))
}

// cover commits what a page proves. A message that was rejected stays a gap; one
// with no id could be anywhere, so then the page proves nothing.
func (b *batch) cover(it *item) error {
	var holes []snowflake.Range
	for _, bad := range it.rejects {
		if bad.id == "" {
			return nil
		}
		holes = append(holes, snowflake.Range{Low: bad.id.Int(), High: bad.id.Int()})
	}
	present := make([]snowflake.ID, len(it.sightings))
	for i := range it.sightings {
		present[i] = it.sightings[i].ID
	}
	proven := it.Covers.Without(holes)
	for _, r := range proven {
		if err := b.messages.MarkAbsent(it.ChannelID, r, present, it.At); err != nil {
			return err
		}
		if err := coverage.Add(b.tx, it.ChannelID, r, it.At); err != nil {
			return err
		}
		b.covered[it.ChannelID] = r
	}
	return b.resolveIn(it.ChannelID, func(w failure.Work) bool {
		return w.Operation == failure.SyncMessages && w.MessageID != "" &&
			slices.ContainsFunc(proven, func(r snowflake.Range) bool { return r.Contains(w.MessageID.Int()) })
	}, it.At, failure.MessageReconciled)
}

func (b *batch) attempts(it *item) error {
	b.tally.messages.in++
	old, err := b.messages.Get(it.MessageID)
	changed := false
	if old != nil && old.ChannelID == it.ChannelID {
		changed, err = b.messages.Attempt(old, it.Attachments)
		if it.Missing {
			b.messages.MarkMissing(old, it.At)
		}
	}
	b.tally.messages.applied(changed)
	return err
}

func (b *batch) deletions(it *item) error {
	guild, err := b.guildOf(it.ChannelID, it.GuildID)
	ids := it.Deleted()
	if err == nil && len(ids) == 0 {
		return b.rejectEvent(it, errors.New("it names no message"))
	}
	for _, id := range ids {
		if err != nil {
			break
		}
		b.tally.messages.in++
		if id == "" {
			err = b.rejectMessage(it, reject{err: errors.New("a deletion has no valid id")})
			continue
		}
		payload := it.Raw
		if it.Event == stream.MessageDeleteBulk {
			payload = fmt.Sprintf(`{"id":"%s","channel_id":"%s","guild_id":%s}`, id, it.ChannelID, jsontext.Quote(string(guild)))
		}
		var changed bool
		changed, err = b.messages.Delete(&message.Row{ID: id, ChannelID: it.ChannelID, GuildID: guild}, it.At, payload)
		b.tally.messages.applied(changed)
	}
	return err
}
