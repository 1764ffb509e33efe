package public

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"guildpipe/lib/channel"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// revision must rise with every change to what the rules make of a row, so that
// existing publications are compared in full rather than updated.
const revision = 2

// Standing is all about a channel that a message's published form depends on.
// The values are stored.
type Standing uint8

// The standings.
const (
	Unknown  Standing = iota // not in the archive
	Shown                    // published
	Nameless                 // a published thread whose name may repeat a message that is not
	Stub                     // a category that is published only as its children's parent
	Hidden                   // not published
	Denied                   // withheld, or direct messages
)

// Open reports whether the channel and its messages are published.
func (s Standing) Open() bool { return s == Shown || s == Nameless }

// Rules turns stored rows into published ones. It is safe for concurrent use.
type Rules struct {
	catalog   *Catalog
	filter    publication.Filter
	standings map[snowflake.ID]Standing
}

// NewRules decides every channel of a catalog.
func NewRules(catalog *Catalog, filter publication.Filter) *Rules {
	r := &Rules{catalog: catalog, filter: filter, standings: make(map[snowflake.ID]Standing, len(catalog.Channels))}
	needed := map[snowflake.ID]bool{}
	for id, ch := range catalog.Channels {
		r.standings[id] = r.standingOf(ch, catalog.Decide(id, filter))
		if r.standings[id].Open() {
			needed[ch.ParentID] = true
		}
	}
	if !filter.PublicOnly {
		return r
	}
	for id, ch := range catalog.Channels {
		switch open := r.standings[id].Open(); {
		case ch.Kind != channel.Category:
		case open && !needed[id]: // Discord does not show it to members either.
			r.standings[id] = Hidden
		case !open && needed[id]:
			r.standings[id] = Stub
		}
	}
	return r
}

func (r *Rules) standingOf(ch *Channel, reason Reason) Standing {
	switch {
	case reason == Withheld || reason == DirectMessage:
		return Denied
	case reason != "":
		return Hidden
	case !ch.Kind.IsThread():
		return Shown
	}
	// Discord offers a message's first words as the name of its thread.
	if r.withholds(ch.StarterAuthor) || r.withholds(ch.owner) || r.filter.PublicOnly && ch.StarterGone {
		return Nameless
	}
	return Shown
}

// Standings returns the standing of every stored channel. Callers must not change it.
func (r *Rules) Standings() map[snowflake.ID]Standing { return r.standings }

// Reason returns why a channel stays out, or "".
func (r *Rules) Reason(id snowflake.ID) Reason {
	reason := r.catalog.Decide(id, r.filter)
	if reason == "" && r.standings[id] == Hidden {
		return NoPublicChild
	}
	return reason
}

// ReadsSources reports whether Cut looks at a Bundle's Source and Missing.
func (r *Rules) ReadsSources() bool { return r.filter.PublicOnly || r.withholding() }

// Digest changes with anything that can alter any message or member, apart
// from the standings and the rows themselves.
func (r *Rules) Digest() string {
	guilds := slices.DeleteFunc(slices.Sorted(maps.Keys(r.catalog.Withheld)), func(id snowflake.ID) bool {
		return !r.catalog.withholdsGuild(id)
	})
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %v %v %v", revision, r.filter, r.catalog.Withheld, guilds))
	return hex.EncodeToString(sum[:])
}

func (r *Rules) withholding() bool { return len(r.catalog.Withheld) > 0 }

func (r *Rules) withholds(id snowflake.ID) bool { return r.catalog.Withheld[id] }

// admits reports whether a row of that guild and origin can go at all.
func (r *Rules) admits(guild snowflake.ID, origin message.Origin) bool {
	if guild == snowflake.DirectMessages || !chosen(guild, r.filter) || r.catalog.withholdsGuild(guild) {
		return false
	}
	if r.filter.PublicOnly {
		return proven(origin, r.filter)
	}
	return !origin.Merged() || r.filter.IncludeMerged
}

// Bundle is every row that belongs to one message id.
type Bundle struct {
	ID snowflake.ID
	// Message is nil if there are only other rows, such as the deletion event of
	// a message never seen.
	Message *message.Row
	Origin  message.Origin
	Missing bool
	// Source is the message that Message.ReplyTo names.
	Source Source

	Events, Attachments, Mentions []publication.Row

	// Consulted is filled by Cut with the channels, other than the message's own,
	// whose standing bore on the result.
	Consulted []snowflake.ID
}

// Cut reduces a bundle, in place, to what is published of it.
func (r *Rules) Cut(b *Bundle) {
	c := cutter{Rules: r, bundle: b}
	if b.Message != nil {
		c.home = b.Message.ChannelID
	}
	if r.filter.PublicOnly {
		c.publicOnly()
	} else {
		c.full()
	}
}

// cutter applies the rules to one bundle.
type cutter struct {
	*Rules
	bundle *Bundle
	home   snowflake.ID
}

// standing is the only way in which a cutter may ask about a channel, so that
// an update knows which messages to cut again when the answer changes.
func (c *cutter) standing(id snowflake.ID) Standing {
	if id != c.home && id != "" && !slices.Contains(c.bundle.Consulted, id) {
		c.bundle.Consulted = append(c.bundle.Consulted, snowflake.ID(strings.Clone(string(id)))) // Not to hold on to the raw JSON.
	}
	return c.standings[id]
}

func (b *Bundle) empty() { b.Message, b.Events, b.Attachments, b.Mentions = nil, nil, nil, nil }
