package tests

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/stamp"
)

const (
	crawlPending = `SELECT count(*) FROM failure_ledger WHERE resolved_at IS NULL`
	crawlMark    = `SELECT cursor FROM sync_state WHERE scope = 'channel:' || ? || ':unavailable'`
	crawlStored  = `SELECT count(*) FROM messages WHERE channel_id = ?`
	crawlCovered = `SELECT count(*) FROM guildpipe_coverage WHERE channel_id = ?`
	crawlReason  = `SELECT iif(resolved_at IS NULL, 'pending', resolution_reason) FROM failure_ledger WHERE channel_id = ?`
)

// crawlEnv starts a parallel test whose retries take no time, with one guild.
func crawlEnv(t *testing.T, options discordtest.Options) (*pipetest.Env, *discordtest.Guild) {
	t.Helper()
	t.Parallel()
	e := pipetest.NewWith(t, options).With("GUILDPIPE_RETRY_WAIT", "1ms")
	return e, e.Discord.AddGuild("Lab")
}

func crawlDaysAgo(days int) time.Time { return time.Now().AddDate(0, 0, -days) }

// crawlHistory posts messages that are too old for the routine recheck.
func crawlHistory(c *discordtest.Channel, n int) []*discordtest.Message {
	messages, start := make([]*discordtest.Message, n), crawlDaysAgo(20)
	for i := range messages {
		at := start.Add(time.Duration(i) * time.Minute)
		messages[i] = c.Send(discordtest.MessageSpec{Content: "said at " + at.Format(time.Stamp), At: at})
	}
	return messages
}

// crawlRequests returns what Discord was asked during run.
func crawlRequests(e *pipetest.Env, run func()) discordtest.Stats {
	e.Discord.ResetStats()
	run()
	return e.Discord.Stats()
}

func crawlEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func crawlHealth(e *pipetest.Env, want string) {
	e.T.Helper()
	if status := e.Run("query", "status"); gjson.Get(status.Stdout, "health").Str != want {
		e.T.Errorf("health is not %s: %s", want, status)
	}
}

// crawlAgeMarks makes every remembered refusal some days old.
func crawlAgeMarks(e *pipetest.Env, days int) {
	e.Exec(`UPDATE sync_state SET updated_at = ? WHERE scope LIKE '%unavailable'`, stamp.Format(crawlDaysAgo(days)))
}

// crawlLeaks fails the test if the token is in any of the texts or in the archive.
func crawlLeaks(e *pipetest.Env, texts ...string) {
	e.T.Helper()
	for _, table := range e.Tables() {
		texts = append(texts, e.Table(table)...)
	}
	for _, text := range texts {
		if strings.Contains(text, discordtest.Token) {
			e.T.Errorf("the token is in %q", text)
		}
	}
}
