package main

import (
	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/query"
	"guildpipe/lib/sqltext"
)

func sqlCommand() *cli.Command {
	return &cli.Command{
		Name: "sql", Usage: "run one SQL statement that reads", ArgsUsage: "[STATEMENT|- [VALUE]...]",
		Description: `Runs the statement, or reads it from stdin. Each VALUE fills a ? as text.
Whatever would change the archive, a setting or another file is refused.

Examples:
  query sql 'select name, kind from channels'
  query sql 'select count(*) from messages where content like ?' "%it's%"
  query sql --format csv <report.sql`,
		Action: func(c *cli.Context) error {
			statement := c.Args().First()
			if c.NArg() == 0 && cmdline.IsTerminal(c.App.Reader) {
				return cmdline.Usagef("give a statement, or pipe one in")
			}
			return read(c, func(r *query.Reader) (err error) {
				if c.NArg() == 0 || statement == "-" {
					if statement, err = query.ReadStatement(c.App.Reader); err != nil {
						return err
					}
				}
				values := c.Args().Tail()
				if takes := sqltext.Parameters(statement); len(values) > takes {
					return cmdline.Usagef("unexpected argument %q: the statement takes %s", values[takes], display.Plural(takes, "value"))
				}
				return r.SQL(c.Context, statement, values)
			})
		},
	}
}
