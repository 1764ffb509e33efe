// Command query reads an archive.
package main

import (
	"cmp"
	"time"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive"
	"guildpipe/lib/cmdline"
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
		Flags:                     []cli.Flag{cmdline.DBFlag(), cmdline.VerboseFlag()},
		DisableSliceFlagSeparator: true, // A name may hold a comma.
		Commands:                  commands(),
	})
}

func commands() []*cli.Command {
	all := []*cli.Command{searchCommand(), messagesCommand(), sqlCommand(), statusCommand(), channelsCommand(), changesCommand(), verifyCommand()}
	for _, command := range all {
		command.Flags = append(command.Flags, cmdline.FormatFlag(""))
	}
	return all
}

// read runs fn with the archive open and the output chosen.
func read(c *cli.Context, fn func(*query.Reader) error) error {
	out, err := cmdline.Output(c)
	if err != nil {
		return err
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
