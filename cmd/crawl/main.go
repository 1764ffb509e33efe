// Command crawl writes what Discord holds, and the archive lacks, as a stream.
package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/crawl"
	"guildpipe/lib/stream"
)

func main() {
	cmdline.MainOfStage(&cli.App{
		Name:      "crawl",
		Usage:     "fetch from Discord what the archive lacks",
		UsageText: "crawl [options] | admit | project | load",
		Description: `Writes guilds, channels, threads, members, messages and attachment text to stdout.
It reads the archive only to see what is missing, so a run can be cut at any point.
The bot token comes from DISCORD_BOT_TOKEN or --token-file.

Examples:
  crawl | admit | project | load
  crawl --channel CHANNEL_ID --since 30d | admit | project | load
  crawl --recheck all | admit | project | load
  crawl --catalog-only | jq -r 'select(.record == "channel").raw.name'`,
		Flags:  crawl.Flags(),
		Action: run,
		Commands: []*cli.Command{
			// One line for each subcommand.
			desktopCommand(),
			filesCommand(),
			tailCommand(),
		},
	})
}

func run(c *cli.Context) error {
	options, err := crawl.OptionsOf(c)
	if err != nil {
		return err
	}
	env, err := crawl.EnvironmentOf(c)
	if err != nil {
		return err
	}
	return crawl.Run(c.Context, env, stream.FromCrawl, func(ctx context.Context, crawler *crawl.Crawler) error {
		return crawler.Pass(ctx, options)
	})
}
