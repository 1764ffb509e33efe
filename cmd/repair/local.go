package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/progress"
)

// locally runs work that commits directly to the archive.
func locally(c *cli.Context, work func(*db.DB, *progress.Reporter) error) error {
	if err := cmdline.NoArguments(c); err != nil {
		return err
	}
	d, err := archive.OpenExisting(c.Context, cmdline.DBPath(c))
	if err != nil {
		return err
	}
	r := &progress.Reporter{Log: cmdline.NewLog(c)}
	d.Notef = r.Infof
	return r.Finish(errors.Join(work(d, r), d.Close()))
}
