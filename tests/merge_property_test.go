package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

func mergePick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// mergeHistory changes a guild, and its collector's policy, at random.
type mergeHistory struct {
	r                    *rand.Rand
	collector            *pipetest.Env
	categories, channels []*discordtest.Channel
	members              []*discordtest.Member
	live                 []*discordtest.Message
	rules                map[string]bool
}

func (h *mergeHistory) post() {
	spec := discordtest.MessageSpec{Content: fmt.Sprint("word", h.r.Uint32()), Author: mergePick(h.r, h.members)}
	channel := mergePick(h.r, h.channels)
	switch kind := h.r.IntN(5); {
	case kind == 0:
		spec.Mentions = []*discordtest.Member{mergePick(h.r, h.members)}
	case kind == 1:
		spec.Files = []discordtest.File{discordtest.TextFile("a.txt", spec.Content)}
	case kind == 2 && len(h.live) > 0:
		spec.ReplyTo = mergePick(h.r, h.live)
		channel = spec.ReplyTo.Channel
	case kind == 3 && len(h.live) > 0:
		spec.Content, spec.Forward = "", mergePick(h.r, h.live)
	}
	h.live = append(h.live, channel.Send(spec))
}

func (h *mergeHistory) change() {
	toggle := func(rule, id string) {
		if h.rules[id] = !h.rules[id]; !h.rules[id] {
			rule = "remove"
		}
		h.collector.Run("admit", "policy", rule, id).OK()
	}
	i := h.r.IntN(len(h.live))
	switch h.r.IntN(8) {
	case 0:
		h.live[i].Edit(fmt.Sprint("edit", h.r.Uint32()))
	case 1: // The recheck finds it missing.
		h.live[i].Delete()
		h.live = slices.Delete(h.live, i, i+1)
	case 2:
		h.collector.Exec(`UPDATE messages SET deleted_at = updated_at WHERE id = ?`, h.live[i].ID)
	case 3:
		mergePick(h.r, h.channels[:3]).Move(mergePick(h.r, h.categories))
	case 4:
		mergePick(h.r, h.channels[:3]).SetPublic(h.r.IntN(2) == 0)
	case 5:
		toggle("withhold", string(mergePick(h.r, h.members).ID))
	case 6:
		toggle("exclude", string(h.categories[0].ID))
	case 7:
		mergePick(h.r, h.channels).Rename(fmt.Sprint("room", h.r.Uint32()))
	}
}

func TestMergeOfEveryStepEqualsMergeOfTheLast(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			e := pipetest.New(t)
			guild := e.Discord.AddGuild("Lab")
			h := &mergeHistory{
				r: rand.New(rand.NewPCG(seed, 1)), collector: e, rules: map[string]bool{},
				categories: []*discordtest.Channel{guild.Category("one"), guild.Category("two")},
				members:    []*discordtest.Member{guild.AddMember("ada"), guild.AddMember("bo"), guild.AddMember("cy")},
			}
			h.channels = []*discordtest.Channel{h.categories[0].Text("a"), h.categories[1].Text("b"), guild.Text("c")}
			h.channels = append(h.channels, h.channels[0].Thread("d"))
			every, some, last := e.Another(), e.Another(), e.Another()
			for step := range 7 {
				for range 6 {
					h.post()
				}
				for range min(step, 1) * 4 {
					h.change()
				}
				e.Sync("--recheck", "all").OK()
				e.Run("snapshot", "--public-only="+strconv.FormatBool(seed > 0), "pub").OK()
				every.Run("merge", e.Path("pub")).OK()
				if step == 6 || h.r.IntN(2) == 0 {
					some.Run("merge", e.Path("pub")).OK()
				}
			}
			last.Run("merge", e.Path("pub")).OK()
			if last.Int(`SELECT count(*) FROM messages`) == 0 {
				t.Fatal("the history left nothing to compare")
			}
			mergeSame(e, "merging every step", mergeState(every), mergeState(last))
			mergeSame(e, "merging some steps", mergeState(some), mergeState(last))
			every.Verify()
		})
	}
}

// mergeRandomRows gives a source random versions of a few messages, so that sources overlap and disagree.
func mergeRandomRows(r *rand.Rand, s *mergeSource) {
	s.set("messages").set("message_attachments").set("mention_events").set("message_events").set("members")
	for id := 100; id < 110; id++ {
		if r.IntN(3) == 0 {
			continue
		}
		edit := r.IntN(3)
		user := strconv.Itoa(6 + edit)
		row := mergeMessage(id, "11", fmt.Sprintf("edit%d of %s", edit, s.publisher), user).
			with("edited_at", mergeTime(2+edit), "updated_at", mergeTime(5+r.IntN(2)))
		switch deleted := r.IntN(6) == 0; {
		case deleted && s.public:
			s.rows["messages"] = append(s.rows["messages"], mergeTombstone(row))
			continue
		case deleted:
			row["deleted_at"] = mergeTime(8)
		}
		for table, child := range map[string]mergeRow{
			"messages": row, "mention_events": mergeMention(row, user), "message_events": mergeEvent(row, "update", 2+edit),
			"message_attachments": mergeFile(row, strconv.Itoa(id+800), mergePick(r, []string{"", "text of " + s.publisher})),
			"members":             mergeMember(strconv.Itoa(id), s.publisher).with("updated_at", row["updated_at"]),
		} {
			s.rows[table] = append(s.rows[table], child)
		}
	}
	s.perShard = 2 + r.IntN(4)
}

func TestMergeOfSeveralSourcesDependsOnlyOnWhatTheyNowPublish(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, e := rand.New(rand.NewPCG(seed, 2)), pipetest.New(t)
			sources := []*mergeSource{mergeNewSource(e, "a"), mergeNewSource(e, "b"), mergeNewSource(e, "c")}
			for step := range 12 {
				s := sources[step%3]
				s.public = r.IntN(3) == 0
				mergeRandomRows(r, s)
				s.send()
			}
			r.Shuffle(3, func(i, j int) { sources[i], sources[j] = sources[j], sources[i] })
			for len(sources) > 0 {
				fresh := e.Another()
				for _, s := range sources {
					fresh.Run("merge", s.dir).OK()
				}
				mergeSame(e, fmt.Sprint("with ", len(sources), " sources"), mergeState(e), mergeState(fresh))
				e.Run("merge", "--forget", sources[0].dir).OK()
				sources = sources[1:]
			}
			e.Expect("0|0", `SELECT count(*), (SELECT count(*) FROM mention_events) FROM guildpipe_source_rows`)
		})
	}
}
