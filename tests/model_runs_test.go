package tests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/snowflake"
)

var (
	modelFrom  = flag.Uint64("model.from", 1, "the model test's first seed")
	modelSeeds = flag.Uint64("model.seeds", 8, "how many seeds the model test runs")
)

// TestModel runs random commands, badly treated, against a guild that changes
// at random. A seed fixes the script; how it interleaves with the commands is
// left to the machine. For a long run:
//
//	go test ./tests -run 'TestModel$' -v -timeout 0 -model.from 1 -model.seeds 1000
func TestModel(t *testing.T) {
	t.Parallel()
	var seeds, kills atomic.Int64
	t.Cleanup(func() { t.Logf("%d seeds passed; %d kills hit a live process", seeds.Load(), kills.Load()) })
	for seed := *modelFrom; seed < *modelFrom+*modelSeeds; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			m := newModel(t, seed)
			defer func() {
				if kills.Add(m.kills); t.Failed() {
					t.Logf("what happened:\n%s", strings.Join(m.history, "\n"))
					state, _ := m.TryRows(`SELECT scope, cursor, updated_at, outcome FROM sync_state
						LEFT JOIN entity_checks ON table_name = 'sync_state' AND row_key = json_array(scope)
						UNION ALL SELECT channel_id, low, high, read_at FROM guildpipe_coverage`) // There may be no archive.
					t.Logf("state and coverage: %q", state)
				} else {
					seeds.Add(1)
				}
			}()
			m.play()
			m.settle()
		})
	}
}

// model is a collector, a reader of its publication, and their Discord.
type model struct {
	*modelWorld
	reader     *pipetest.Env
	publicOnly bool

	tail    *pipetest.Pipeline
	running []*pipetest.Pipeline // left to overlap with what follows
	streams []string             // written, and yet to be loaded, or loaded again
	kills   int64
}

func newModel(t *testing.T, seed uint64) *model {
	w := &modelWorld{rng: rand.New(rand.NewPCG(seed, 0)), words: map[string]modelOwner{}, policy: map[[2]string]bool{}}
	options := discordtest.Options{MessagePage: modelOneOf(w, 0, 3, 7), ThreadPage: modelOneOf(w, 0, 2), ListHidden: w.oneIn(3)}
	w.Env = pipetest.NewWith(t, options).With("GUILDPIPE_RETRY_WAIT", "1ms")
	w.deep = w.oneIn(4)
	w.populate()
	if w.oneIn(3) {
		w.editPolicy()
	}
	w.remember()
	return &model{modelWorld: w, reader: w.Another(), publicOnly: !w.oneIn(5)}
}

func (m *model) play() {
	if m.oneIn(3) { // Damage to the first reading of a history is what no other run hides.
		m.save()
	}
	for range 7 {
		if m.oneIn(3) {
			m.misbehave()
		}
		modelOneOf(m.modelWorld, m.sync, m.sync, m.repair, m.follow, m.follow, m.save, m.save, m.loadSaved, m.publish, m.publish, m.editPolicy)()
		m.meanwhile()
	}
	m.Discord.ClearFaults()
	for m.tail != nil || m.kills == 0 {
		if m.tail == nil {
			m.follow()
		}
		m.endTail(m.kills == 0)
	}
	for _, p := range m.running {
		m.reap(p.Wait())
	}
	for _, stream := range m.streams {
		m.notef("load a stream late")
		m.reap(m.Feed(stream, pipetest.Cmd("load")))
	}
}

// meanwhile changes the guild, between the requests of whatever is running.
func (m *model) meanwhile() {
	for range m.rng.IntN(7) {
		m.awaitRequests(m.rng.IntN(6), 2*time.Millisecond)
		m.change()
	}
}

// awaitRequests returns after n more requests, or when none has come for a while.
func (m *model) awaitRequests(n int, quiet time.Duration) {
	seen := m.Discord.Stats().Requests
	for goal, last := seen+n, time.Now(); seen < goal && time.Since(last) < quiet; {
		time.Sleep(500 * time.Microsecond)
		if now := m.Discord.Stats().Requests; now > seen {
			seen, last = now, time.Now()
		}
	}
}

// launch starts a source, and returns once it is at work.
func (m *model) launch(stages ...pipetest.Stage) *pipetest.Pipeline {
	m.notef("start %v", stages)
	before := m.Discord.Stats().Requests
	p := m.Start(stages...)
	m.Eventually("it makes a request", func() bool { return m.Discord.Stats().Requests > before || !p.Running() })
	return p
}

func (m *model) sync() {
	c := modelOneOf(m.modelWorld, m.channels...)
	flags := modelOneOf(m.modelWorld, nil, nil, nil, []string{"--recheck", "0"}, []string{"--since", "400d"}, []string{"--channel", string(c.ID)})
	m.mistreat(m.launch(pipetest.Ingest(pipetest.Cmd("crawl", flags...)...)...))
}

func (m *model) repair() { m.mistreat(m.launch(pipetest.Ingest("repair")...)) }

// mistreat kills a stage of a run, leaves it to overlap, or lets it finish.
func (m *model) mistreat(p *pipetest.Pipeline) {
	m.meanwhile()
	switch m.rng.IntN(4) {
	case 0, 1:
		m.awaitRequests(m.rng.IntN(40), 10*time.Millisecond)
		m.kill(p, modelOneOf(m.modelWorld, 0, 1, 2, 3, 3, 3), 10*time.Millisecond)
	case 2:
		m.running = append(m.running, p)
		return
	}
	m.reap(p.Wait())
}

