package pipetest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
)

// Patience is how long a command or a condition may take before the test
// fails. It is generous, since it is only there to end a hang.
const Patience = 3 * time.Minute

// Env is one user's machine: a home folder, an archive and a Discord.
type Env struct {
	T       testing.TB
	Discord *discordtest.Server
	Dir     string // the working and home folder of commands
	DB      string // the archive, which commands find through GUILDPIPE_DB

	vars map[string]string
}

// New returns an Env with an empty Discord and no archive yet.
func New(t testing.TB) *Env {
	t.Helper()
	return NewWith(t, discordtest.Options{})
}

// NewWith is New with options for the fake Discord.
func NewWith(t testing.TB, options discordtest.Options) *Env {
	t.Helper()
	server, err := discordtest.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	proxy := refusingProxy(t)
	e := &Env{T: t, Discord: server, vars: map[string]string{
		"PATH":              binDir + string(os.PathListSeparator) + os.Getenv("PATH"),
		"GUILDPIPE_BIN":     binDir,
		"LC_ALL":            "C.UTF-8",
		"TZ":                "UTC",
		"DISCORD_BOT_TOKEN": discordtest.Token,
		"GUILDPIPE_API_URL": server.URL,
		"GUILDPIPE_RATE":    "0",
		"HTTP_PROXY":        proxy, "HTTPS_PROXY": proxy, "http_proxy": proxy, "https_proxy": proxy,
		"NO_PROXY": "127.0.0.1,localhost", "no_proxy": "127.0.0.1,localhost",
	}}
	return e.Another()
}

// Another returns a second machine, such as a reader's: the same Discord and
// variables, with a folder and an archive of its own.
func (e *Env) Another() *Env {
	dir := e.T.TempDir()
	other := &Env{T: e.T, Discord: e.Discord, Dir: dir, DB: filepath.Join(dir, "archive.db"), vars: maps.Clone(e.vars)}
	maps.Copy(other.vars, map[string]string{"HOME": dir, "TMPDIR": e.T.TempDir(), "GUILDPIPE_DB": other.DB})
	return other
}

// With returns the same machine with a variable set, or unset if value is
// empty. Commands inherit nothing else from the test but PATH.
func (e *Env) With(name, value string) *Env {
	changed := *e
	changed.vars = maps.Clone(e.vars)
	if changed.vars[name] = value; value == "" {
		delete(changed.vars, name)
	}
	return &changed
}

// Environ returns the commands' variables, in the form of os.Environ.
func (e *Env) Environ() []string {
	environ := make([]string, 0, len(e.vars))
	for name, value := range e.vars {
		environ = append(environ, name+"="+value)
	}
	return environ
}

// refusingProxy returns the address of a proxy that forwards nothing and fails
// the test if it is asked to. Go's clients send it all but loopback requests.
func refusingProxy(t testing.TB) string {
	var mu sync.Mutex
	var hosts []string
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		hosts = append(hosts, r.Host)
		http.Error(w, "tests stay on loopback", http.StatusForbidden)
	}))
	t.Cleanup(func() {
		proxy.Close()
		mu.Lock()
		defer mu.Unlock()
		if len(hosts) > 0 {
			t.Errorf("a command tried to leave loopback, for %q", hosts)
		}
	})
	return proxy.URL
}

// Path returns the full path of a name in the Env's folder.
func (e *Env) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.Dir, name)
}

// WriteFile writes a file in the Env's folder, and returns its path.
func (e *Env) WriteFile(name, content string) string {
	e.T.Helper()
	path := e.Path(name)
	e.must(os.MkdirAll(filepath.Dir(path), 0o700))
	e.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns a file of the Env's folder.
func (e *Env) ReadFile(name string) string {
	e.T.Helper()
	content, err := os.ReadFile(e.Path(name))
	e.must(err)
	return string(content)
}

// Eventually waits until a condition holds.
func (e *Env) Eventually(what string, holds func() bool) {
	e.T.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			e.T.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

func (e *Env) must(err error) {
	e.T.Helper()
	if err != nil {
		e.T.Fatal(err)
	}
}
