package main

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
)

func timeSnapshot(w *world) error {
	db := w.archive()
	fresh := func(line string) func() command {
		return func() command { return shell(db, line, w.scratch("published")) }
	}
	w.time("snapshot", w.timesBaseline(0.5, "snapshot"), fresh("snapshot ?"))
	w.time("snapshot --public-only", w.timesBaseline(0.7, "snapshot"), fresh("snapshot --public-only ?"))
	w.time("snapshot --public-only --dry-run", w.timesBaseline(0, "snapshot"), fresh("snapshot --public-only --dry-run ?"))
	w.timeSame("snapshot with nothing new", w.timesBaseline(0.1, "snapshot"), shell(db, "snapshot ?", w.publication()))

	shards, err := filepath.Glob(filepath.Join(w.publication(), "tables", "messages", "*.gz"))
	w.ok(err)
	w.timeSame("project a publication's shards", w.timesBaseline(0, "snapshot"), command{stages: [][]string{append([]string{"project"}, shards...)}})
	return w.err
}

func timeMerge(w *world) error {
	folder := w.publication()
	site := httptest.NewServer(http.FileServer(http.Dir(folder)))
	defer site.Close()
	var reader string
	fresh := func(line, source string) func() command {
		return func() command {
			reader = w.scratch("reader.db")
			return shell(reader, line, source)
		}
	}
	w.time("merge --dry-run", w.timesBaseline(0, "load"), fresh("merge --dry-run ?", folder))
	w.time("first merge, over HTTP", w.timesBaseline(1.5, "load"), fresh("merge ?", site.URL))
	w.expect(reader, "messages", w.messages)
	w.time("first merge, from a folder", w.timesBaseline(1.5, "load"), fresh("merge ?", folder))
	w.expect(reader, "messages", w.messages)
	w.timeSame("merge with nothing new", w.timesBaseline(0.1, "load"), shell(reader, "merge ?", folder))
	w.timeSame("merge --replace", w.timesBaseline(0, "load"), shell(reader, "merge --replace ?", folder))
	var db string
	w.time("merge --forget", w.timesBaseline(0, "load"), func() command {
		db = w.copyOf(reader)
		return shell(db, "merge --forget ?", folder)
	})
	w.expect(db, "messages", 0)
	return w.err
}

// timeUpdates carries 200 new messages from Discord to a reader.
func timeUpdates(w *world) error {
	const news = 200
	db, full, public, reader := w.archive(), w.publication(), w.scratch("public"), w.scratch("reader.db")
	w.run(shell(db, "snapshot --public-only ?", public))
	w.run(shell(reader, "merge ?", full))
	steps := []struct {
		name    string
		command command
		target  target
		runs    []measurement
	}{
		{name: "run with 200 new messages", command: shell(db, "crawl"+ingestion), target: w.timesIngest(0)},
		{name: "snapshot of them", command: shell(db, "snapshot ?", full), target: w.timesBaseline(0.1, "snapshot")},
		{name: "snapshot --public-only of them", command: shell(db, "snapshot --public-only ?", public), target: w.timesBaseline(0.1, "snapshot")},
		{name: "merge of them", command: shell(reader, "merge ?", full), target: w.timesBaseline(0.1, "load")},
	}
	var most int64
	for range w.runs {
		before := w.contents(full)
		w.ok(w.discord.post(order{Count: news, Channels: 10}))
		for i := range steps {
			steps[i].runs = append(steps[i].runs, w.run(steps[i].command))
		}
		var changed int64
		for path, now := range w.contents(full) {
			if now != before[path] {
				changed += now.size
			}
		}
		most = max(most, changed)
	}
	if w.expect(reader, "messages", w.messages+news*w.runs); w.err != nil {
		return w.err
	}
	for _, step := range steps {
		w.show(step.name, median(step.runs), step.target)
	}
	w.showCount("changed files of the publication, KiB", most>>10, 3<<10)
	return nil
}

type content struct {
	size int64
	hash [sha256.Size]byte
}

// contents describes each file under a folder.
func (w *world) contents(dir string) map[string]content {
	files := map[string]content{}
	w.ok(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		hash := sha256.New()
		size, err := io.Copy(hash, file)
		files[path] = content{size, [sha256.Size]byte(hash.Sum(nil))}
		return err
	}))
	return files
}
