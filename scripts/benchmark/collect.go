package main

import (
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"guildpipe/lib/discordtest"
)

func timeIngest(w *world) error {
	factor := 1.5
	if w.messages >= 2_000_000 {
		factor = 2
	}
	db := w.archive()
	w.show("first run: crawl, admit, project, load", w.times["ingest"], w.timesBaseline(factor, "load"))
	w.sql(db, "PRAGMA wal_checkpoint(TRUNCATE)")
	if info, err := os.Stat(db); w.ok(err) {
		w.showCount("archive, bytes a message", info.Size()/int64(w.messages), 2000)
	}
	return w.err
}

// timeStages times each stage alone, on what the one before it wrote.
func timeStages(w *world) error {
	versus := w.timesBaseline(0, "load")
	fresh := func(line string, values ...string) func() command {
		return func() command { return shell(w.scratch("stages.db"), line, values...) }
	}
	stream := w.scratch("crawl")
	w.time("crawl", versus, fresh("crawl"))
	w.write(stream, func(out io.Writer) { w.run(fresh("crawl")().to(out)) })
	for _, stage := range []string{"admit", "project", "load"} {
		w.time(stage+", from a file", versus, fresh(stage+" ?", stream))
		w.time(stage+", from a pipe", versus, fresh("cat ? | "+stage, stream))
		next, db := w.scratch(stage), w.scratch("stages.db")
		w.write(next, func(out io.Writer) { w.run(shell(db, stage+" ?", stream).to(out)) })
		if stage == "load" {
			w.expect(db, "messages", w.messages)
			w.timeSame("load, the same stream again", versus, shell(db, "load ?", stream))
		}
		w.ok(os.RemoveAll(stream))
		stream = next
	}
	return w.err
}

func timeProject(w *world) error {
	w.timeSame("project messages, from a file", w.timesBaseline(0.1, "project"), shell("", "project ?", w.dump()))
	w.timeSame("project messages, from a pipe", w.timesBaseline(0.1, "project"), shell("", "cat ? | project", w.dump()))
	for _, format := range []string{"csv", "text"} {
		w.timeSame("project --format "+format, w.timesBaseline(0, "project"), shell("", "project --format ? ?", format, w.dump()))
	}
	return w.err
}

// timeRoutineRuns times what cron does when nothing has happened.
func timeRoutineRuns(w *world) error {
	db, versus := w.archive(), w.timesIngest(0)
	_, err := w.discord.takeTraffic()
	w.ok(err)
	w.timeSame("run with nothing new", versus, shell(db, "crawl"+ingestion))
	asked, err := w.discord.takeTraffic()
	w.ok(err)
	var requests int64
	for _, n := range asked.MessageRequests {
		requests += n
	}
	w.showCount("its message requests", requests, 0)
	w.timeSame("run with --catalog-only", versus, shell(db, "crawl --catalog-only"+ingestion))
	w.timeSame("repair with nothing to do", versus, shell(db, "repair"+ingestion))

	db = w.copyOf(db)
	w.timeSame("run with --recheck all", versus, shell(db, "crawl --recheck all"+ingestion))
	w.time("admit policy exclude", versus, func() command {
		w.run(shell(db, "admit policy exclude voice"))
		w.run(shell(db, "admit policy remove voice"))
		return shell(db, "admit policy exclude voice")
	})
	return w.err
}

func timeRateLimitedCrawl(w *world) error {
	return w.aside(sizes["20k"], []string{"-ratelimit", "-latency", "60ms"}, func(w *world) {
		w.environ = slices.DeleteFunc(w.environ, func(v string) bool { return v == "GUILDPIPE_RATE=0" })
		var refused int64
		var floor time.Duration
		m := w.repeat(w.runs, func() measurement {
			time.Sleep(time.Second) // The last run's limits must have passed.
			db := w.scratch("limited.db")
			m := w.run(shell(db, "crawl"+ingestion))
			w.expect(db, "messages", w.messages)
			asked, err := w.discord.takeTraffic()
			w.ok(err)
			busiest := slices.Max(append(slices.Collect(maps.Values(asked.MessageRequests)), 0))
			floor = max(time.Duration(asked.Requests)*time.Second/discordtest.GlobalLimit, time.Duration(busiest)*time.Second/discordtest.BucketLimit)
			refused += asked.RateLimited
			return m
		})
		w.show("first run of 20k under rate limits", m, target{1.2, "the limits' floor", floor})
		w.showCount("its 429s", refused, 0)
	})
}

func timeTextRepair(w *world) error {
	unprojected := w.scratch("unprojected.db")
	w.run(shell(unprojected, "crawl | admit | load"))
	var db string
	w.time("repair text, all messages", w.timesIngest(1), func() command {
		db = w.copyOf(unprojected)
		return shell(db, "repair text")
	})
	w.expect(db, "messages WHERE text_version = 2", w.count(unprojected, "messages WHERE text_version = 0"))
	return w.err
}

// copySchema7 lists the statements that copy the tables that other programs know
// from the database called ours.
const copySchema7 = `
SELECT sql || '; INSERT INTO ' || name || ' SELECT * FROM ours.' || name || ';' FROM sqlite_schema
WHERE type = 'table' AND name NOT LIKE 'guildpipe%' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'change%'`

func timeMigration(w *world) error {
	foreign := w.scratch("foreign.db")
	attach := "ATTACH '" + strings.ReplaceAll(w.archive(), "'", "''") + "' AS ours;"
	w.sql(foreign, "PRAGMA user_version = 7;"+attach+w.sql(w.archive(), copySchema7))
	var db string
	w.time("migrate another program's archive", w.timesIngest(1), func() command {
		db = w.copyOf(foreign)
		return shell(db, "admit policy exclude voice")
	})
	common, _ := w.searchWords()
	w.requireHits(shell(db, "query search ?", common))
	return w.err
}
