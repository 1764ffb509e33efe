// Command repair takes up work that has failed.
package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/crawl"
	"guildpipe/lib/repair"
	"guildpipe/lib/stream"
)

func main() {
	cmdline.MainOfStage(&cli.App{
		Name:      "repair",
		Usage:     "take up work that has failed",
		UsageText: "repair [options] | admit | project | load",
		Description: `Fetches again the messages, metadata and attachments that the archive lists as failed,
and settles each failure for a stated reason. Each run does a bounded share, and the next goes on
from there. Gaps in a channel's history are for crawl to fill.

Examples:
  repair | admit | project | load
  repair --now --limit 5000 | admit | project | load`,
		Flags: append([]cli.Flag{
			&cli.IntFlag{Name: "limit", Value: repair.DefaultLimit, Usage: "take up at most `N` failures, and the attachments of as many messages"},
			cmdline.Switch("now", "also retry attachments that are waiting after repeated failures"),
		}, crawl.SourceFlags()...),
		Action: run,
		Commands: []*cli.Command{
			// One line for each subcommand.
			textCommand(),
			embeddingsCommand(),
			indexCommand(),
		},
	})
}

func run(c *cli.Context) error {
	options := repair.Options{Limit: c.Int("limit"), Now: c.Bool("now")}
	if options.Limit < 1 {
		return cmdline.Usagef("--limit must be at least 1")
	}
	env, err := crawl.EnvironmentOf(c)
	if err != nil {
		return err
	}
	return crawl.Run(c.Context, env, stream.FromRepair, func(ctx context.Context, crawler *crawl.Crawler) error {
		return repair.Pass(ctx, crawler, options)
	})
}
