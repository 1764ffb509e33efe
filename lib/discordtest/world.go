package discordtest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"guildpipe/lib/snowflake"
)

// Canary is in the text of every generated message that is not public, in the
// names of such channels, and in the name of one member who writes only there.
// Public messages hold it only inside forwards from such channels.
const Canary = "xqsecret"

// World sizes a generated guild. The same values give the same guild on a new
// server.
type World struct {
	Seed     uint64
	Messages int
	Channels int // default 8; categories and one channel hidden from the bot come on top
	Threads  int
	Members  int // default 20
}

// The span of generated history, in which ids grow from 18 digits to 19.
var (
	historyBegins = time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)
	historyEnds   = time.Date(2025, 12, 1, 0, 0, 0, 0, time.UTC)
)

// Generate adds a guild with years of history, and dispatches nothing.
// Messages are about 1 KB each and use every kind of text. Only their ids are
// kept: each is made again from the seed whenever it is asked for.
func (s *Server) Generate(w World) *Guild {
	defer s.lock()()
	if w.Channels == 0 {
		w.Channels = 8
	}
	if w.Members == 0 {
		w.Members = 20
	}
	g := s.addGuild("Lighthouse Keepers")
	p := &population{seed: mix(w.Seed), words: vocabulary(), role: g.addRole(s.oldID(), "Crew", 0)}
	d := dice(p.seed)
	for i := range w.Members {
		p.authors = append(p.authors, g.addMember(s.oldID(), fmt.Sprintf("%s%d", p.word(&d), i)))
	}
	p.insider = g.addMember(s.oldID(), Canary+"_insider")

	channels := p.addChannels(g, &d, w.Channels)
	threads := p.addThreads(channels, &d, w.Threads)
	inThreads := 0
	if len(threads) > 0 {
		inThreads = min(w.Messages, max(w.Messages/5, 8*len(threads)), w.Messages*4/5)
	}
	p.fill(filter(channels, func(c *Channel) bool { return c.Type.holdsMessages() }), w.Messages-inThreads, 1, &d)
	p.fill(threads, inThreads, 0.3, &d)
	return g
}

// population is what the generated messages of a guild draw on.
type population struct {
	seed    uint64
	words   []string
	authors []*Member
	insider *Member
	role    *Role
	sources []*history // of forwards
}

func (p *population) addChannels(g *Guild, d *dice, n int) []*Channel {
	kinds := []ChannelType{Text, Text, Forum, Text, Announcement, Voice, Text, Stage, Text, Media, Text, Text, Text, Text, Text}
	var channels []*Channel
	var category *Channel
	for i := range n {
		if i%6 == 0 {
			category = g.addChannel(ChannelSpec{Type: Category, Name: fmt.Sprintf("%s-deck-%d", p.word(d), i/6)})
		}
		spec := ChannelSpec{Type: kinds[i%len(kinds)], Name: fmt.Sprintf("%s-%d", p.word(d), i), Parent: category, Private: i%8 == 3}
		if spec.Topic = p.sentence(d, 6); spec.Private {
			spec.Name, spec.Topic = Canary+"-"+spec.Name, Canary+" "+spec.Topic
		}
		channels = append(channels, g.addChannel(spec))
	}
	g.addChannel(ChannelSpec{Name: Canary + "-vault", Overwrites: []Overwrite{{ID: g.ID, Deny: View}}})
	return channels
}

func (p *population) addThreads(channels []*Channel, d *dice, n int) []*Channel {
	parents := filter(channels, func(c *Channel) bool { return c.Type.holdsThreads() })
	for range 3 { // Forums hold more threads than other channels do.
		parents = append(parents, filter(channels, func(c *Channel) bool { return c.Type.isForum() })...)
	}
	threads := make([]*Channel, n)
	for i := range threads {
		parent := parents[d.below(len(parents))]
		spec := ThreadSpec{
			Name: p.sentence(d, 3), Private: parent.Type == Text && d.below(6) == 0, Joined: d.below(2) == 0, Archived: d.below(10) > 0,
			At: historyBegins.Add(time.Duration(d.below(4*365*24*60)) * time.Minute),
		}
		if spec.Private || !parent.public() {
			spec.Name += " " + Canary
		}
		threads[i] = parent.addThread(spec)
	}
	return threads
}

// fill shares out messages so that the k-th channel's part falls as k to the
// power of -skew.
func (p *population) fill(channels []*Channel, total int, skew float64, d *dice) {
	weight := func(i int) float64 { return math.Pow(float64(i+1), -skew) }
	weights := 0.0
	for i := range channels {
		weights += weight(i)
	}
	for i, c := range slices.Backward(channels) {
		n := total
		if i > 0 {
			n = int(float64(total) * weight(i) / weights)
		}
		total, weights = total-n, weights-weight(i)
		p.addHistory(c, n, d)
	}
}

func (p *population) addHistory(c *Channel, n int, d *dice) {
	if n == 0 {
		return
	}
	begins, ends := historyBegins, historyEnds
	if c.Type.isThread() {
		begins = c.ID.Time().Add(time.Second)
		ends = begins.Add(30 * 24 * time.Hour)
		c.archivedAt = ends
	}
	h := &history{population: p, channel: c, private: !c.public(), ids: make([]int64, n)}
	step := ends.Sub(begins) / time.Duration(n)
	// The low bits tell channels apart, so that no two messages share an id.
	low := int64(len(c.s.channels)+len(p.sources)) * 4 % (1 << 22)
	for i := range h.ids {
		jitter := time.Duration(d.below(max(1, int(step.Milliseconds())-1))) * time.Millisecond
		h.ids[i] = snowflake.Floor(begins.Add(step*time.Duration(i)+jitter)) + low
	}
	if c.Type.isThread() && c.parent.Type.isForum() {
		h.ids[0] = c.ID.Int()
	}
	c.seeded, c.ids, c.lastID = h, slices.Clone(h.ids), h.ids[n-1]
	p.sources = append(p.sources, h)
}
