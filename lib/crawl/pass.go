package crawl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// workers is how many channels, and again how many threads, are read at once:
// enough for 50 requests a second when each takes 300 ms. Each holds one page
// while the output blocks.
const workers = 16

// pass is one comparison of Discord with the archive.
type pass struct {
	*Crawler
	Options
	bot      discord.Bot
	stored   *stored
	estimate progress

	mu    sync.Mutex // guards nodes while lists are read, and stored.pending and .state
	nodes map[snowflake.ID]*node
}

// Pass emits the catalog, the members if they are due, every uncovered range of
// history and the rechecks. What goes wrong in one place is recorded, and the
// rest goes on; an error means that the pass as a whole could not.
func (c *Crawler) Pass(ctx context.Context, options Options) error {
	if options.Narrowed() {
		c.out.Narrow()
	}
	p := &pass{Crawler: c, Options: options}
	return c.Conclude(p.run(ctx))
}

func (p *pass) run(ctx context.Context) (err error) {
	if p.stored, p.nodes, err = p.readArchive(ctx); err != nil {
		return err
	}
	guilds, err := p.begin(ctx)
	if err != nil {
		return err
	}
	var listings []listing
	for _, guild := range guilds {
		found, err := p.catalog(ctx, guild)
		if err != nil {
			return err
		}
		if found != nil {
			listings = append(listings, *found)
		}
	}
	if intent := failure.Catalog(failure.ContentIntent, "", ""); !p.CatalogOnly && !p.bot.Content {
		p.CatalogOnly, err = true, p.Fail(ctx, intent, time.Now(), ErrNoContent)
	} else if p.bot.Content {
		err = p.succeed(intent)
	}
	if err != nil {
		return err
	}
	return p.collect(ctx, listings)
}

