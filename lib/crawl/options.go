package crawl

import (
	"math"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/discord"
	"guildpipe/lib/snowflake"
)

// RecheckAll makes a pass read every stored message, list and file again.
const RecheckAll time.Duration = math.MaxInt64

// Options narrow or widen one pass. The zero value reads every gap in every
// guild, and no recent messages again.
type Options struct {
	Guilds []snowflake.ID
	// Channels includes their descendants, and overrides remembered refusals.
	Channels []snowflake.ID
	Since    time.Time
	// Recheck is how far back stored messages are read again.
	Recheck     time.Duration
	CatalogOnly bool
}

// Narrowed reports whether a pass leaves the new messages of some of its guilds'
// channels unread.
func (o Options) Narrowed() bool { return o.CatalogOnly || len(o.Channels) > 0 }

// Flags returns the flags of a command that makes passes.
func Flags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringSliceFlag{Name: "guild", Usage: "collect only the guild `ID`; may be repeated", DefaultText: "all of the bot's"},
		&cli.StringSliceFlag{Name: "channel", Usage: "collect only the channel `ID` and all under it, even if it was refused before; may be repeated"},
		&cli.StringFlag{Name: "since", Usage: "leave out messages from before `TIME`, such as 2026-03-01 or 30d"},
		&cli.StringFlag{Name: "recheck", Value: "24h", Usage: "read stored messages of the last `DURATION` again, for edits and deletions; or 0, or all"},
		cmdline.Switch("catalog-only", "collect guilds, channels, threads and members, but no messages"),
	}, SourceFlags()...)
}

// SourceFlags returns the flags that EnvironmentOf reads.
func SourceFlags() []cli.Flag {
	return append(discord.Flags(), cmdline.DBFlag(), cmdline.VerboseFlag())
}

// EnvironmentOf reads SourceFlags.
func EnvironmentOf(c *cli.Context) (Environment, error) {
	if c.NArg() > 0 { // It is not repeated, since it may be a token.
		return Environment{}, cmdline.Usagef("unexpected argument: it is no subcommand, ids go after flags, and the token goes in DISCORD_BOT_TOKEN")
	}
	client, err := discord.FromFlags(c)
	return Environment{Client: client, Archive: cmdline.DBPath(c), Out: c.App.Writer, Log: cmdline.NewLog(c)}, err
}

// OptionsOf reads Flags.
func OptionsOf(c *cli.Context) (Options, error) {
	options := Options{CatalogOnly: c.Bool("catalog-only"), Recheck: RecheckAll}
	var err error
	if options.Guilds, err = cmdline.IDs(c, "guild"); err != nil {
		return options, err
	}
	if options.Channels, err = cmdline.IDs(c, "channel"); err != nil {
		return options, err
	}
	if c.IsSet("since") {
		if options.Since, err = cmdline.ParseTime(c.String("since"), time.Now()); err != nil {
			return options, cmdline.Usagef("--since: %w", err)
		}
		if options.Since.After(time.Now()) {
			return options, cmdline.Usagef("--since: %s is in the future", options.Since.Format(time.DateTime))
		}
	}
	if recheck := c.String("recheck"); !strings.EqualFold(recheck, "all") {
		if options.Recheck, err = cmdline.ParseDuration(recheck); err != nil {
			return options, cmdline.Usagef("--recheck: %w, or 0, or all", err)
		}
	}
	return options, nil
}
