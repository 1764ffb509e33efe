package main

import (
	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/embed"
	"guildpipe/lib/progress"
)

func embeddingsCommand() *cli.Command {
	return &cli.Command{
		Name: "embeddings", Usage: "make the vectors that query search --semantic needs",
		Description: `Sends the text of messages that have no vector to an OpenAI-compatible endpoint, such as
Ollama's or llama.cpp's. There is no default endpoint. Direct messages, deleted messages and
channels that are out of scope are never sent. A later run sends only what is new or changed.

Examples:
  repair embeddings --url http://localhost:11434 --model nomic-embed-text
  GUILDPIPE_EMBED_KEY=... repair embeddings --url https://api.example.com/v1 --model small --limit 10000`,
		Flags: append(embed.Flags(),
			&cli.IntFlag{Name: "batch", Value: 64, Usage: "send `N` texts in a request"},
			&cli.IntFlag{Name: "limit", Usage: "send at most `N` texts in this run", DefaultText: "all"},
			cmdline.Switch("now", "also retry texts that are waiting after a refusal"),
		),
		Action: runEmbeddings,
	}
}

func runEmbeddings(c *cli.Context) (err error) {
	run := embed.Run{Batch: c.Int("batch"), Limit: c.Int("limit"), Retry: c.Bool("now")}
	if run.Batch < 1 || run.Batch > embed.MaxBatch {
		return cmdline.Usagef("--batch must be from 1 to %d", embed.MaxBatch)
	}
	if c.IsSet("limit") && run.Limit < 1 {
		return cmdline.Usagef("--limit must be at least 1")
	}
	if run.Client, err = embed.FromFlags(c); err != nil {
		return err
	}
	return locally(c, func(d *db.DB, r *progress.Reporter) error {
		run.DB, run.Progress, run.Refused = d, r.Show, r.Failed
		s, err := run.Do(c.Context)
		r.Infof("embedded %s; %s refused, %s left, %s waiting after a refusal", display.Plural(s.Embedded, "message"),
			display.Count(s.Refused), display.Count(s.Left.Ready), display.Count(s.Left.Waiting))
		if s.Left.Leased > 0 {
			r.Infof("another run holds %s; if it was killed, they are free again within %.0f minutes",
				display.Plural(s.Left.Leased, "message"), vectors.LeaseTime.Minutes())
		}
		return err
	})
}
