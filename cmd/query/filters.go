package main

import (
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive/find"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/query"
	"guildpipe/lib/search"
)

func guildFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "guild", Usage: "only this `GUILD`, by name or id"}
}

func channelFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "channel", Usage: "only this `CHANNEL` or category, with its threads, by name, id or link"}
}

// filterFlags are the flags that search and messages share.
func filterFlags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		guildFlag(),
		channelFlag(),
		&cli.StringSliceFlag{Name: "author", Usage: "only this `USER`, by name, @username or id"},
		&cli.StringFlag{Name: "since", Usage: "from this `TIME` on: 2026-03-01, \"1 Mar 2026\", yesterday, 7d"},
		&cli.StringFlag{Name: "until", Usage: "up to this `TIME`; a day, month or year is included whole"},
		&cli.StringSliceFlag{Name: "has", Usage: "only with a `THING`: " + strings.Join(search.TraitNames, ", ")},
		cmdline.Switch("deleted", "include deleted messages"),
		cmdline.Switch("only-deleted", "only deleted messages"),
	}, more...)
}

func selectionOf(c *cli.Context) (s query.Selection, err error) {
	s = query.Selection{Guilds: c.StringSlice("guild"), Channels: c.StringSlice("channel"), Authors: c.StringSlice("author")}
	for _, list := range c.StringSlice("has") {
		for name := range strings.SplitSeq(list, ",") {
			trait, err := search.ParseTrait(name)
			if err != nil {
				return s, cmdline.Usagef("--has: %w", err)
			}
			s.Has |= trait
		}
	}
	if c.Bool("only-deleted") {
		s.Deleted = find.OnlyDeleted
	} else if c.Bool("deleted") {
		s.Deleted = find.AlsoDeleted
	}
	since, err := periodOf(c, "since")
	if err != nil {
		return s, err
	}
	until, err := periodOf(c, "until")
	if s.Since, s.Until = since.Start, until.End; err == nil && !s.Until.IsZero() && !s.Since.Before(s.Until) {
		err = cmdline.Usagef("--since %s is not before --until %s, so nothing can match; swap them", c.String("since"), c.String("until"))
	}
	return s, err
}

func periodOf(c *cli.Context, flag string) (cmdline.Period, error) {
	if !c.IsSet(flag) {
		return cmdline.Period{}, nil
	}
	period, err := cmdline.ParsePeriod(c.String(flag), time.Now())
	if err != nil {
		return period, cmdline.Usagef("--%s: %w", flag, err)
	}
	return period, nil
}

// countFlag is a flag for a number that cannot be negative.
func countFlag(name, short, usage string, value int) cli.Flag {
	return &cli.IntFlag{Name: name, Aliases: []string{short}, Usage: usage, Value: value, Base: 10,
		Action: func(_ *cli.Context, n int) error {
			if n < 0 {
				return cmdline.Usagef("--%s cannot be negative", name)
			}
			return nil
		}}
}
