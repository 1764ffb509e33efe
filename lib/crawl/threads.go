package crawl

import (
	"context"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/permission"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
	"guildpipe/lib/statekey"
)

// overlap is added to a time cursor, which is exclusive, so that threads that
// were archived in the same instant as a page's last are not skipped.
const overlap = time.Millisecond

// ActiveThreads fetches a guild's active threads, and emits them.
func (c *Crawler) ActiveThreads(ctx context.Context, guild snowflake.ID) ([]channel.Channel, error) {
	reply, err := c.Client.ActiveThreads(ctx, guild)
	if err != nil {
		return nil, err
	}
	return c.emitChannels(gjson.Get(reply.Raw, "threads"), guild, reply.At)
}

// threads emits a guild's archived threads, and looks up those on neither list.
func (p *pass) threads(ctx context.Context, l listing) error {
	if err := Each(ctx, l.parents, p.archivedThreads); err != nil {
		return err
	}
	return p.lookUpDropped(ctx, l.guild, true, func(n *node) bool {
		if n.archived {
			return p.withinScan(n)
		}
		return l.active
	})
}

// archivedThreads lists a channel's archived threads, or remembers why not.
func (p *pass) archivedThreads(ctx context.Context, parent *node) error {
	work, at := failure.Catalog(failure.ArchivedThreads, parent.guild, parent.id), time.Now()
	// A refusal is remembered. Unknown Channel counts only once a lookup has agreed.
	memory := p.state(statekey.Channel(parent.id, statekey.ThreadCatalogUnavailable))
	if memory.Value == statekey.UnknownChannel {
		memory = p.mark(parent)
	}
	if !p.failed(work) && p.holds(memory, parent.basis) {
		return nil
	}
	parent.scanned = map[channel.Kind]time.Time{}
	err := p.scanByTime(ctx, parent, discord.PublicThreads, statekey.PublicThreadsAfter, channel.PublicThread, channel.AnnouncementThread)
	if parent.kind == channel.Text && !discord.IsRefused(err) && EndsRun(ctx, err) == nil {
		if private := p.privateThreads(ctx, parent); err == nil || EndsRun(ctx, private) != nil {
			err = private
		}
	}
	mark, reason := "", failure.MetadataReconciled
	switch {
	case discord.IsRefused(err):
		return errors.Join(p.refused(parent, statekey.ThreadCatalogUnavailable, parent.basis, at), p.settleWork(work, failure.AccessRefused))
	case discord.IsUnknown(err, discord.UnknownChannel):
		mark, reason = statekey.UnknownChannel, failure.ProviderUnavailable
	case err != nil:
		return p.Fail(ctx, work, at, err)
	}
	return errors.Join(p.remember(parent, statekey.ThreadCatalogUnavailable, mark, parent.basis, at), p.settleWork(work, reason))
}

// privateThreads lists all private threads if the bot may, and else those that
// it has joined.
func (p *pass) privateThreads(ctx context.Context, parent *node) error {
	at := time.Now()
	limit := p.state(statekey.Channel(parent.id, statekey.PrivateThreadsLimit))
	if parent.access.Bits.Has(permission.ManageThreads) && !p.holds(limit, parent.basis) {
		err := p.scanByTime(ctx, parent, discord.PrivateThreads, statekey.PrivateThreadsAfter, channel.PrivateThread)
		if err == nil {
			return p.remember(parent, statekey.PrivateThreadsLimit, "", "", at)
		}
		if !discord.IsRefused(err) {
			return err
		}
	}
	if err := p.remember(parent, statekey.PrivateThreadsLimit, statekey.JoinedOnly, parent.basis, at); err != nil {
		return err
	}
	// This list is in order of id, so no earlier scan can shorten it.
	for before := snowflake.ID(""); ; {
		threads, more, err := p.threadPage(ctx, parent, discord.JoinedThreads, string(before))
		if err != nil || !more {
			return err
		}
		previous := before
		for _, thread := range threads {
			if before == "" || snowflake.Compare(thread.ID, before) < 0 {
				before = thread.ID
			}
		}
		if before == previous {
			return errRepeats
		}
	}
}

// scanByTime reads a list back to where the last finished scan began. The
// checkpoint is Discord's own time, and follows the threads that it stands for.
func (p *pass) scanByTime(ctx context.Context, parent *node, list discord.ThreadList, topic statekey.Topic, kinds ...channel.Kind) error {
	key, began := statekey.Channel(parent.id, topic), time.Now()
	var known, newest, oldest, before time.Time
	// A time that was merged in or inherited stands for no scan of ours.
	if last := p.state(key); last.Basis == last.Value {
		known = stamp.Parse(last.Value)
	}
	for {
		cursor := ""
		if !before.IsZero() {
			cursor = before.Format("2006-01-02T15:04:05.000000-07:00")
		}
		threads, more, err := p.threadPage(ctx, parent, list, cursor)
		if err != nil {
			return err
		}
		previous := oldest
		for _, thread := range threads {
			newest = stamp.Later(thread.ArchivedAt, newest)
			if !thread.ArchivedAt.IsZero() && (oldest.IsZero() || thread.ArchivedAt.Before(oldest)) {
				oldest = thread.ArchivedAt
			}
		}
		if !more {
			oldest = time.Time{}
			break
		}
		if !oldest.IsZero() && oldest.Before(known) && p.Recheck != RecheckAll {
			break
		}
		switch {
		case !oldest.Equal(previous):
			before = oldest.Add(overlap)
		case before.After(oldest): // A whole page shares one instant.
			before = oldest
		default:
			return errRepeats
		}
	}
	for _, kind := range kinds {
		parent.scanned[kind] = oldest
	}
	if !newest.After(known) {
		return nil
	}
	return p.Set(key, stamp.Format(newest), stamp.Format(newest), began)
}

func (p *pass) threadPage(ctx context.Context, parent *node, list discord.ThreadList, before string) (threads []channel.Channel, more bool, err error) {
	reply, err := p.Client.ArchivedThreads(ctx, parent.id, list, before)
	if err != nil {
		return nil, false, err
	}
	threads, err = p.emitChannels(gjson.Get(reply.Raw, "threads"), parent.guild, reply.At)
	for _, thread := range threads {
		p.see(thread)
	}
	return threads, gjson.Get(reply.Raw, "has_more").Bool(), err
}

// withinScan reports whether a stored archived thread would have been on the
// part of its list that this pass read.
func (p *pass) withinScan(n *node) bool {
	parent := p.nodes[n.parent]
	if parent == nil {
		return false
	}
	after, scanned := parent.scanned[n.kind]
	return scanned && n.archivedAt.After(after)
}
