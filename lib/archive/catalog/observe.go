package catalog

import (
	"cmp"
	"time"

	"guildpipe/lib/channel"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
)

// Observation is one piece of news about a channel.
type Observation struct {
	channel.Channel
	At       time.Time
	Deleted  bool
	Imported bool
}

// Onto returns the row that results from observing old, which may be nil. It
// returns old itself if the observation does not count. The sources foresee
// with it what load will commit.
func (o Observation) Onto(old *Channel) *Channel {
	next := &Channel{Channel: o.Channel, SeenAt: o.At, datedAt: o.At}
	if o.Obfuscated {
		next.Name = "" // A placeholder, not its name.
	}
	switch {
	case old == nil && o.Imported:
		next.Origin, next.SeenAt = message.Imported, time.Time{}
	case old == nil && o.Deleted:
		next.DeletedAt = o.At
	case old == nil:
	case o.Imported:
		return o.fill(old)
	case o.At.Before(old.SeenAt), o.At.Equal(old.DeletedAt):
		return old
	case o.Deleted: // The event may be a stub, so the metadata stays.
		kept := *old
		kept.DeletedAt, kept.SeenAt, kept.datedAt = cmp.Or(old.DeletedAt, o.At), o.At, o.At
		return &kept
	case o.Obfuscated && !old.Obfuscated:
		return old
	default:
		next.GuildID = cmp.Or(next.GuildID, old.GuildID)
		next.Scope, next.Policy = old.Scope, old.Policy
	}
	return next
}

// fill adds what an import knows and the row lacks. Among imports, a later
// one's name and topic stand, so that their order does not matter.
func (o Observation) fill(old *Channel) *Channel {
	imported := old.Origin == message.Imported
	if !old.DeletedAt.IsZero() || !imported && old.Kind.Known() {
		return old
	}
	next := *old
	first, second := old.Channel, o.Channel
	if imported && o.At.After(old.datedAt) {
		first, second, next.datedAt = second, first, o.At
	}
	next.Name, next.Topic, next.GuildID = cmp.Or(first.Name, second.Name), cmp.Or(first.Topic, second.Topic), cmp.Or(old.GuildID, o.GuildID)
	if !old.Kind.Known() {
		next.Kind = o.Kind
	}
	if old.ParentID == "" && (!imported || !old.Placed()) {
		next.ParentID = o.ParentID
	}
	if imported {
		next.Raw = jsontext.Overlay(second.Raw, first.Raw)
	}
	return &next
}
