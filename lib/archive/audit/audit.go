// Package audit checks an archive's invariants, and mends the ones that can be
// mended without asking Discord.
package audit

import (
	"fmt"
	"slices"
	"strings"

	"guildpipe/lib/archive/db"
)

// A Check is one family of invariants.
type Check string

// The checks.
const (
	SQLite   Check = "sqlite"   // the file is sound
	Rows     Check = "rows"     // a message's columns say what its JSON does
	Text     Check = "text"     // its parts and normalized text follow from its JSON
	Index    Check = "index"    // the search index holds the live messages' terms, and no others
	Scope    Check = "scope"    // each channel's decision follows from its ancestry and the policy
	Coverage Check = "coverage" // ranges are well formed, and the cursors claim no more than they do
)

// Checks returns every check.
func Checks() []Check { return []Check{SQLite, Rows, Text, Index, Scope, Coverage} }

// Remedy says how to make an archive pass the check again.
func (c Check) Remedy() string {
	switch c {
	case SQLite:
		return "restore a backup; without one, copy the file and salvage it with sqlite3's .recover, then run `repair index`"
	case Rows:
		return "restore a backup, or delete those rows with sqlite3 and run `repair index` and `scripts/sync --recheck all`"
	case Text:
		return "run `query messages --deleted | project | load`"
	case Coverage:
		return "run `repair index`, which forgets the coverage of those channels, and then `scripts/sync`"
	case Index:
		return "run `repair index`; if rows were removed by mistake, `scripts/sync --recheck all` fetches them again"
	default:
		return "run `repair index`"
	}
}

const maxExamples = 5

// A Result is what one check found.
type Result struct {
	Check    Check
	Faults   int64
	Examples []string // the first few faults
}

func (r *Result) faultf(format string, args ...any) {
	if r.Faults++; len(r.Examples) < maxExamples {
		r.Examples = append(r.Examples, fmt.Sprintf(format, args...))
	}
}

// Run makes the chosen checks on one view of the archive, and returns their
// results in the same order. Damage that stops a check is a fault of it.
func Run(tx *db.Tx, chosen []Check) ([]*Result, error) {
	results := make([]*Result, len(chosen))
	of := map[Check]*Result{}
	for i, check := range chosen {
		results[i] = &Result{Check: check}
		of[check] = results[i]
	}
	for _, step := range []struct {
		results []*Result
		run     func() error
	}{
		{[]*Result{of[SQLite]}, func() error { return checkFile(tx, of[SQLite]) }},
		{[]*Result{of[Rows], of[Text], of[Index]}, func() error { return checkMessages(tx, of[Rows], of[Text], of[Index]) }},
		{[]*Result{of[Scope]}, func() error { return checkScope(tx, of[Scope]) }},
		{[]*Result{of[Coverage]}, func() error { _, err := checkCoverage(tx, of[Coverage]); return err }},
	} {
		wanted := slices.DeleteFunc(step.results, func(r *Result) bool { return r == nil })
		if len(wanted) == 0 {
			continue
		}
		if err := step.run(); db.Damaged(err) {
			for _, r := range wanted {
				r.faultf("damage to the file stopped the check; mend that first")
			}
		} else if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func checkFile(tx *db.Tx, r *Result) error {
	findings, err := db.Column[string](tx.Interruptible().Get(`PRAGMA integrity_check`))
	for _, finding := range findings {
		for line := range strings.SplitSeq(finding, "\n") {
			if line != "ok" && !strings.HasPrefix(line, "***") {
				r.faultf("%s", line)
			}
		}
	}
	return err
}
