package main

import (
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive/audit"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/query"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "say whether the archive is healthy, and what to do if not",
		Description: `Exits with 3 if a failure is pending, or the archive is older than --max-age.

Examples:
  query status
  query status --max-age 2h >/dev/null || echo 'the archive needs attention'
  query status | jq -r '.problems[].remedy'`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "max-age", Usage: "count the archive as stale after `DURATION`, such as 2h or 3d"}},
		Action: func(c *cli.Context) (err error) {
			if err := cmdline.NoArguments(c); err != nil {
				return err
			}
			var maxAge time.Duration
			if c.IsSet("max-age") {
				if maxAge, err = cmdline.ParseDuration(c.String("max-age")); err != nil {
					return cmdline.Usagef("--max-age: %w", err)
				}
				if maxAge == 0 {
					return cmdline.Usagef("--max-age must be above 0")
				}
			}
			return read(c, func(r *query.Reader) error { return r.Status(c.Context, maxAge) })
		},
	}
}

func channelsCommand() *cli.Command {
	return &cli.Command{
		Name: "channels", Usage: "list each channel's scope, visibility and coverage",
		Description: `A channel is public if snapshot --public-only would publish it.

Examples:
  query channels --no-threads
  query channels | jq -r 'select(.public) | .name'`,
		Flags: []cli.Flag{guildFlag(), channelFlag(), cmdline.Switch("no-threads", "leave threads out")},
		Action: func(c *cli.Context) error {
			if err := cmdline.NoArguments(c); err != nil {
				return err
			}
			s := query.Selection{Guilds: c.StringSlice("guild"), Channels: c.StringSlice("channel")}
			return read(c, func(r *query.Reader) error { return r.Channels(c.Context, s, !c.Bool("no-threads")) })
		},
	}
}

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name: "verify", Usage: "check the file and the archive's invariants", ArgsUsage: "[CHECK]...",
		Description: `Reads the whole archive, and exits with 3 if a check fails. The checks are
sqlite, rows, text, index, scope and coverage; the default is all of them.

Examples:
  query verify
  query verify scope coverage`,
		Action: func(c *cli.Context) error {
			checks, named := audit.Checks(), c.Args().Slice()
			for _, name := range named {
				if !slices.Contains(checks, audit.Check(name)) {
					return cmdline.Usagef("there is no check %q; choose from %v", name, checks)
				}
			}
			checks = slices.DeleteFunc(checks, func(check audit.Check) bool { return len(named) > 0 && !slices.Contains(named, string(check)) })
			return read(c, func(r *query.Reader) error { return r.Verify(c.Context, checks) })
		},
	}
}
