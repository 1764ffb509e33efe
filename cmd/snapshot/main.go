// Snapshot makes or updates a publication of the archive.
package main

import (
	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/publication"
	"guildpipe/lib/snapshot"
)

func main() {
	cmdline.Main(&cli.App{
		Name:      "snapshot",
		Usage:     "make or update a publication that others can merge",
		ArgsUsage: "DIR",
		Description: `Writes the archive to DIR as a manifest and gzipped shards, rewriting only those that changed.
Without --public-only the publication has private channels and deleted text: keep it private.
With it, only what every member of the guild can read goes out. The folder remembers its guilds.
Direct messages, and whatever "admit policy withhold" names, never go.

Examples:
  snapshot --public-only --dry-run pub
  snapshot --public-only pub
  snapshot --public-only --guild GUILD_ID pub
  snapshot staff-only`,
		Flags: []cli.Flag{
			cmdline.Switch("public-only", "publish only what @everyone can read, cut to known fields"),
			&cli.StringSliceFlag{Name: "guild", Usage: "publish the guild with this `ID`; repeat for more"},
			cmdline.Switch("include-nsfw", "with --public-only, publish age-restricted channels too"),
			cmdline.Switch("include-merged", "also publish rows that were only merged from other publications"),
			cmdline.Switch("adopt", "take over a folder that another archive, or a newer copy of this one, wrote"),
			cmdline.Switch("dry-run", "write nothing; list each channel with its counts, or why it stays out"),
			cmdline.FormatFlag("with --dry-run, "),
			cmdline.DBFlag(),
			cmdline.VerboseFlag(),
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	guilds, err := cmdline.IDs(c, "guild")
	switch {
	case err != nil:
		return err
	case c.NArg() != 1 || c.Args().First() == "" || c.Args().First() == "-":
		return cmdline.Usagef("name one folder to publish to")
	case c.Bool("include-nsfw") && !c.Bool("public-only"):
		return cmdline.Usagef("--include-nsfw needs --public-only; without that, every channel is published, private ones too")
	case c.IsSet("format") && !c.Bool("dry-run"):
		return cmdline.Usagef("--format needs --dry-run; a publication has one format")
	}
	options := snapshot.Options{
		Archive: cmdline.DBPath(c), Dir: c.Args().First(), Adopt: c.Bool("adopt"), Log: cmdline.NewLog(c),
		Filter: publication.Filter{
			PublicOnly: c.Bool("public-only"), Guilds: guilds,
			IncludeNSFW: c.Bool("include-nsfw"), IncludeMerged: c.Bool("include-merged"),
		},
	}
	if !c.Bool("dry-run") {
		_, err := snapshot.Run(c.Context, options)
		return err
	}
	out, err := cmdline.Output(c)
	if err != nil {
		return err
	}
	return snapshot.Preview(c.Context, options, out)
}
