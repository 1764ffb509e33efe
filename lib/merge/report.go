package merge

import (
	"fmt"
	"strings"

	"guildpipe/lib/archive/merged"
	"guildpipe/lib/display"
	"guildpipe/lib/publication"
)

// Report is what a merge did to the archive, or would do.
type Report struct {
	Source             string
	Tables             []merged.Count // those that changed
	Shards, ShardsRead int
	// Skipped counts the rows of the shards read that the policy kept out.
	Skipped int64

	lines map[*publication.Table]int64 // in the shards read
}

// Summary describes the report to a person, line by line.
func (r *Report) Summary() []string {
	head := "source " + r.Source
	if r.Shards > 0 {
		head += fmt.Sprintf(": read %d of %d shards", r.ShardsRead, r.Shards)
	}
	lines := []string{head}
	for _, c := range r.Tables {
		lines = append(lines, fmt.Sprintf("%s: %s added, %s changed, %s withdrawn",
			c.Table, display.Count(c.Added), display.Count(c.Changed), display.Count(c.Withdrawn)))
	}
	if r.Skipped > 0 {
		lines = append(lines, display.Count(r.Skipped)+" rows kept out by this archive's policy")
	}
	if len(r.Tables) == 0 {
		lines = append(lines, "no row changes")
	}
	return lines
}

func (r *Report) String() string { return strings.Join(r.Summary(), "\n") }
