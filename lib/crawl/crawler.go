// Package crawl turns what Discord's REST API holds into stream records.
//
// It keeps no state of its own. Each pass compares Discord's catalog with what
// the archive has committed, and fetches the difference.
package crawl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/gate"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

// Crawler is one run's access to Discord, the archive and the output. It is
// safe for concurrent use, and can make any number of passes.
type Crawler struct {
	Client *discord.Client
	Gate   *gate.Gate
	Log    *cmdline.Log
	// Yield, if set, is called before each page is written, and may hold it back.
	Yield func()

	out       *stream.Writer
	bot       atomic.Pointer[discord.Bot]
	downloads chan struct{}

	emitting sync.Mutex // keeps the gate's observations in stream order
	ancestry ancestry
}

// New returns a Crawler that writes to out.
func New(client *discord.Client, view *gate.Gate, out *stream.Writer, log *cmdline.Log) *Crawler {
	return &Crawler{Client: client, Gate: view, Log: log, out: out, downloads: make(chan struct{}, maxDownloads),
		ancestry: ancestry{failed: map[snowflake.ID]failedLookup{}}}
}

// Run is a whole run of a source around work. It writes no end record if work
// fails, and returns cmdline.ErrDegraded if a failure was left pending.
func Run(ctx context.Context, env Environment, source stream.Source, work func(context.Context, *Crawler) error) error {
	view := gate.New(env.Archive)
	defer view.Close()
	done := make(chan error, 1)
	go func() {
		out := stream.NewWriter(env.Out, source)
		err := work(ctx, New(env.Client, view, out, env.Log))
		switch {
		case ctx.Err() != nil:
			done <- errors.Join(ctx.Err(), out.End(stream.Interrupted))
		case err != nil:
			_ = out.Flush() // err says more, and the missing end record fails the pipeline.
			done <- err
		default:
			done <- cmdline.Finish(out.Degraded(), out.End(stream.OK))
		}
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(time.Second): // Cancelling does not wake a write to a full pipe.
		return ctx.Err()
	}
}

// Environment is what a source is connected to.
type Environment struct {
	Client  *discord.Client
	Archive string // the path
	Out     io.Writer
	Log     *cmdline.Log
}

// Bot returns who the bot is, as of the latest pass.
func (c *Crawler) Bot(ctx context.Context) (discord.Bot, error) {
	if bot := c.bot.Load(); bot != nil {
		return *bot, nil
	}
	return c.refreshBot(ctx)
}

func (c *Crawler) refreshBot(ctx context.Context) (discord.Bot, error) {
	bot, err := c.Client.Bot(ctx)
	if err == nil {
		c.bot.Store(&bot)
	}
	return bot, err
}

// Emit writes a record, and shows it to the gate so that later scope decisions
// take it into account.
func (c *Crawler) Emit(record *stream.Record) error {
	if record.At.IsZero() {
		record.At = time.Now()
	}
	if record.Kind == stream.Page && c.Yield != nil {
		c.Yield()
	}
	c.emitting.Lock()
	defer c.emitting.Unlock()
	c.Gate.Observe(record)
	return local(c.out.Write(record))
}

// Degraded reports whether the run has recorded a failure that it has not settled.
func (c *Crawler) Degraded() bool { return c.out.Degraded() }

// Fail records that work failed with cause, in an attempt that began at the
// given time. It returns an error only if the run cannot go on.
func (c *Crawler) Fail(ctx context.Context, work failure.Work, at time.Time, cause error) error {
	failed, err := c.record(ctx, work, at, cause)
	switch {
	case err != nil:
		return err
	case discord.IsFatal(cause):
		return cause
	}
	c.Log.Warnf("%s: %s", describe(work), failed.Message)
	return c.Outage()
}

// Outage returns an error, which Conclude accepts, once nothing gets through any more.
func (c *Crawler) Outage() error {
	if c.Client.Failing() {
		return errOutage
	}
	return nil
}

func (c *Crawler) record(ctx context.Context, work failure.Work, at time.Time, cause error) (*failure.Failure, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if _, ok := errors.AsType[*localError](cause); ok {
		return nil, cause
	}
	failed := failure.New(work, cause)
	return failed, c.Emit(&stream.Record{Kind: stream.Failure, At: at, Failure: failed})
}

// Resolve settles the failure of work that was last seen at generation.
func (c *Crawler) Resolve(work failure.Work, generation time.Time, reason failure.Reason) error {
	return c.Emit(&stream.Record{Kind: stream.Outcome, Outcome: &stream.Resolution{Work: &work, Generation: generation, Reason: reason}})
}

// Set writes a checkpoint. An empty value removes the key.
func (c *Crawler) Set(key statekey.Key, value, basis string, at time.Time) error {
	return c.Emit(&stream.Record{Kind: stream.Checkpoint, At: at, Checkpoint: &stream.State{Key: key, Value: value, Basis: basis}})
}

// Conclude turns an error that only means "not now" into a warning. The failure
// behind it is already recorded, so the run ends whole and degraded.
func (c *Crawler) Conclude(err error) error {
	if _, waiting := errors.AsType[*discord.WaitError](err); waiting || errors.Is(err, errOutage) {
		c.Log.Warnf("stopped early: %v", err)
		return nil
	}
	return err
}

// localError is a fault of the archive or the output. It is not Discord's, so
// it ends the run and is not recorded as work to retry.
type localError struct{ error }

func (e *localError) Unwrap() error { return e.error }

func local(err error) error {
	if err == nil {
		return nil
	}
	return &localError{err}
}

func describe(work failure.Work) string {
	var place string
	switch {
	case work.MessageID != "":
		place = fmt.Sprintf("message %s in channel %s", work.MessageID, work.ChannelID)
	case work.ChannelID != "":
		place = "channel " + string(work.ChannelID)
	case work.GuildID != "":
		place = "guild " + string(work.GuildID)
	default:
		return "the bot"
	}
	if part := failure.Part(work.RelatedID); work.Operation == failure.SyncCatalog && part != failure.Guild && part != failure.Channel {
		return strings.ReplaceAll(work.RelatedID, "_", " ") + " of " + place
	}
	return place
}