// collect reads the channels' history at once, beside the members and the lists
// of threads: a long history is bound by its own rate limit, and cannot wait.
func (p *pass) collect(ctx context.Context, listings []listing) error {
	channels, err := p.plan(ctx, false)
	if err != nil {
		return err
	}
	p.estimate.add(channels)
	var threads []*job
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return p.history(running, channels) })
	group.Go(func() error {
		return Each(running, listings, func(ctx context.Context, l listing) error { return p.members(ctx, l.guild) })
	})
	group.Go(func() (err error) {
		for _, l := range listings {
			if err := p.threads(running, l); err != nil {
				return err
			}
		}
		if threads, err = p.plan(running, true); err != nil {
			return err
		}
		p.estimate.add(threads)
		p.estimate.reveal()
		return p.history(running, threads)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	stale, err := p.planStale(ctx, slices.Concat(channels, threads))
	if err != nil {
		return err
	}
	p.estimate.add(stale)
	return p.history(ctx, stale)
}

// begin checks the bot, and returns the guilds to read.
func (p *pass) begin(ctx context.Context) (guilds []snowflake.ID, err error) {
	at, work := time.Now(), failure.Catalog(failure.Bot, "", "")
	if p.bot, err = p.refreshBot(ctx); err == nil {
		guilds = p.Guilds
		if len(p.Guilds) == 0 && len(p.Channels) == 0 {
			guilds, err = p.allGuilds(ctx)
		}
	}
	if err != nil {
		return nil, p.Abort(ctx, at, err)
	}
	if err := p.succeed(work); err != nil || len(p.Channels) == 0 {
		return guilds, err
	}
	return p.guildsOfChannels(ctx)
}

// Abort records that the bot could not begin its work, and returns cause.
func (c *Crawler) Abort(ctx context.Context, at time.Time, cause error) error {
	if _, err := c.record(ctx, failure.Catalog(failure.Bot, "", ""), at, cause); err != nil {
		return err
	}
	return cause
}

// allGuilds returns the bot's guilds, and those that it was in before: each of
// these gets the exact lookup that anything gets on dropping off a list.
func (p *pass) allGuilds(ctx context.Context) ([]snowflake.ID, error) {
	var guilds []snowflake.ID
	for after := int64(0); ; {
		reply, err := p.Client.Guilds(ctx, after)
		if err != nil {
			return nil, fmt.Errorf("listing the bot's guilds: %w", err)
		}
		page, before := gjson.Parse(reply.Raw).Array(), after
		for _, guild := range page {
			if id := message.IDOf(guild.Get("id")); id.Int() > before {
				guilds, after = append(guilds, id), max(after, id.Int())
			}
		}
		if len(page) > 0 && after == before {
			return nil, fmt.Errorf("listing the bot's guilds: %w", errRepeats)
		}
		if len(page) < discord.GuildsPerPage {
			break
		}
	}
	if len(guilds) == 0 {
		p.Log.Warnf("the bot is in no guild; invite it with View Channels and Read Message History")
	}
	former := map[snowflake.ID]bool{}
	for _, n := range p.nodes {
		if n.collected && p.stored.guilds[n.guild] && p.mark(n).Value == "" {
			former[n.guild] = true
		}
	}
	for work := range p.stored.pending {
		if work.GuildID != "" {
			former[work.GuildID] = true
		}
	}
	guilds = slices.AppendSeq(guilds, maps.Keys(former))
	slices.SortFunc(guilds, snowflake.Compare)
	return slices.Compact(guilds), nil
}

// guildsOfChannels finds where the named channels are.
func (p *pass) guildsOfChannels(ctx context.Context) ([]snowflake.ID, error) {
	var guilds []snowflake.ID
	for _, id := range p.Channels {
		if p.nodes[id] == nil {
			found, _, err := p.Lookup(ctx, "", id)
			switch {
			case discord.IsRefused(err):
				p.Log.Warnf("channel %s: the bot may not see it; give it View Channel and Read Message History there", id)
				continue
			case discord.IsUnknown(err, discord.UnknownChannel):
				return nil, fmt.Errorf("--channel %s: Discord knows no such channel; check the id", id)
			case err != nil:
				return nil, p.Abort(ctx, time.Now(), fmt.Errorf("--channel %s: %w", id, err))
			}
			p.see(found)
		}
		guild := p.nodes[id].guild
		if len(p.Guilds) > 0 && !slices.Contains(p.Guilds, guild) {
			return nil, cmdline.Usagef("--channel %s is in guild %s, which --guild leaves out", id, guild)
		}
		if !slices.Contains(guilds, guild) {
			guilds = append(guilds, guild)
		}
	}
	return guilds, nil
}

// succeed settles work if it had failed before.
func (p *pass) succeed(work failure.Work) error {
	reason := failure.Succeeded
	if work.Operation == failure.SyncCatalog {
		reason = failure.MetadataReconciled
	}
	return p.settleWork(work, reason)
}

func (p *pass) settleWork(work failure.Work, reason failure.Reason) error {
	p.mu.Lock()
	entry, pending := p.stored.pending[work]
	delete(p.stored.pending, work)
	p.mu.Unlock()
	if !pending {
		return nil
	}
	return p.Resolve(work, entry.LastSeen, reason)
}

// settleChannel settles all that a pass could do for a channel.
func (p *pass) settleChannel(n *node, reason failure.Reason) error {
	return errors.Join(p.settleWork(n.history(), reason),
		p.settleWork(failure.Catalog(failure.ArchivedThreads, n.guild, n.id), reason),
		p.settleWork(failure.Catalog(failure.Channel, n.guild, n.id), reason))
}

// failed reports whether work is pending.
func (p *pass) failed(work failure.Work) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, pending := p.stored.pending[work]
	return pending
}

// finish records how work went.
func (p *pass) finish(ctx context.Context, work failure.Work, at time.Time, err error) error {
	if err != nil {
		return p.Fail(ctx, work, at, err)
	}
	return p.succeed(work)
}

// errOutage ends a pass in which nothing gets through any more.
var errOutage = errors.New("Discord keeps failing; the next run takes up what is left") //nolint:staticcheck // A proper name.

// Each runs fn for the items, several at once and starting in order. The first
// error stops the rest.
func Each[T any](ctx context.Context, items []T, fn func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	queue := make(chan T, len(items))
	for _, item := range items {
		queue <- item
	}
	close(queue)
	for range min(workers, len(items)) {
		group.Go(func() error {
			for item := range queue {
				if err := fn(running, item); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
