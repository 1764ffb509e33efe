// Load commits a stream to the archive.
package main

import (
	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/load"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

func main() {
	cmdline.MainOfStage(&cli.App{
		Name:      "load",
		Usage:     "commit a stream to the archive",
		ArgsUsage: "[FILE...]",
		Description: `The one stage of a pipeline that writes. It creates or upgrades the archive, and
commits each batch of records together with the history that they prove, so a stream
may be cut, repeated or loaded late. It also takes bare messages and messages rows.

Examples:
  crawl | admit | project | load
  load monday.ndjson.zst tuesday.ndjson.zst
  project saved.json | load --guild GUILD_ID`,
		Flags: []cli.Flag{
			cmdline.DBFlag(), cmdline.VerboseFlag(),
			&cli.StringFlag{Name: "guild", Usage: "the guild `ID` of bare messages whose channel is not in the archive"},
		},
		Action: run,
	})
}

func run(c *cli.Context) (err error) {
	cmdline.LimitHeap(68 << 20)
	options := load.Options{Archive: cmdline.DBPath(c), Log: cmdline.NewLog(c)}
	if guild := c.String("guild"); guild == string(snowflake.DirectMessages) {
		options.Guild = snowflake.DirectMessages
	} else if guild != "" {
		if options.Guild, err = snowflake.Parse(guild); err != nil {
			return cmdline.Usagef("--guild: %w", err)
		}
	}
	in := stream.Input{Files: c.Args().Slice(), Stdin: cmdline.Stdin(c), Warnf: options.Log.Warnf}
	return cmdline.Finish(load.Run(c.Context, in, options))
}
