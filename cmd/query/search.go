package main

import (
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive/find"
	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/embed"
	"guildpipe/lib/query"
	"guildpipe/lib/search"
	"guildpipe/lib/text"
)

func searchCommand() *cli.Command {
	return &cli.Command{
		Name: "search", Usage: "find messages by their words", ArgsUsage: cmdline.Words,
		Description: `Finds messages that have every word, in any case, with or without accents.
"Quotes" make a phrase, a final * a prefix, and a leading - leaves a word out.
All else is plain text. Embeds, files, polls and quoted messages are searched too.

Examples:
  query search database migration
  query search '"out of memory"' --has file --context 2
  query search 'deploy*' -staging --author alice --since 7d
  query search 会議 --rank
  query search --semantic late release --url http://localhost:11434 --model nomic-embed-text`,
		Flags: append(filterFlags(
			countFlag("limit", "n", "show at most `N` hits; 0 for all", 20),
			countFlag("context", "C", "show `N` messages before and after each hit", 0),
			cmdline.Switch("rank", "best match first, not newest first"),
			cmdline.Switch("semantic", "rank by meaning, with the vectors that repair embeddings made"),
		), embed.Flags()...),
		Action: runSearch,
	}
}

func runSearch(c *cli.Context) (err error) {
	s := query.Search{Limit: c.Int("limit"), Context: c.Int("context")}
	if s.Selection, err = selectionOf(c); err != nil {
		return err
	}
	for _, word := range c.Args().Slice() {
		// After a word, -n5 would quietly leave out messages that say "n5".
		if flag := strings.TrimRight(word, "0123456789"); flag != word && (flag == "-n" || flag == "-C") {
			return cmdline.Usagef(`write %s %s with a space, or -'"%s"' to leave that word out`, flag, word[len(flag):], word[1:])
		}
	}
	typed := strings.Join(c.Args().Slice(), " ")
	switch {
	case strings.TrimSpace(typed) == "":
		return cmdline.Usagef("give some words to look for; query messages lists messages without any")
	case c.Bool("rank") && c.Bool("semantic"):
		return cmdline.Usagef("--rank and --semantic are two orders; choose one")
	case (c.Bool("rank") || c.Bool("semantic")) && s.Deleted != find.HideDeleted:
		return cmdline.Usagef("deleted messages cannot be ranked; search for them by words, newest first")
	case c.Bool("semantic"):
		return searchByMeaning(c, s, typed)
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

func searchByMeaning(c *cli.Context, s query.Search, typed string) error {
	client, err := embed.FromFlags(c)
	if err != nil {
		return err
	}
	vector := sync.OnceValues(func() (vectors.Vector, error) { return client.Text(c.Context, text.Clean(typed)) })
	go func() { _, _ = vector() }() // The endpoint works while the archive is opened.
	s.Ranker = query.ByMeaning(client.Model, vector)
	return read(c, func(r *query.Reader) error { return r.Search(c.Context, s) })
}
