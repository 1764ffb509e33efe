package main

import (
	"github.com/urfave/cli/v2"

	"guildpipe/lib/admit"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/scope"
)

var rules = map[string]scope.Rule{"exclude": scope.ExcludeID, "include-category": scope.IncludeCategory, "withhold": scope.Withhold}

func policyCommand() *cli.Command {
	return &cli.Command{
		Name:  "policy",
		Usage: "show or edit what is collected and what is withheld",
		Description: `The policy lives in the archive, so that all stages agree. An edit adds to what is
there, and decides every channel again at once. It never deletes what is stored.

Examples:
  admit policy
  admit policy exclude CHANNEL_ID thread_private
  admit policy remove thread_private`,
		Flags:  []cli.Flag{cmdline.FormatFlag("")},
		Action: show,
		Subcommands: []*cli.Command{
			addCommand("exclude", "ID|KIND...", "collect nothing in these categories, channels or threads, or kinds of them", "CHANNEL_ID voice"),
			addCommand("include-category", "ID...", "collect nothing outside these categories", "CATEGORY_ID"),
			addCommand("withhold", "ID...", "keep users, channels with all under them, or messages out of every publication", "USER_ID"),
			{
				Name: "remove", ArgsUsage: "[RULE] ID|KIND...", Usage: "take entries out of the policy", Action: remove,
				Description: "Examples:\n  admit policy remove voice\n  admit policy remove withhold USER_ID",
			},
		},
	}
}

func addCommand(name, args, usage, example string) *cli.Command {
	return &cli.Command{
		Name: name, ArgsUsage: args, Usage: usage, Description: "Example:\n  admit policy " + name + " " + example,
		Action: func(c *cli.Context) error {
			entries, err := admit.ParseEntries(rules[name], c.Args().Slice())
			if err != nil {
				return cmdline.WithCode(err, cmdline.Usage)
			}
			return admit.Add(c.Context, cmdline.DBPath(c), entries, cmdline.NewLog(c))
		},
	}
}

func remove(c *cli.Context) error {
	words := c.Args().Slice()
	rule, named := rules[c.Args().First()]
	if named {
		words = words[1:]
	} else {
		rule = scope.ExcludeID // It reads both ids and kinds.
	}
	entries, err := admit.ParseEntries(rule, words)
	if err != nil {
		return cmdline.WithCode(err, cmdline.Usage)
	}
	for i := 0; !named && i < len(entries); i++ {
		entries[i].Rule = ""
	}
	return admit.Remove(c.Context, cmdline.DBPath(c), entries, cmdline.NewLog(c))
}

func show(c *cli.Context) error {
	if c.NArg() > 0 {
		return cmdline.Usagef("%q is not exclude, include-category, withhold or remove", c.Args().First())
	}
	out, err := cmdline.Output(c)
	if err != nil {
		return err
	}
	return admit.Show(c.Context, cmdline.DBPath(c), out, cmdline.NewLog(c))
}