func (m *model) kill(p *pipetest.Pipeline, stage int, within time.Duration) {
	time.Sleep(time.Duration(m.rng.Int64N(int64(within))))
	m.notef("kill stage %d", stage)
	p.SignalStage(stage, syscall.SIGKILL)
}

// reap counts the kills that landed, and judges how the rest ended. A stage
// may fail because of a kill or of Discord, but not on its own.
func (m *model) reap(result pipetest.Result) {
	m.T.Helper()
	m.notef("ended: %.600s", strings.TrimSuffix(strings.SplitAfter(result.String(), "stdout: ")[0], "stdout: "))
	killed := slices.ContainsFunc(result.Stages, func(s pipetest.StageResult) bool { return s.Code == 128+int(syscall.SIGKILL) })
	if killed {
		m.kills++
	}
	for _, s := range result.Stages {
		source := s.Stage[0] == "crawl" || s.Stage[0] == "repair"
		excused := strings.Contains(s.Stderr, "no end record") || source && !strings.Contains(strings.ToLower(s.Stderr), "sql")
		if s.Code == 2 || s.Code == 1 && !excused {
			m.T.Fatalf("%s failed:\n%s", s.Stage[0], result)
		}
	}
}

// follow starts a tail, or troubles the one that is running.
func (m *model) follow() {
	if m.tail == nil {
		identifies := m.Discord.Stats().Identifies
		m.tail = m.launch(pipetest.Ingest("crawl", "tail")...)
		m.Eventually("the tail connects", func() bool { return m.Discord.Stats().Identifies > identifies || !m.tail.Running() })
		m.meanwhile()
		return
	}
	if m.oneIn(2) {
		m.endTail(false)
		return
	}
	m.notef("disconnect the tail")
	modelOneOf(m.modelWorld, m.Discord.Drop, m.Discord.Reconnect, func() { m.Discord.InvalidateSessions(false) })()
}

func (m *model) endTail(mustKill bool) {
	m.meanwhile()
	if m.oneIn(2) || mustKill {
		m.kill(m.tail, m.rng.IntN(4), 30*time.Millisecond)
	}
	m.reap(m.tail.Stop())
	m.tail = nil
}

// save writes a stream to be loaded later: whole, cut short, less one record, or
// with one author filtered out of its pages.
func (m *model) save() {
	p := m.launch(pipetest.Cmd("crawl"), pipetest.Cmd("project"))
	m.meanwhile()
	result := p.Wait()
	m.reap(result)
	stream, share := result.Stdout, m.rng.Float64()
	filtered := modelOneOf(m.modelWorld, m.authors...).ID
	switch m.rng.IntN(4) {
	case 0:
		stream = stream[:int(share*float64(len(stream)))]
		m.notef("cut it at %.2f", share)
	case 1:
		lines := strings.SplitAfter(stream, "\n")
		lost := int(share * float64(len(lines)))
		m.notef("drop %.200s", lines[lost])
		stream = strings.Join(slices.Delete(lines, lost, lost+1), "")
	case 2:
		m.notef("filter out %s", filtered)
		stream = modelWithout(stream, filtered)
	}
	if m.streams = append(m.streams, stream); m.oneIn(2) {
		m.loadSaved()
	}
}

func modelWithout(stream string, author snowflake.ID) string {
	for line := range strings.Lines(stream) {
		if page := gjson.Get(line, "raw"); gjson.Get(line, "record").Str == "page" {
			stream = strings.Replace(stream, page.Raw, page.Get(`#(author.id!="`+string(author)+`")#`).Raw, 1)
		}
	}
	return stream
}

func (m *model) loadSaved() {
	if len(m.streams) == 0 {
		m.sync()
		return
	}
	n := m.rng.IntN(len(m.streams))
	m.notef("load stream %d", n)
	m.reap(m.Feed(m.streams[n], pipetest.Cmd("admit"), pipetest.Cmd("load")))
}

func (m *model) snapshot() pipetest.Stage {
	return pipetest.Cmd("snapshot", fmt.Sprint("--public-only=", m.publicOnly), m.Path("site"))
}

// publish updates the publication and the reader, and may kill either command.
func (m *model) publish() {
	killSnapshot, killMerge := m.oneIn(3), m.oneIn(3)
	if guilds, _ := m.TryRows(`SELECT id FROM guilds`); len(guilds) == 0 {
		m.sync()
		return
	}
	p := m.Start(m.snapshot())
	if killSnapshot {
		m.kill(p, 0, 50*time.Millisecond)
	}
	made := p.Wait()
	m.reap(made)
	p = m.reader.Start(pipetest.Cmd("merge", m.Path("site")))
	if killMerge {
		m.kill(p, 0, 50*time.Millisecond)
	}
	if merged := p.Wait(); made.Code == 0 || merged.Code != 1 { // A folder that a kill tore may be refused.
		m.reap(merged)
	}
	if m.publicOnly {
		m.checkWords(func(_ string, owner modelOwner) bool { return owner.channel.everPublic })
	}
}
