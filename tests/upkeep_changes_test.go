package tests

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

// upkeepCopy is a consumer of the feed.
type upkeepCopy struct {
	rows   map[string]map[string]string // by table and key
	cursor string
	resets int
}

func (c *upkeepCopy) follow(e *pipetest.Env) {
	e.T.Helper()
	for _, line := range e.Run("query", "changes", "--restart", "--after", c.cursor).OK().Quiet().JSON() {
		table, key := line.Get("table").Str, line.Get("key").Raw
		switch line.Get("op").Str {
		case "reset":
			c.rows, c.resets = map[string]map[string]string{}, c.resets+1
		case "put":
			if c.rows[table] == nil {
				c.rows[table] = map[string]string{}
			}
			values := []string{key}
			for _, value := range line.Get("row").Map() {
				values = append(values, cmp.Or(value.Str, strings.Trim(strings.ToUpper(value.Raw), `"`)))
			}
			c.rows[table][key] = upkeepCells(values)
		case "delete":
			delete(c.rows[table], key)
		case "end":
			c.cursor = line.Get("cursor").Str
		}
	}
}

func upkeepCells(cells []string) string {
	return fmt.Sprintf("%q", slices.Sorted(slices.Values(cells)))
}

// check compares the copy with the archive's tables, read by plain SQL.
func (c *upkeepCopy) check(e *pipetest.Env, after string) {
	e.T.Helper()
	for table, columns := range map[string]string{
		"guilds": "json_array(id), *", "channels": "json_array(id), *", "members": "json_array(guild_id, user_id), *",
		"messages": "json_array(id), *", "message_events": "json_array(event_id), *", "mention_events": "json_array(event_id), *",
		"message_attachments":       "json_array(attachment_id), *",
		"attachment_text_history":   "json_array(attachment_id, text_sha256)",
		"message_embedding_history": "json_array(message_id, provider, model, input_version, embedded_at)",
	} {
		var want []string
		for _, row := range e.Rows(`SELECT ` + columns + ` FROM ` + table) {
			want = append(want, upkeepCells(row))
		}
		slices.Sort(want)
		upkeepSame(e.T, table+" after "+after, slices.Sorted(maps.Values(c.rows[table])), want)
	}
}

// upkeepStirrer changes an archive in every way that there is.
type upkeepStirrer struct {
	*rand.Rand
	e, publisher *pipetest.Env
	ours, theirs *discordtest.Channel
}

func (s *upkeepStirrer) chatter(c *discordtest.Channel) {
	for range 6 {
		words, live := fmt.Sprintf("word%d\n<%d>", s.IntN(50), s.IntN(50)), c.Messages()
		m := c.Send(discordtest.MessageSpec{
			Content: words, Mentions: c.Guild.Members()[:s.IntN(2)], Files: []discordtest.File{discordtest.TextFile("a.txt", words)}[:s.IntN(2)],
		})
		if len(live) > 0 {
			m = live[s.IntN(len(live))]
		}
		switch s.IntN(4) {
		case 0:
			m.Edit(words + " again")
		case 1:
			m.Update(`{"attachments":[],"mentions":[]}`)
		case 2:
			m.Delete()
		}
	}
}

func (s *upkeepStirrer) actions() map[string]func() {
	e := s.e
	sql := func(statements string) func() { return func() { e.Exec(statements, s.IntN(3)) } }
	crawl := func(stages ...pipetest.Stage) func() {
		return func() {
			s.chatter(s.ours)
			s.ours.Rename(fmt.Sprint("name", s.IntN(99)))
			e.Pipe(append([]pipetest.Stage{pipetest.Cmd("crawl", "--guild", string(s.ours.Guild.ID))}, stages...)...).OK()
		}
	}
	return map[string]func(){
		"sync":              crawl(pipetest.Cmd("project"), pipetest.Cmd("load")),
		"unprojected sync":  crawl(pipetest.Cmd("load")),
		"repair text":       func() { e.Run("repair", "text").OK() },
		"repair embeddings": func() { e.Run("repair", "embeddings").OK() },
		"merge": func() {
			s.chatter(s.theirs)
			s.publisher.Sync("--guild", string(s.theirs.Guild.ID)).OK()
			s.publisher.Run("snapshot", "--public-only", e.Path("share")).OK()
			e.Run("merge", e.Path("share")).OK()
		},
		"forget": func() {
			if e.Int(`SELECT count(*) FROM guildpipe_sources`) > 0 {
				e.Run("merge", "--forget", e.Value(`SELECT name FROM guildpipe_sources`)).OK()
			}
		},
		"policy":     func() { e.Run("admit", "policy", "exclude", fmt.Sprint(1+s.IntN(99))).OK() },
		"replace":    sql(`INSERT OR REPLACE INTO members SELECT * FROM members WHERE rowid % 3 = ?1; UPDATE members SET nick = ?1`),
		"key change": sql(`UPDATE OR REPLACE mention_events SET event_id = event_id + 1 WHERE event_id % 3 = ?1`),
		"delete":     sql(`DELETE FROM message_events WHERE event_id % 3 = ?1; DELETE FROM message_attachments WHERE rowid % 3 = ?1`),
		"compaction": func() {
			e.Exec(`UPDATE change_feed_meta SET retention_seconds = 0`)
			e.Run("load").OK()
			e.Exec(`UPDATE change_feed_meta SET retention_seconds = 604800`)
		},
		"dropped trigger": func() {
			e.Exec(`DROP TRIGGER change_feed_guilds_au; UPDATE guilds SET icon = ?1`, s.Int64())
			e.Run("load").OK()
		},
	}
}

