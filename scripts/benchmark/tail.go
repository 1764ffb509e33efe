package main

import (
	"fmt"
	"os"
	"time"

	"guildpipe/lib/cmdline"
)

const burst = 10_000

func timeTail(w *world) error {
	db := w.archive()
	stored := w.count(db, "messages")
	if w.err != nil {
		return w.err
	}
	tail, err := shell(db, "crawl tail"+ingestion).start(w.ctx, w.environ)
	if err != nil {
		return err
	}
	marks := 0
	// arrival posts n messages and then a marked one, and times them until a
	// search finds the mark.
	arrival := func(n int, pause time.Duration) func() measurement {
		return func() measurement {
			marks, stored = marks+1, stored+n+1
			mark, began := fmt.Sprintf("benchmark%dmark", marks), time.Now()
			if n > 0 {
				w.ok(w.discord.post(order{Count: n, Channels: 5}))
			}
			w.ok(w.discord.post(order{Count: 1, Channels: 1, Content: mark}))
			for w.output(shell(db, "query search ?", mark)) == "" && w.err == nil {
				if time.Sleep(pause); time.Since(began) > 2*time.Minute {
					w.ok(fmt.Errorf("%s was not searchable after two minutes", mark))
				}
			}
			return measurement{wall: time.Since(began)}
		}
	}
	arrival(0, 100*time.Millisecond)()
	time.Sleep(2 * time.Second) // The catch-up that a tail starts with is no part of the times.
	w.show("tail: an event, until searchable", w.repeat(quickRuns*w.runs, arrival(0, 5*time.Millisecond)), target{1, "a second", time.Second})
	w.show("tail: a burst of 10,000", w.repeat(w.runs, arrival(burst, 40*time.Millisecond)), w.timesIngestOf(5, burst))

	began := time.Now()
	for _, stage := range tail.stages {
		_ = stage.Process.Signal(os.Interrupt) // wait reports a stage that had ended.
	}
	m, err := tail.wait(int(cmdline.Interrupted))
	m.wall, m.cpu = time.Since(began), 0
	if w.err != nil && err != nil {
		return fmt.Errorf("%w; %w", w.err, err)
	}
	w.ok(err)
	w.show("tail: stopping, and its memory throughout", m, target{2, "a second", time.Second})
	w.expect(db, "messages", stored)
	return w.err
}
