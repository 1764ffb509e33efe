package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive/find"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/query"
	"guildpipe/lib/search"
)

func searchCommand() *cli.Command {
	return &cli.Command{
		Name: "search", Usage: "find messages by their words", ArgsUsage: "WORD...",
		Description: `Finds messages that have every word, in any case, with or without accents.
"Quotes" make a phrase, a final * a prefix, and a leading - leaves a word out.
All else is plain text. Embeds, files, polls and quoted messages are searched too.

Examples:
  query search database migration
  query search '"out of memory"' --has file --context 2
  query search 'deploy*' -staging --author alice --since 7d
  query search 会議 --rank`,
		Flags: filterFlags(
			countFlag("limit", "n", "show at most `N` hits; 0 for all", 20),
			countFlag("context", "C", "show `N` messages before and after each hit", 0),
			switchFlag("rank", "best match first, not newest first"),
		),
		Action: runSearch,
	}
}

func runSearch(c *cli.Context) (err error) {
	s := query.Search{Limit: c.Int("limit"), Context: c.Int("context")}
	if s.Selection, err = selectionOf(c); err != nil {
		return err
	}
	typed := strings.Join(c.Args().Slice(), " ")
	switch {
	case strings.TrimSpace(typed) == "":
		return cmdline.Usagef("give some words to look for; query messages lists messages without any")
	case c.Bool("rank") && s.Deleted != find.HideDeleted:
		return cmdline.Usagef("deleted messages are not indexed, so they cannot be ranked; leave out --rank")
	}
	if s.Words, err = search.Parse(typed); err != nil {
		return cmdline.WithCode(err, cmdline.Usage)
	}
	return read(c, func(r *query.Reader) error {
		if c.Bool("rank") {
			s.Ranker = r.ByRelevance
		}
		return r.Search(c.Context, s)
	})
}