func TestConsumerOfTheFeedEndsWithAnExactCopy(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			e, _ := upkeepProvider(pipetest.New(t))
			s := &upkeepStirrer{rand.New(rand.NewPCG(seed, 0)), e, e.Another(), e.Discord.AddGuild("Ours").Text("a"), e.Discord.AddGuild("Theirs").Text("b")}
			actions := s.actions()
			script := slices.Repeat(slices.Sorted(maps.Keys(actions)), 2)
			s.Shuffle(len(script), func(i, j int) { script[i], script[j] = script[j], script[i] })

			actions["sync"]()
			eager, lazy := &upkeepCopy{}, &upkeepCopy{}
			eager.follow(e)
			for i, name := range script {
				actions[name]()
				eager.follow(e)
				eager.check(e, name)
				if s.IntN(4) == 0 || i == len(script)-1 {
					lazy.follow(e)
					lazy.check(e, name)
				}
			}
			if eager.resets != 3 {
				t.Errorf("a consumer that kept up took %d full copies; only the first and the two dropped triggers call for one", eager.resets)
			}
		})
	}
}

func TestChangesWritesEachChangedRowOnceAsItNowIs(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	general := e.Discord.AddGuild("Lab").Text("general")
	m := general.PostMany(3)[1]
	e.Sync().OK()
	cursor := e.Run("query", "changes", "--head").OK().JSON()[0].Get("cursor").Str
	upkeepSame(t, "an unchanged archive", e.Run("query", "changes", "--after", cursor).OK().Lines(),
		[]string{`{"op":"end","table":null,"key":null,"row":null,"cursor":"` + cursor + `"}`})

	for _, content := range []string{"once", "twice\x1b[2J\u009b"} {
		m.Edit(content)
		e.Sync().OK()
	}
	defer e.HoldWriteLock()()
	lines := e.Run("query", "changes", "--after", " "+cursor+"\r\n", "--table", "Messages").OK().JSON()
	upkeepSame(t, "rows", []string{fmt.Sprint(len(lines)), lines[0].Get("row").Raw}, []string{"2", e.Run("query", "messages").OK().Lines()[1]})
	for _, format := range []string{"table", "csv", "ndjson"} {
		if out := e.Run("query", "changes", "--format", format).OK().Stdout; strings.ContainsAny(out, "\x1b\u009b") {
			t.Errorf("%s lets a control character through", format)
		}
	}
}

func TestChangesSaysWhenToStartOver(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Discord.AddGuild("Lab").Text("general").Post("hello")
	other := e.Another()
	other.Run("load").OK()
	e.Run("load").OK()
	cursor := e.Run("query", "changes").OK().JSON()[1].Get("cursor").Str
	e.Run("query", "changes", "--after", cursor[:20]).Exit(2).Says("is not a cursor")
	e.Run("query", "changes", "--table", "sync_state").Exit(2).Says("no table", "mention_events")
	other.Run("query", "changes", "--after", cursor).Exit(4).Says("another archive", "start over")

	e.Sync().OK()
	e.Exec(`UPDATE change_log SET recorded_at_ms = recorded_at_ms - 8 * 86400000`)
	e.Run("load").OK()
	if r := e.Run("query", "changes", "--after", cursor).Exit(4).Says("older than", "--restart"); r.Stdout != "" {
		t.Errorf("wrote %s", r.Stdout)
	}
	e.Run("query", "changes", "--after", cursor, "--restart").OK().Prints(`{"op":"reset"`, "hello")
}
