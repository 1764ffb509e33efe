package main

import (
	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/textrepair"
	"guildpipe/lib/display"
	"guildpipe/lib/progress"
)

func textCommand() *cli.Command {
	return &cli.Command{
		Name: "text", Usage: "derive the searchable text of messages that lack it",
		Description: `Projects messages that were loaded without project, or that come from an older archive,
from their stored JSON and stored attachment text. It needs no token and fetches nothing, can
run beside a tail, and goes on where it was stopped. Channels that are out of scope are skipped
until they return.

Examples:
  repair text
  repair text --db old.db --verbose`,
		Action: func(c *cli.Context) error {
			return locally(c, func(d *db.DB, r *progress.Reporter) error {
				run := textrepair.Run{DB: d, Progress: func(scanned int) { r.Show(scanned, -1) }, Rejected: r.Failed}
				n, err := run.Do(c.Context)
				r.Infof("scanned %s: %s changed, %s reused, %s out of scope, %s without Discord's JSON, %s rejected",
					display.Plural(n.Scanned, "message"), display.Count(n.Changed), display.Count(n.Reused),
					display.Count(n.SkippedScope), display.Count(n.SkippedReceipt), display.Count(n.Rejected))
				return err
			})
		},
	}
}
