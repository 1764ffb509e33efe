package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// quickRuns multiplies the runs of a command that takes milliseconds.
const quickRuns = 7

func (w *world) quickly(c command) measurement {
	return w.repeat(quickRuns*w.runs, func() measurement { return w.run(c) })
}

// searchWords returns the most and the least frequent word of a sample.
func (w *world) searchWords() (common, rare string) {
	counts, sampled := map[string]int{}, 0
	w.eachMessage(func(m gjson.Result) bool {
		for word := range strings.FieldsSeq(m.Get("content").Str) {
			if len(word) > 1 && !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
				counts[word]++
			}
		}
		sampled++
		return sampled < 2000
	})
	if len(counts) == 0 {
		w.ok(errors.New("the messages have no plain words to search for"))
		return "", ""
	}
	words := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[a], counts[b]), cmp.Compare(len(b), len(a)), cmp.Compare(a, b))
	})
	return words[len(words)-1], words[0]
}

func (w *world) requireHits(c command) {
	if w.output(c) == "" {
		w.ok(fmt.Errorf("%s found nothing", strings.Join(c.stages[0], " ")))
	}
}

func timeSearch(w *world) error {
	db := w.archive()
	common, rare := w.searchWords()
	// The filters pick out the oldest message with the common word, so that a
	// scan from the newest end cannot stop early.
	oldest := strings.Split(w.sql(db, "SELECT channel_id, author_id, date(created_at, '+30 days') FROM messages WHERE content LIKE '% "+common+" %' ORDER BY created_at LIMIT 1")+"||", "|")
	channel, author, until := oldest[0], oldest[1], oldest[2]

	start := w.quickly(shell(db, "query sql ?", "select 1"))
	w.show("query sql 'select 1'", start, target{})
	for _, search := range []struct {
		name    string
		factor  float64
		command command
	}{
		{"search, a common word", 2, shell(db, "query search --limit 20 ?", common)},
		{"search, a rare word", 2, shell(db, "query search --limit 20 ?", rare)},
		{"search, a prefix", 0, shell(db, "query search ?", rare[:min(3, len(rare))]+"*")},
		{"search --channel", 10, shell(db, "query search --channel ? ?", channel, common)},
		{"search --author", 10, shell(db, "query search --author ? ?", author, common)},
		{"search --until", 10, shell(db, "query search --until ? ?", until, common)},
		{"search --has", 10, shell(db, "query search --has attachment ?", common)},
		{"search --channel --author --until", 10, shell(db, "query search --channel ? --author ? --until ? ?", channel, author, until, common)},
		{"search --context 2 --format table", 10, shell(db, "query search --context 2 --format table ?", common)},
		{"search --rank, a rare word", 0, shell(db, "query search --rank ?", rare)},
		{"query status", 10, shell(db, "query status")},
	} {
		w.requireHits(search.command)
		w.show(search.name, w.quickly(search.command), target{search.factor, "select 1", start.wall})
	}
	w.timeSame("search --rank, a common word", target{0, "select 1", start.wall}, shell(db, "query search --rank ?", common))
	return w.err
}

func timeQueries(w *world) error {
	db, versus := w.archive(), w.timesBaseline(0, "snapshot")
	w.timeSame("query messages", w.timesBaseline(0.5, "snapshot"), shell(db, "query messages"))
	w.timeSame("query messages, into a pipe", w.timesBaseline(0.5, "snapshot"), shell(db, "query messages | cat"))
	w.timeSame("query messages --format csv", versus, shell(db, "query messages --format csv"))
	w.timeSame("query sql, every message", versus, shell(db, "query sql ?", "select * from messages"))
	for _, subcommand := range []string{"channels", "changes", "verify"} {
		w.timeSame("query "+subcommand, versus, shell(db, "query "+subcommand))
	}
	var copied string
	w.time("query messages, project, load", w.timesBaseline(0, "load"), func() command {
		copied = w.scratch("rows.db")
		return shell(copied, "query messages --db ? | project | load", db)
	})
	w.expect(copied, "messages", w.messages)
	return w.err
}
