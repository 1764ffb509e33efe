package crawl

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/state"
	"guildpipe/lib/channel"
	"guildpipe/lib/failure"
	"guildpipe/lib/permission"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

const (
	// markLife is how long a refusal is remembered.
	markLife = 7 * 24 * time.Hour
	// A first refusal that the permissions do not explain lasts only doubtLife:
	// they may have changed after they were read, and since changed back.
	doubtLife = time.Hour
	doubted   = "once:" // before such a mark's basis
	// unlisted is the basis of a mark set because a channel dropped off its list.
	unlisted = "unlisted"
	// guildLeft is the basis of the marks in a guild that the bot is no longer in.
	guildLeft = "guild_left"
)

// node is the little that a pass keeps of a channel or thread.
type node struct {
	id, guild, parent snowflake.ID
	kind              channel.Kind
	archived          bool
	archivedAt        time.Time
	// last is last_message_id, or 0. It was read before any request of this pass.
	last     int64
	messages int64 // a thread's rough count
	// collected: stored from Discord's API, not imported or merged.
	collected bool
	// seen: Discord returned it in this pass.
	seen bool
	// gone: this pass found that Discord no longer shows it.
	gone bool

	// The rest is set only on channels that were seen, and not on threads.
	access permission.Access
	basis  string // what access was worked out from
	opened bool   // @everyone can read it, and could not when it was last stored
	// barredAt is the time of the unavailable mark that it had as the pass began.
	barredAt time.Time
	raw      string // until access is worked out
	// scanned says, for a kind of thread, after which time every archived one was listed.
	scanned map[channel.Kind]time.Time
}

// newNode copies what it keeps, so as not to hold on to a whole list's JSON.
func newNode(c channel.Channel) *node {
	n := &node{
		id: clone(c.ID), guild: clone(c.GuildID), parent: clone(c.ParentID), kind: c.Kind,
		archived: c.Archived, archivedAt: c.ArchivedAt, last: c.LastMessageID.Int(),
	}
	if c.Kind.IsThread() {
		n.messages = gjson.Get(c.Raw, "message_count").Int()
	}
	return n
}

func clone(id snowflake.ID) snowflake.ID { return snowflake.ID(strings.Clone(string(id))) }

func (n *node) history() failure.Work { return failure.History(n.guild, n.id) }

// see notes a channel that Discord has just returned.
func (p *pass) see(c channel.Channel) {
	n := newNode(c)
	n.seen = true
	if !c.Kind.IsThread() {
		n.raw = c.Raw
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nodes[n.id] = n
}

// inGuild returns a guild's nodes in order of id.
func (p *pass) inGuild(guild snowflake.ID) []*node {
	return p.sorted(func(n *node) bool { return n.guild == guild })
}

func (p *pass) sorted(keep func(*node) bool) []*node {
	var nodes []*node
	for _, n := range p.nodes {
		if keep(n) {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int { return snowflake.Compare(a.id, b.id) })
	return nodes
}

// wanted reports whether the pass's choice of channels includes n.
func (p *pass) wanted(n *node) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for depth := 0; n != nil && depth < maxAncestors; depth, n = depth+1, p.nodes[n.parent] {
		if len(p.Channels) == 0 || slices.Contains(p.Channels, n.id) || slices.Contains(p.Channels, n.parent) {
			return true
		}
	}
	return false
}

// insists reports whether the user named the channels, which are then tried
// whatever is remembered of them.
func (p *pass) insists() bool { return len(p.Channels) > 0 }

func (p *pass) state(key statekey.Key) state.Entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stored.state[key]
}

func (p *pass) mark(n *node) state.Entry {
	return p.state(statekey.Channel(n.id, statekey.Unavailable))
}

// holds reports whether a mark still speaks against a request.
func (p *pass) holds(mark state.Entry, basis string) bool {
	if mark.Value == "" || p.insists() || time.Since(mark.At) >= markLife {
		return false
	}
	return mark.Basis == basis || mark.Basis == doubted+basis && time.Since(mark.At) < doubtLife ||
		mark.Value == statekey.UnknownChannel && mark.Basis != unlisted
}

// refused marks a channel for a 403 that came although basis allowed the request.
func (p *pass) refused(n *node, topic statekey.Topic, basis string, at time.Time) error {
	key := statekey.Channel(n.id, topic)
	if strings.TrimPrefix(p.state(key).Basis, doubted) != basis {
		basis = doubted + basis
	}
	return p.Set(key, statekey.MissingAccess, basis, at)
}

// remember sets or clears one of a channel's marks. It writes nothing if the
// archive says the same already, and has not been saying it for too long.
func (p *pass) remember(n *node, topic statekey.Topic, value, basis string, at time.Time) error {
	key := statekey.Channel(n.id, topic)
	p.mu.Lock()
	old := p.stored.state[key]
	same := old.Value == value && (value == "" || old.Basis == basis && time.Since(old.At) < markLife)
	if !same {
		p.stored.state[key] = state.Entry{Value: value, Basis: basis, At: at}
	}
	p.mu.Unlock()
	if same {
		return nil
	}
	return p.Set(key, value, basis, at)
}
