package main

import (
	"errors"
	"time"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/audit"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
)

func indexCommand() *cli.Command {
	return &cli.Command{
		Name: "index", Usage: "rebuild the search index, and mend scope and coverage",
		Description: `Mends what query verify finds wrong in the archive's own bookkeeping: builds the search
index anew, decides each channel's scope again, and forgets coverage that is inconsistent.
It is one transaction, needs no token, and changes no message.

Examples:
  query verify || repair index`,
		Action: func(c *cli.Context) error {
			if err := cmdline.NoArguments(c); err != nil {
				return err
			}
			d, err := archive.OpenExisting(c.Context, cmdline.DBPath(c))
			if err != nil {
				return err
			}
			var mended audit.Mended
			err = d.Write(c.Context, func(tx *db.Tx) (err error) {
				mended, err = audit.Mend(tx, time.Now())
				return err
			})
			if err == nil {
				cmdline.NewLog(c).Infof("indexed %s; forgot the coverage of %s",
					display.Plural(mended.Indexed, "message"), display.Plural(mended.Forgotten, "channel"))
			}
			return errors.Join(err, d.Close())
		},
	}
}
