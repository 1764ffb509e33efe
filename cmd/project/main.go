// Project adds the text projection to messages.
package main

import (
	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/project"
	"guildpipe/lib/stream"
)

func main() {
	cmdline.MainOfStage(&cli.App{
		Name:      "project",
		Usage:     "derive the attributed, searchable text of messages",
		ArgsUsage: "[FILE...]",
		Description: `Reads a stream, Discord's message objects, or the messages rows of a publication.
A stream is passed on with its text added; each bare message becomes a messages row.
With --only, or as csv or text, it lists the parts of the text instead, one a line.

Examples:
  crawl | admit | project | load
  project pub/tables/messages/*.gz > rows.ndjson
  project --only authored --format csv pub/tables/messages/*.gz > said.csv
  query messages | project --only embed,attachment_text --format text`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "only", Usage: "list the parts of `KIND,...`: authored, embed, attachment, component, poll, reply, forward, an exact kind, or all"},
			&cli.StringFlag{Name: "format", Value: string(project.NDJSON), Usage: "write `FORMAT`: ndjson, csv or text"},
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	kinds, err := project.ParseKinds(c.StringSlice("only"))
	if err != nil {
		return cmdline.Usagef("--only: %w", err)
	}
	format, err := project.ParseFormat(c.String("format"))
	if err != nil {
		return cmdline.Usagef("--format: %w", err)
	}
	in := stream.Input{Files: c.Args().Slice(), Stdin: cmdline.Stdin(c), Warnf: cmdline.NewLog(c).Warnf}
	var rejected int
	if len(kinds) == 0 && format == project.NDJSON {
		rejected, err = project.Run(c.Context, in, c.App.Writer)
	} else {
		rejected, err = project.List(c.Context, in, c.App.Writer, kinds, format)
	}
	return cmdline.Finish(rejected > 0, err)
}
