package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const ingestion = " | admit | project | load"

// dump is every message, one a line.
func (w *world) dump() string {
	return w.shared("messages.ndjson", func(path string) {
		w.write(path, func(out io.Writer) {
			w.run(command{stages: [][]string{w.serverLine(w.size, "-dump")}, stdout: out})
		})
	})
}

// eachMessage calls visit with the dump's messages until it returns false.
func (w *world) eachMessage(visit func(gjson.Result) bool) {
	file, err := os.Open(w.dump())
	if !w.ok(err) {
		return
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, mebibyte)
	for lines.Scan() {
		if !visit(gjson.Parse(lines.Text())) || w.err != nil {
			break
		}
	}
	w.ok(lines.Err())
}

// archive is the result of a first run, which is timed as it is made.
func (w *world) archive() string {
	return w.shared("archive.db", func(path string) {
		w.times["ingest"] = w.repeat(w.runs, func() measurement {
			w.removeArchive(path)
			return w.run(shell(path, "crawl"+ingestion))
		})
		w.expect(path, "messages", w.messages)
	})
}

func (w *world) removeArchive(path string) {
	w.ok(errors.Join(os.RemoveAll(path), os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm")))
}

// copyOf returns a scratch copy of an archive that nothing has open.
func (w *world) copyOf(db string) string {
	path := w.scratch("copy.db")
	w.sql(db, "PRAGMA wal_checkpoint(TRUNCATE)")
	w.run(shell("", "cp ? ?", db, path))
	w.run(shell("", "sync")) // The copy's writing is no part of what follows.
	return path
}

// publication is a full one of the archive.
func (w *world) publication() string {
	return w.shared("publication", func(path string) { w.run(shell(w.archive(), "snapshot ?", path)) })
}

// timesIngest allows factor times the first run.
func (w *world) timesIngest(factor float64) target {
	w.archive()
	return target{factor, "first run", w.times["ingest"].wall}
}

// timesIngestOf allows factor times what the first run took for n messages.
func (w *world) timesIngestOf(factor float64, n int) target {
	t := w.timesIngest(factor)
	t.reference, t.took = "first run, pro rata", time.Duration(float64(t.took)*float64(n)/float64(w.messages))
	return t
}

// timesBaseline allows factor times one of the baseline's jobs.
func (w *world) timesBaseline(factor float64, job string) target {
	if _, timed := w.times[job]; !timed {
		w.runBaseline(job)
	}
	return target{factor, "baseline " + job, w.times[job].wall}
}

func (w *world) runBaseline(job string) {
	jobs := "project"
	if job != "project" { // A snapshot needs a load.
		jobs = "load snapshot"
	}
	runs := map[string][]measurement{}
	for range w.runs {
		for line := range strings.Lines(w.output(shell("", "bash ? ? "+jobs, w.baseline, w.dump()))) {
			name, seconds, _ := strings.Cut(strings.TrimSpace(line), " ")
			took, err := time.ParseDuration(seconds + "s")
			w.ok(err)
			runs[name] = append(runs[name], measurement{wall: took})
		}
	}
	if len(runs[job]) != w.runs {
		w.ok(fmt.Errorf("%s gave no time for %s", filepath.Base(w.baseline), job))
	}
	if w.err == nil {
		for name, times := range runs {
			w.times[name] = median(times)
		}
	}
}
