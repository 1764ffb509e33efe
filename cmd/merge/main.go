// Merge applies a publication to an archive.
package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/merge"
)

func main() {
	cmdline.Main(&cli.App{
		Name:      "merge",
		Usage:     "apply a publication to the archive",
		ArgsUsage: "DIR|URL",
		Description: `Reads a publication of guildpipe or discrawl, from a folder or over HTTP(S). It
checks the shards that changed since the last merge and applies all or nothing.
Rows that a guildpipe publisher no longer publishes leave the archive, unless it
collected them too or another source supplies them. No bot token is needed.

It exits 4, and changes nothing, if the source's columns changed or it went back
to an older sequence.

Examples:
  merge https://example.org/community
  merge --dry-run ./public
  merge --replace ./public
  merge --forget ./public`,
		Flags: []cli.Flag{
			cmdline.DBFlag(),
			&cli.BoolFlag{Name: "replace", Usage: "accept changed columns or an older sequence, and replace this source's rows"},
			&cli.BoolFlag{Name: "dry-run", Usage: "check everything and print what would change"},
			&cli.StringFlag{Name: "forget", Usage: "withdraw all that `SOURCE` supplied: a publisher id, folder or URL"},
			cmdline.VerboseFlag(),
		},
		Action: run,
	})
}

func run(c *cli.Context) (err error) {
	cmdline.LimitHeap(44 << 20)
	options := merge.Options{Archive: cmdline.DBPath(c), Replace: c.Bool("replace"), DryRun: c.Bool("dry-run"), Log: cmdline.NewLog(c)}
	var report *merge.Report
	switch {
	case c.IsSet("forget") && (c.NArg() > 0 || options.Replace || c.String("forget") == ""):
		return cmdline.Usagef("--forget takes one source, with no other argument and no --replace")
	case c.IsSet("forget"):
		report, err = merge.Forget(c.Context, c.String("forget"), options)
	case c.NArg() != 1 || c.Args().First() == "":
		return cmdline.Usagef("give one folder or URL that holds a publication")
	default:
		report, err = merge.Run(c.Context, c.Args().First(), options)
	}
	switch {
	case errors.Is(err, merge.ErrNeedsReplace):
		return cmdline.WithCode(err, cmdline.StartOver)
	case err != nil:
		return err
	case options.DryRun:
		_, err = fmt.Fprintln(c.App.Writer, report)
		return err
	}
	for _, line := range report.Summary() {
		options.Log.Infof("%s", line)
	}
	return nil
}
