package query

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/merged"
	"guildpipe/lib/archive/report"
	"guildpipe/lib/display"
	"guildpipe/lib/stamp"
)

func (r *Reader) statusJSON(s *Status) error {
	// Scripts should meet lists, never null.
	s.Failures, s.Sources = append([]report.Failures{}, s.Failures...), append([]merged.Source{}, s.Sources...)
	line, err := json.Marshal(s)
	if err == nil {
		_, err = r.Out.Write(append(display.SafeJSON(line), '\n'))
	}
	return err
}

// statusRow writes what a spreadsheet can chart.
func (r *Reader) statusRow(s *Status) error {
	when := func(t *time.Time) display.Value {
		if t == nil {
			return display.Value{}
		}
		return display.Text(stamp.Format(*t))
	}
	var problems []string
	for _, p := range s.Problems {
		problems = append(problems, p.Message+" → "+p.Remedy)
	}
	c := s.Coverage
	rows := r.Out.Rows("health", "stale", "messages", "bytes", "last_success", "pending_failures", "attachment_failures",
		"complete", "partial", "none", "unavailable", "oldest_recheck", "problems")
	err := rows.Write(display.Text(s.Health), display.Bool(s.Stale), display.Int(s.Messages), display.Int(s.Bytes), when(s.LastSuccess),
		display.Int(s.PendingFailures), display.Int(s.AttachmentFailures), display.Int(c.Complete), display.Int(c.Partial),
		display.Int(c.Unread), display.Int(c.Unavailable), when(c.OldestRecheck), display.Text(strings.Join(problems, "\n")))
	if err != nil {
		return err
	}
	return rows.Close()
}

// tally lists the counts that are not zero, each before its name.
type tally []string

func (t tally) and(n int, name string) tally {
	if n == 0 {
		return t
	}
	return append(t, display.Count(n)+" "+name)
}

func (t tally) String() string {
	if len(t) == 0 {
		return "none"
	}
	return strings.Join(t, ", ")
}

func (r *Reader) when(t *time.Time) string {
	if t == nil {
		return "never"
	}
	return r.clock(*t) + " (" + ago(r.Now, *t) + ")"
}

func (r *Reader) statusSheet(s *Status) error {
	sheet, style := r.newSheet(), display.Green
	if s.Health != OK {
		style = display.Red
	}
	sheet.field("Health", style, string(s.Health))
	plain := func(label, value string) { sheet.field(label, display.Plain, value) }
	plain("Archive", fmt.Sprintf("%s (%.1f MB)", s.Archive, float64(s.Bytes)/1e6))
	plain("Holds", tally{display.Plural(s.Messages, "message"), display.Plural(s.Members, "member"), display.Plural(s.Guilds, "guild")}.
		and(int(s.Deleted), "deleted").String())
	if s.NewestMessageAt != nil {
		plain("Newest", r.when(s.NewestMessageAt))
	}
	plain("Last sync", r.when(s.LastSuccess))
	plain("Channels", tally{}.and(s.Channels.Allowed, "allowed").and(s.Channels.Excluded, "excluded").and(s.Channels.Unknown, "unknown").String())
	c := s.Coverage
	plain("Coverage", tally{}.and(c.Complete, "complete").and(c.Partial, "partial").and(c.Unread, "not yet read").and(c.Unavailable, "unavailable").String())
	if c.OldestRecheck != nil {
		plain("Rechecked", "all since "+r.when(c.OldestRecheck))
	}
	if s.TextRepair != nil {
		plain("Text repair", textRepairProgress(gjson.ParseBytes(s.TextRepair)))
	}
	if w := s.Worker; w != nil {
		plain("Tail", fmt.Sprintf("%s, %s; reported %s", w.Phase, display.Plural(w.Events, "event"), ago(r.Now, w.ReportedAt)))
	}
	for _, source := range s.Sources {
		plain("Merged", fmt.Sprintf("%s: %s, published %s", source.Location, display.Plural(source.Messages, "message"),
			r.when(known(stamp.Parse(source.GeneratedAt)))))
	}
	list := func(label string, style display.Style, findings []Finding) {
		for _, f := range findings {
			sheet.gap()
			sheet.field(label, style, f.Message)
			sheet.remedy(f.Remedy)
		}
	}
	list("Problem", display.Yellow, s.Problems)
	list("Note", display.Plain, s.Notes)
	return sheet.flush()
}

func textRepairProgress(checkpoint gjson.Result) string {
	progress := tally{"unfinished"}
	if checkpoint.Get("complete").Bool() {
		progress = tally{"complete"}
	}
	for _, counter := range [][2]string{{"scanned", "scanned"}, {"changed", "changed"}, {"skipped_scope", "out of scope"},
		{"skipped_non_provider_receipt", "Desktop receipts"}, {"rejected", "rejected"}} {
		progress = progress.and(int(checkpoint.Get(counter[0]).Int()), counter[1])
	}
	return progress.String()
}
