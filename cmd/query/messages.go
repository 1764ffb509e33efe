package main

import (
	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive/find"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/query"
)

func messagesCommand() *cli.Command {
	return &cli.Command{
		Name: "messages", Usage: "list whole messages, oldest first", ArgsUsage: "[ID|LINK]...",
		Description: `Lists every message that passes the filters, or the ones named.
The NDJSON is rows of the messages table, which project and load accept.

Examples:
  query messages --channel general --since yesterday
  query messages --history MESSAGE_ID
  query messages --guild GUILD_ID | load --db copy.db`,
		Flags: filterFlags(
			countFlag("limit", "n", "list at most `N` messages; 0 for all", 0),
			cmdline.Switch("reverse", "newest first"),
			cmdline.Switch("history", "list each message's earlier versions before it"),
		),
		Action: func(c *cli.Context) (err error) {
			l := query.Listing{Named: c.Args().Slice(), Order: find.OldestFirst, Limit: c.Int("limit"), History: c.Bool("history")}
			if c.Bool("reverse") {
				l.Order = find.NewestFirst
			}
			if l.Selection, err = selectionOf(c); err != nil {
				return err
			}
			return read(c, func(r *query.Reader) error { return r.Messages(c.Context, l) })
		},
	}
}
