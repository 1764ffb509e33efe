package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// loadLife returns what several sources saw of one message's life, in order. It
// ends with a page, so that nothing about the message is left unobserved.
func loadLife(t *testing.T, random *rand.Rand, id int) (runs []string) {
	t.Helper()
	edit, pinned, deleted := 0, false, false
	now := func() string {
		fields := fmt.Sprintf(`"guild_id":"1","pinned":%t,"mention_roles":["%d"],`+
			`"attachments":[{"id":"%d","filename":"a.txt","url":"https://cdn.test/a.txt"}]`, pinned, edit+1, id)
		if edit > 0 {
			fields += fmt.Sprintf(`,"edited_timestamp":"2026-01-01T00:%02d:00Z"`, edit-1)
		}
		return loadMessage(id, fmt.Sprint("version ", edit), fields)
	}
	page := func(minute int, messages ...string) *stream.Record {
		r := loadPage(minute, messages...)
		r.Covers = &snowflake.Range{Low: int64(id), High: int64(id)}
		return r
	}
	read := func(r *stream.Record) *stream.Record { return loadText(r, snowflake.FromInt(int64(id)), "alpha") }
	if random.IntN(2) == 0 {
		runs = append(runs, loadRun(t, loadEvent(1, stream.MessageCreate, now())))
	}
	const last = 12
	for minute := 2; minute < last && !deleted; minute++ {
		switch random.IntN(12) {
		case 0, 1:
			edit = minute
		case 2:
			pinned = !pinned
		case 3, 4:
			runs = append(runs, loadRun(t, page(minute, now())))
		case 5:
			runs = append(runs, loadRun(t, read(page(minute, now()))))
		case 6:
			runs = append(runs, loadRun(t, loadEvent(minute, stream.MessageUpdate, now())))
		case 7:
			runs = append(runs, loadRun(t, &stream.Record{Kind: stream.Message, At: loadAt(minute), ChannelID: "5", Raw: now()}))
		case 8:
			runs = append(runs, loadRun(t, loadImported(page(minute, now()))))
		case 9:
			runs = append(runs, now()+"\n")
		case 10:
			deleted = random.IntN(3) == 0
		}
	}
	runs = append(runs, loadRun(t, read(page(last, now()))))
	if deleted && random.IntN(2) == 0 {
		runs = append(runs, loadRun(t, loadEvent(last+1, stream.MessageDelete, fmt.Sprintf(`{"id":"%d","channel_id":"5"}`, id))))
	}
	if deleted {
		runs = append(runs, loadRun(t, page(last+2)))
	}
	return runs
}

func TestObservationsOfAMessageMayComeInAnyOrderAndTwice(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	var runs []string
	for id := 100; id < 300; id++ {
		runs = append(runs, loadLife(t, random, id)...)
	}
	const outcome = `SELECT m.id, deleted_at, iif(deleted_at IS NULL, json_array(normalized_content, pinned, edited_at, o.origin, k.outcome IS 'missing',
			(SELECT group_concat(target_id) FROM mention_events WHERE message_id = m.id)), '')
		FROM messages m LEFT JOIN guildpipe_message_origins o ON o.id = m.id
		LEFT JOIN entity_checks k ON table_name = 'messages' AND row_key = json_array(m.id) ORDER BY m.id`
	var want []string
	for range 3 {
		e, all := pipetest.New(t), strings.Join(runs, "")
		e.Load(all).OK()
		got := e.Strings(outcome)
		if want == nil {
			want = got
		}
		for i := range want {
			if got[i] != want[i] {
				t.Errorf("in order %s, shuffled %s", want[i], got[i])
			}
		}
		loadAgain(t, e, all)
		random.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	}
	if !slices.ContainsFunc(want, func(row string) bool { return !strings.Contains(row, pipetest.Null) }) {
		t.Error("no message was deleted")
	}
}
