package main

import (
	"errors"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/textrepair"
	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/embed"
	"guildpipe/lib/snowflake"
)

func textCommand() *cli.Command {
	return &cli.Command{
		Name: "text", Usage: "derive the searchable text of messages that lack it",
		Description: `Projects messages that were loaded without project, or that come from an older archive,
from their stored JSON and stored attachment text. It needs no token and fetches nothing, can
run beside a tail, and goes on where it was stopped. Channels that are out of scope are skipped
until they return.

Examples:
  repair text
  repair text --db old.db --verbose`,
		Action: func(c *cli.Context) error {
			return locally(c, func(d *db.DB, r *reporter) error {
				run := textrepair.Run{DB: d, Progress: func(scanned int) { r.progress(scanned, -1) }, Rejected: r.failed}
				n, err := run.Do(c.Context)
				r.Infof("scanned %s: %s changed, %s reused, %s out of scope, %s without Discord's JSON, %s rejected",
					display.Plural(n.Scanned, "message"), display.Count(n.Changed), display.Count(n.Reused),
					display.Count(n.SkippedScope), display.Count(n.SkippedReceipt), display.Count(n.Rejected))
				return err
			})
		},
	}
}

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
	return locally(c, func(d *db.DB, r *reporter) error {
		run.DB, run.Progress, run.Refused = d, r.progress, r.failed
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

// locally runs work that commits directly to the archive.
func locally(c *cli.Context, work func(*db.DB, *reporter) error) error {
	if err := cmdline.NoArguments(c); err != nil {
		return err
	}
	d, err := archive.OpenExisting(c.Context, cmdline.DBPath(c))
	if err != nil {
		return err
	}
	r := &reporter{Log: cmdline.NewLog(c)}
	d.Notef = r.Infof
	err = errors.Join(work(d, r), d.Close())
	if r.failures > namedFailures {
		r.Warnf("and %s more; query status lists them", display.Count(r.failures-namedFailures))
	}
	return cmdline.Finish(r.failures > 0, err)
}

// namedFailures is how many messages a run names on stderr.
const namedFailures = 10

type reporter struct {
	*cmdline.Log
	bar      *progressbar.ProgressBar
	failures int
}

func (r *reporter) failed(id snowflake.ID, cause error) {
	if r.failures++; r.failures <= namedFailures {
		r.Warnf("message %s: %v", id, cause)
	}
}

// progress shows a count on a terminal. A total of -1 is not known. The next line of the log erases it.
func (r *reporter) progress(done, total int) {
	out := r.Terminal()
	if out == nil || total == 0 {
		return
	}
	if r.bar == nil {
		r.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(20), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetDescription("messages"))
	}
	_ = r.bar.Set(done) // It fails only past the total, when work has arrived meanwhile.
}
