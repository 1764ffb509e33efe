// Command query reads an archive.
package main

import (
	"cmp"
	"time"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/query"
)

func main() {
	cmdline.Main(&cli.App{
		Name:  "query",
		Usage: "search and inspect an archive",
		Description: `Never writes to the archive, and never waits for a program that does.

Examples:
  query search deploy --channel general --since 7d
  query messages --author alice --format csv >alice.csv
  query sql 'select count(*) from messages'
  query status --max-age 2h`,
		Flags: []cli.Flag{
			cmdline.DBFlag(),
			&cli.StringFlag{Name: "format", Usage: "write `FORMAT`: table, ndjson or csv", DefaultText: "table on a terminal, else ndjson"},
			cmdline.VerboseFlag(),
		},
		DisableSliceFlagSeparator: true, // A name may hold a comma.
		Commands:                  commands(),
	})
}

func commands() []*cli.Command {
	return []*cli.Command{searchCommand(), messagesCommand(), sqlCommand(), statusCommand(), channelsCommand(), changesCommand(), verifyCommand()}
}

// read runs fn with the archive open and the output chosen.
func read(c *cli.Context, fn func(*query.Reader) error) (err error) {
	out := display.Output{Writer: c.App.Writer, Screen: display.ScreenOf(c.App.Writer)}
	if out.Format, err = display.ChooseFormat(c.String("format"), out.Screen); err != nil {
		return cmdline.Usagef("--format: %w", err)
	}
	d, err := archive.OpenReadOnly(c.Context, cmdline.DBPath(c))
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		err := fn(&query.Reader{DB: d, Out: out, Now: time.Now(), Notef: cmdline.NewLog(c).Warnf})
		done <- cmp.Or(err, d.Close())
	}()
	// Neither a blocked pipe nor SQLite's search for the next row notices an
	// interrupt. A reader has nothing to undo, so it is simply left behind.
	select {
	case err := <-done:
		return err
	case <-c.Done():
		return c.Err()
	}
}
