package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"guildpipe/lib/discordtest"
)

// world is one workload: a server, and the files made from it so far.
//
// Its first error sticks and turns later steps into no-ops, so that a job
// reads as the list of its steps.
type world struct {
	settings
	size
	ctx     context.Context
	report  *report
	discord *server
	proxy   *httptest.Server
	dir     string
	environ []string
	err     error

	made  map[string]bool        // files that several jobs share
	times map[string]measurement // of the ingest and the baseline's jobs
}

func newWorld(ctx context.Context, s settings, r *report, parent string, workload size, serverFlags ...string) (*world, error) {
	dir, err := os.MkdirTemp(parent, "world-")
	if err != nil {
		return nil, err
	}
	discord, err := startServer(ctx, s.serverLine(workload, serverFlags...), s.control)
	if err != nil {
		return nil, err
	}
	// Go's clients send a proxy every request that is not for loopback.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the benchmark stays on loopback", http.StatusForbidden)
	}))
	return &world{
		settings: s, size: workload, ctx: ctx, report: r, discord: discord, proxy: proxy, dir: dir,
		made: map[string]bool{}, times: map[string]measurement{},
		environ: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL,
			"DISCORD_BOT_TOKEN=" + discordtest.Token, "GUILDPIPE_API_URL=" + discord.address + "/api/v10", "GUILDPIPE_RATE=0",
		},
	}, nil
}

func (w *world) close() {
	w.discord.stop()
	w.proxy.Close()
	_ = os.RemoveAll(w.dir) // The parent folder goes too.
}

// aside runs steps in another world, for a target that names its own workload.
func (w *world) aside(workload size, serverFlags []string, steps func(*world)) error {
	other, err := newWorld(w.ctx, w.settings, w.report, w.dir, workload, serverFlags...)
	if err != nil {
		return err
	}
	defer other.close()
	steps(other)
	return other.err
}

func (w *world) do(j job) error {
	w.err = nil
	err := errors.Join(j.run(w), os.RemoveAll(filepath.Join(w.dir, "scratch")))
	if err != nil {
		w.report.failed(j.name)
	}
	return err
}

// ok keeps err if it is the first, and reports whether all is well so far.
func (w *world) ok(err error) bool {
	if w.err == nil {
		w.err = err
	}
	return w.err == nil
}

// scratch returns a path with nothing at it, which lasts until the job ends.
func (w *world) scratch(name string) string {
	dir := filepath.Join(w.dir, "scratch", name)
	w.ok(errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)))
	return filepath.Join(dir, name)
}

// shared returns the path of a file that jobs share, and builds it if need be.
func (w *world) shared(name string, build func(path string)) string {
	path := filepath.Join(w.dir, name)
	if !w.made[name] && w.err == nil {
		build(path)
		w.made[name] = w.err == nil
	}
	return path
}

func (w *world) run(c command) measurement {
	if w.err != nil {
		return measurement{}
	}
	p, err := c.start(w.ctx, w.environ)
	if !w.ok(err) {
		return measurement{}
	}
	m, err := p.wait()
	w.ok(err)
	return m
}

func (w *world) output(c command) string {
	var out strings.Builder
	w.run(c.to(&out))
	return strings.TrimSpace(out.String())
}

// write makes a file.
func (w *world) write(path string, fill func(io.Writer)) {
	file, err := os.Create(path)
	if w.ok(err) {
		fill(file)
		w.ok(file.Close())
	}
}

// repeat returns the median of n runs.
func (w *world) repeat(n int, run func() measurement) measurement {
	runs := make([]measurement, n)
	for i := range runs {
		if runs[i] = run(); w.err != nil {
			return measurement{}
		}
	}
	return median(runs)
}

// time reports the median of a command that prepare sets up anew for each run.
func (w *world) time(name string, t target, prepare func() command) {
	w.show(name, w.repeat(w.runs, func() measurement { return w.run(prepare()) }), t)
}

// timeSame is time for a command that needs no setting up.
func (w *world) timeSame(name string, t target, c command) {
	w.time(name, t, func() command { return c })
}

func (w *world) show(name string, m measurement, t target) {
	if w.err == nil {
		w.report.timed(name, m, t)
	}
}

func (w *world) showCount(name string, n, limit int64) {
	if w.err == nil {
		w.report.counted(name, n, limit)
	}
}

// sql returns what a statement prints in sqlite3.
func (w *world) sql(db, statement string) string {
	return w.output(shell("", "sqlite3 -bail ? ?", db, statement))
}

func (w *world) count(db, rows string) int {
	n, err := strconv.Atoi(w.sql(db, "SELECT count(*) FROM "+rows))
	w.ok(err)
	return n
}

// expect makes sure that what was timed did its work.
func (w *world) expect(db, rows string, want int) {
	if got := w.count(db, rows); got != want {
		w.ok(fmt.Errorf("%s has %d %s, not %d", filepath.Base(db), got, rows, want))
	}
}
