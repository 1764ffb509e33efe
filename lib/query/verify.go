package query

import (
	"context"
	"fmt"
	"strings"

	"guildpipe/lib/archive/audit"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/jsontext"
)

// Verify makes the checks and writes their results. Any fault is an error with exit status 3.
func (r *Reader) Verify(ctx context.Context, checks []audit.Check) error {
	var results []*audit.Result
	err := r.DB.Read(ctx, func(tx *db.Tx) (err error) {
		results, err = audit.Run(tx, checks)
		return err
	})
	if err != nil && results == nil { // After damage even the end of a transaction can fail.
		return err
	}
	write := r.verifyRows
	if r.Out.Format == display.Table {
		write = r.verifySheet
	}
	if err := write(results); err != nil {
		return err
	}
	var failed []string
	for _, result := range results {
		if result.Faults > 0 {
			failed = append(failed, string(result.Check))
		}
	}
	if len(failed) > 0 {
		return cmdline.WithCode(fmt.Errorf("%s failed: %s", display.Plural(len(failed), "check"), strings.Join(failed, ", ")), cmdline.Degraded)
	}
	return err
}

func (r *Reader) verifySheet(results []*audit.Result) error {
	s := r.newSheet()
	for _, result := range results {
		if result.Faults == 0 {
			s.field(string(result.Check), display.Green, "ok")
			continue
		}
		s.field(string(result.Check), display.Red, display.Plural(result.Faults, "fault"))
		for _, example := range result.Examples {
			s.field("", display.Plain, example)
		}
		if more := result.Faults - int64(len(result.Examples)); more > 0 {
			s.field("", display.Dim, "and "+display.Count(more)+" more")
		}
		s.remedy(result.Check.Remedy())
	}
	return s.flush()
}

func (r *Reader) verifyRows(results []*audit.Result) error {
	rows := r.Out.Rows("check", "ok", "faults", "examples", "remedy")
	for _, result := range results {
		var examples []string
		for _, example := range result.Examples {
			examples = append(examples, jsontext.Quote(example))
		}
		var remedy display.Value
		if result.Faults > 0 {
			remedy = display.Text(result.Check.Remedy())
		}
		err := rows.Write(display.Text(result.Check), display.Bool(result.Faults == 0), display.Int(result.Faults),
			display.JSON(jsontext.Array(examples)), remedy)
		if err != nil {
			return err
		}
	}
	return rows.Close()
}
