package pipetest

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

// witness counts failures in place of failing.
type witness struct {
	testing.TB
	failures int
}

func (w *witness) Errorf(string, ...any) { w.failures++ }

func TestOnlyLoopbackBypassesTheRefusingProxy(t *testing.T) {
	t.Parallel()
	var w witness
	t.Run("a test that asks the proxy", func(t *testing.T) {
		w.TB = t
		e := New(&w)
		choose := (&httpproxy.Config{HTTPProxy: e.vars["HTTP_PROXY"], HTTPSProxy: e.vars["HTTPS_PROXY"], NoProxy: e.vars["NO_PROXY"]}).ProxyFunc()
		for address, want := range map[string]bool{e.Discord.URL: false, "https://cdn.invalid/a": true, "http://api.invalid/": true} {
			parsed, err := url.Parse(address)
			e.must(err)
			if proxy, err := choose(parsed); err != nil || (proxy != nil) != want {
				t.Errorf("%s: got proxy %v, error %v", address, proxy, err)
			}
		}
		response, err := http.Get(e.vars["HTTPS_PROXY"])
		e.must(err)
		e.must(response.Body.Close())
	})
	if w.failures != 1 {
		t.Errorf("the test failed %d times, want once", w.failures)
	}
}

func TestPipelinesReportEachStage(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Feed("b\na\n", Cmd("sort"), Cmd("head", "-n", "1")).OK().Quiet().Prints("a\n")
	e.Pipe(Cmd("cat", "absent"), Cmd("cat")).Exits(1, 0).Exit(1).Says("absent")
	e.Start(Cmd("cat")).Kill().Exit(137)
}

func TestEveryKindOfDifferenceIsFound(t *testing.T) {
	t.Parallel()
	e := New(t)
	c := e.Discord.AddGuild("g").Text("c")
	kept, gone := c.Post("kept"), c.Post("gone")
	gone.Delete()
	for change, want := range map[string]string{
		"": "",
		"DELETE FROM messages WHERE content = 'kept'":                                          "is not stored",
		"UPDATE messages SET content = 'other'":                                                "is stored as",
		"UPDATE messages SET edited_at = '2020-01-01T00:00:00Z'":                               "is stored as",
		"UPDATE messages SET guild_id = '1'":                                                   "is stored in",
		"UPDATE messages SET deleted_at = 'now'":                                               "exists, but",
		"UPDATE messages SET deleted_at = NULL":                                                "was deleted",
		"UPDATE messages SET id = '5' WHERE content = 'gone'":                                  "never existed",
		"INSERT INTO entity_checks SELECT 'messages', json_array(id), 'missing' FROM messages": "exists, but",
	} {
		archive := e.Another()
		archive.Exec(`CREATE TABLE messages (id, guild_id, channel_id, content, edited_at, deleted_at);
			CREATE TABLE entity_checks (table_name, row_key, outcome)`)
		archive.Exec(`INSERT INTO messages VALUES (?1, ?3, ?4, 'kept', NULL, NULL), (?2, ?3, ?4, 'gone', NULL, 'now'); `, kept.ID, gone.ID, c.Guild.ID, c.ID)
		archive.Exec(change + "; SELECT 1")
		if got := strings.Join(archive.Differences(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("after %q: got %q, want %q", change, got, want)
		}
	}
}
