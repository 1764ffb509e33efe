package main

import (
	"time"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/crawl"
	"guildpipe/lib/tail"
)

func tailCommand() *cli.Command {
	return &cli.Command{
		Name:      "tail",
		Usage:     "follow Discord live, and catch up on what was missed",
		UsageText: "crawl tail [options] | admit | project | load",
		Description: `Writes the Gateway's events to stdout as they happen: messages, edits, deletions,
channels, roles and members. Beside them it crawls and repairs at the start, after
every new Gateway session, and at intervals. An archive takes one tail at a time.

Examples:
  crawl tail | admit | project | load
  crawl tail --guild GUILD_ID --for 55m | admit | project | load
  crawl tail --since 1h | jq -r 'select(.event == "MESSAGE_CREATE").raw.content'`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "for", Usage: "stop listening after `DURATION`, and end once the catch-up under way has", DefaultText: "until stopped"},
			&cli.StringFlag{Name: "repair-every", Value: "1h", Usage: "crawl and replay failures at least every `DURATION`"},
		}, crawl.Flags()...),
		Action: runTail,
	}
}

func runTail(c *cli.Context) (err error) {
	var options tail.Options
	if options.Options, err = crawl.OptionsOf(c); err != nil {
		return err
	}
	if options.RepairEvery, err = positiveDuration(c, "repair-every"); err != nil {
		return err
	}
	if c.IsSet("for") {
		if options.For, err = positiveDuration(c, "for"); err != nil {
			return err
		}
	}
	env, err := crawl.EnvironmentOf(c)
	if err != nil {
		return err
	}
	return tail.Run(c.Context, env, options)
}

func positiveDuration(c *cli.Context, name string) (time.Duration, error) {
	d, err := cmdline.ParseDuration(c.String(name))
	switch {
	case err != nil:
		return 0, cmdline.Usagef("--%s: %w", name, err)
	case d <= 0:
		return 0, cmdline.Usagef("--%s must be above 0", name)
	}
	return d, nil
}
