package tests

import (
	"net/http"
	"sync"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/snowflake"
)

// tailRig is a guild with one channel, and a tail on it.
type tailRig struct {
	*pipetest.Env
	guild   *discordtest.Guild
	general *discordtest.Channel
	tail    *pipetest.Pipeline
}

func tailWorld(t *testing.T, options discordtest.Options) *tailRig {
	t.Helper()
	t.Parallel()
	r := &tailRig{Env: pipetest.NewWith(t, options).With("GUILDPIPE_RETRY_WAIT", "2ms")}
	r.guild = r.Discord.AddGuild("Lab")
	r.general = r.guild.Text("general")
	return r
}

func tailRunning(t *testing.T) *tailRig {
	t.Helper()
	r := tailWorld(t, discordtest.Options{})
	r.start()
	return r
}

// start returns once the catch-up is committed, so that whatever a test does
// next can reach the archive only as an event, or by a later repair.
func (r *tailRig) start(flags ...string) {
	r.T.Helper()
	r.tail = r.Tail(flags...)
	r.await("1", `SELECT cursor ->> 'state' IN ('live', 'narrowed') FROM sync_state WHERE scope = 'worker:tail' AND cursor ->> 'pid' = ?`, r.tail.PID(0))
}

// await is Await, but fails at once if the tail ends.
func (r *tailRig) await(want, query string, args ...any) {
	r.T.Helper()
	r.tail.Eventually(query+" gives "+want, func() bool {
		rows, _ := r.TryRows(query, args...)
		return len(rows) == 1 && rows[0][0] == want
	})
}

func (r *tailRig) awaitWorker(field, want string) {
	r.T.Helper()
	r.await(want, `SELECT cursor ->> ? FROM sync_state WHERE scope = 'worker:tail'`, field)
}

const tailEvents = `SELECT coalesce(group_concat(event_type, ' ' ORDER BY event_at, event_id), '') FROM message_events WHERE message_id = ?`

// flush returns once every event that was dispatched before it, and needs no
// request, is committed.
func (r *tailRig) flush() {
	r.T.Helper()
	r.await("create", tailEvents, r.general.Post("marker").ID)
}

// finish stops the tail, and compares the archive with Discord.
func (r *tailRig) finish(except ...*discordtest.Channel) {
	r.T.Helper()
	r.AwaitTruth(except...)
	r.tail.Stop()
	r.AssertTruth(except...)
}

// hold keeps the replies to some requests back, each as it was when it was
// made. asked returns once one is waiting.
func (r *tailRig) hold(route discordtest.Route, id snowflake.ID) (asked, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	release = sync.OnceFunc(func() { close(released) })
	r.T.Cleanup(release)
	r.Discord.Inject(discordtest.Fault{Route: route, Path: string(id), Count: 1, After: func(*http.Request) {
		arrive()
		<-released
	}})
	return func() {
		r.T.Helper()
		r.Eventually("a request for "+string(route), func() bool {
			select {
			case <-arrived:
				return true
			default:
				return false
			}
		})
	}, release
}

// noHistory leaves events as the only way for a message to arrive.
func (r *tailRig) noHistory() {
	r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessages, Status: http.StatusBadGateway})
}
