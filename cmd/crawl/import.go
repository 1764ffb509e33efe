package main

import (
	"context"
	"net/url"
	"strings"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/discord"
	"guildpipe/lib/gate"
	"guildpipe/lib/importer"
	"guildpipe/lib/importer/desktop"
	"guildpipe/lib/importer/files"
	"guildpipe/lib/snowflake"
)

func filesCommand() *cli.Command {
	return &cli.Command{
		Name:      "files",
		Usage:     "import DiscordChatExporter JSON, Discord's data package, or saved API JSON",
		UsageText: "crawl files [options] PATH... | admit | project | load",
		Description: `A PATH is a file, a folder, a ZIP, or - for stdin; formats are told apart by shape.
It makes no request and needs no token. An import only fills in what the archive
lacks, and is never published as public. Limits: 8 MiB a message, 8 GiB a ZIP entry.

Examples:
  crawl files exports/ package.zip | admit | project | load
  crawl files --assume-guild GUILD_ID page.json | admit | project | load`,
		Flags: importFlags(),
		Action: importAction(func(c *cli.Context, options importer.Options) error {
			if c.NArg() == 0 {
				return cmdline.Usagef("name the files, folders or ZIPs to import, or - for stdin")
			}
			return files.Run(c.Context, c.Args().Slice(), c.App.Reader, c.App.Writer, options)
		}),
	}
}

func desktopCommand() *cli.Command {
	return &cli.Command{
		Name:      "desktop",
		Usage:     "import the messages that Discord's desktop client has cached",
		UsageText: "crawl desktop [options] [DIR] | admit | project | load",
		Description: `DIR is the client's profile folder or its cache; the default is where Discord keeps it.
Only the HTTP cache is read, never the login token. Direct messages are filed under
the guild @me, which is never published.

Examples:
  crawl desktop | admit | project | load
  crawl desktop --guild GUILD_ID ~/old-laptop/discord | admit | project | load`,
		Flags: append(importFlags(), discord.APIFlag()),
		Action: importAction(func(c *cli.Context, options importer.Options) error {
			if c.NArg() > 1 {
				return cmdline.Usagef("name one folder, in quotes if it has spaces")
			}
			api, err := url.Parse(c.String("api-url"))
			if err != nil {
				return cmdline.Usagef("--api-url is not a URL")
			}
			caches, err := desktop.Locate(c.Args().First())
			if err != nil {
				return err
			}
			return desktop.Run(c.Context, caches, api.Host, c.App.Writer, options)
		}),
	}
}

func importFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "guild", Usage: "import only the guild `ID`; may be repeated"},
		&cli.StringSliceFlag{Name: "channel", Usage: "import only the channel or thread `ID`; may be repeated"},
		&cli.StringFlag{Name: "assume-guild", Usage: "file the channels whose guild is not known under `ID`, or @me"},
		cmdline.DBFlag(), cmdline.VerboseFlag(),
	}
}

// importAction reads importFlags, and gives run the archive's catalog.
func importAction(run func(*cli.Context, importer.Options) error) cli.ActionFunc {
	return func(c *cli.Context) (err error) {
		options := importer.Options{Log: cmdline.NewLog(c), AssumeGuild: snowflake.ID(strings.TrimSpace(c.String("assume-guild")))}
		if guild := options.AssumeGuild; c.IsSet("assume-guild") && guild != snowflake.DirectMessages {
			if _, err := snowflake.Parse(string(guild)); err != nil {
				return cmdline.Usagef("--assume-guild: %w", err)
			}
		}
		if options.Guilds, err = cmdline.IDs(c, "guild"); err != nil {
			return err
		}
		if options.Channels, err = cmdline.IDs(c, "channel"); err != nil {
			return err
		}
		archive := gate.New(cmdline.DBPath(c))
		defer archive.Close()
		options.Catalog = func(ctx context.Context, id snowflake.ID) (snowflake.ID, error) {
			channel, err := archive.Channel(ctx, id)
			if channel == nil {
				return "", err
			}
			return channel.GuildID, err
		}
		return run(c, options)
	}
}
