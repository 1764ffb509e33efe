// Package tail turns the Gateway's dispatches into stream records, and has REST
// fill whatever the Gateway may have left out.
//
// The goroutine that reads the connection only queues. Behind it, four lanes
// keep slow work from holding up the rest:
//
//	inbox      every dispatch, in order; it never waits for Discord
//	parked     a channel's dispatches, in order, while its ancestry is looked up
//	errands    refetches and downloads, in any order, each fenced by its time
//	deletions  those of channels, each waiting by itself for the errands under it
package tail

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"guildpipe/lib/crawl"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/gateway"
	"guildpipe/lib/stream"
)

const (
	errandWorkers = 8
	// drainTime is how long what was received is still passed on after a signal.
	// The later stages got the same signal, and read on for a little longer.
	drainTime = 400 * time.Millisecond
)

// Options are those of each catch-up, and the tail's own.
type Options struct {
	crawl.Options
	// For is how long to listen, or 0 for no limit.
	For time.Duration
	// RepairEvery is the longest rest between two repairs.
	RepairEvery time.Duration
}

type tail struct {
	*crawl.Crawler
	options  Options
	bot      discord.Bot
	filter   filter
	status   *status
	schedule *schedule

	dir                               string // for the lanes' backlog
	inbox, parked, errands, deletions lane

	waiting    tally    // parked events
	unfinished tally    // errands, queued or running
	running    sync.Map // a set of *runningErrand
	sifting    sync.Mutex
	lookups    lookups
	arrivals   arrivals
}

// Run follows the Gateway until ctx ends, the time is up, or going on is of no use.
func Run(ctx context.Context, env crawl.Environment, options Options) error {
	owner, err := own(env.Archive)
	if err != nil {
		return err
	}
	defer owner.Close()
	dir := filepath.Dir(owner.Path())
	return crawl.Run(ctx, env, stream.FromTail, func(ctx context.Context, crawler *crawl.Crawler) error {
		t := &tail{Crawler: crawler, options: options, status: newStatus(), schedule: newSchedule(options.RepairEvery),
			dir: dir, inbox: newLane(dir), parked: newLane(dir), errands: newLane(dir), deletions: newLane(dir), lookups: lookups{}}
		crawler.Yield = t.yield
		err := t.begin(ctx)
		if err == nil {
			err = t.follow(ctx)
		}
		if ctx.Err() != nil {
			err = nil
		}
		t.status.end(err)
		return errors.Join(err, t.report(), t.inbox.Close(), t.parked.Close(), t.errands.Close(), t.deletions.Close())
	})
}

// begin finds out what can be known to be wrong before connecting.
func (t *tail) begin(ctx context.Context) (err error) {
	at := time.Now()
	if t.bot, err = t.Bot(ctx); err != nil {
		return t.Abort(ctx, at, err)
	}
	if !t.bot.Content {
		lack := failure.New(failure.Catalog(failure.ContentIntent, "", ""), crawl.ErrNoContent)
		return errors.Join(crawl.ErrNoContent, t.Emit(&stream.Record{Kind: stream.Failure, At: at, Failure: lack}))
	}
	if !t.bot.Members {
		t.MembersRefused()
	}
	t.filter, err = t.newFilter(ctx)
	return err
}

// follow runs every part of the tail, and winds them down from the connection
// onwards, so that each passes on what it holds.
func (t *tail) follow(ctx context.Context) error {
	// Requests end with online. The lanes need none in order to drain.
	online, disconnect := context.WithCancel(ctx)
	defer disconnect()
	draining, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, abandon) })()

	var cause error
	var first sync.Once
	check := func(err error) {
		if err != nil && !errors.Is(err, context.Canceled) {
			first.Do(func() { cause = err })
			disconnect()
		}
	}
	var inbox, parked, errands, deletions, repairs, reports sync.WaitGroup
	inbox.Go(func() { check(t.inbox.each(draining, online, t.route)) })
	parked.Go(func() { check(t.parked.each(draining, online, t.unpark)) })
	for range errandWorkers {
		errands.Go(func() { check(t.errands.each(draining, online, t.runErrand)) })
	}
	deletions.Go(func() {
		check(t.deletions.each(draining, online, func(online context.Context, e event) error {
			deletions.Go(func() { check(t.postpone(draining, online, e)) })
			return nil
		}))
	})
	repairs.Go(func() { check(t.keepRepairing(online)) })
	reports.Go(func() { check(t.keepReporting(online)) })

	check(t.listen(online))
	t.inbox.Seal()
	inbox.Wait()
	t.schedule.close()
	t.parked.Seal()
	parked.Wait()
	t.deletions.Seal()
	deletions.Wait()
	t.errands.Seal()
	errands.Wait()
	repairs.Wait()
	disconnect()
	reports.Wait()
	if left := t.backlog(); left > 0 {
		t.Log.Warnf("stopped with %d events not passed on; the next run reads their messages by REST", left)
	}
	return cause
}

// listen returns once no more dispatches will come.
func (t *tail) listen(online context.Context) error {
	ctx := online
	if t.options.For > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(online, t.options.For)
		defer cancel()
	}
	config := t.Client.Config()
	err := gateway.Run(ctx, gateway.Config{
		Token: config.Token, API: config.API, Locate: t.locate, Members: t.bot.Members, Paced: config.Rate > 0,
	}, t)
	if why, never := t.status.neverConnected(); err == nil && online.Err() == nil && never {
		return fmt.Errorf("the time ran out before the Gateway was reached (%s); check that WebSocket connections get through", why)
	}
	return err
}

func (t *tail) locate(ctx context.Context) (string, error) {
	reply, err := t.Client.Gateway(ctx)
	if errors.Is(err, discord.ErrBadToken) {
		return "", &gateway.FatalError{Err: err}
	}
	return reply.Raw, err
}

func (t *tail) backlog() int {
	return t.inbox.Len() + t.parked.Len() + t.errands.Len() + t.deletions.Len()
}

// yield holds a page of history back while live events wait, though not for so
// long that a busy guild would never catch up.
func (t *tail) yield() {
	for until := time.Now().Add(time.Second); t.inbox.Len() > 0 && time.Now().Before(until); {
		time.Sleep(5 * time.Millisecond)
	}
}
