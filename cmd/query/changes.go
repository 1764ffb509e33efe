package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive/feed"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/query"
)

func changesCommand() *cli.Command {
	return &cli.Command{
		Name: "changes", Usage: "keep a copy elsewhere: all rows, then those that change",
		Description: `Writes a line for each row that is to be put or deleted, and ends with the cursor to give
next time. Without a cursor it writes a reset line and every row. If a cursor is too old, or
is not this archive's, it writes nothing and exits 4: start over, or use --restart.

Examples:
  query changes >copy.ndjson
  query changes --after "$(tail -n 1 copy.ndjson | jq -r .cursor)" --restart
  query changes --table messages --table channels
  query changes --head`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "after", Usage: "write only what has changed since `CURSOR`"},
			&cli.StringSliceFlag{Name: "table", Usage: "write only the rows of `TABLE`; may be repeated"},
			cmdline.Switch("restart", "if the cursor cannot be continued, write a reset line and every row"),
			cmdline.Switch("head", "write only the present cursor"),
		},
		Action: runChanges,
	}
}

func runChanges(c *cli.Context) (err error) {
	request := query.Changes{Restart: c.Bool("restart"), HeadOnly: c.Bool("head")}
	if err := cmdline.NoArguments(c); err != nil {
		return err
	}
	if after := c.String("after"); after != "" {
		if request.HeadOnly {
			return cmdline.Usagef("--head would skip the changes since --after; give one of them")
		}
		if request.After, err = feed.ParseCursor(after); err != nil {
			return cmdline.Usagef("--after: %w", err)
		}
	}
	if request.Tables, err = feed.ParseTables(c.StringSlice("table")); err != nil {
		return cmdline.Usagef("--table: %w", err)
	}
	err = read(c, func(r *query.Reader) error { return r.Changes(c.Context, request) })
	if errors.Is(err, feed.ErrStartOver) {
		return cmdline.WithCode(fmt.Errorf("%w; start over with a full copy, by leaving out --after or adding --restart", err), cmdline.StartOver)
	}
	return err
}
