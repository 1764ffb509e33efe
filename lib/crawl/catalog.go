package crawl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/permission"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

// errRepeats is a page that does not get past its cursor.
var errRepeats = &discord.BodyError{Problem: "a page repeats what came before it"}

// standing is what decides the bot's permissions in one guild.
type standing struct {
	guild permission.Guild
	bot   permission.Member
	at    time.Time // when the first request for it began
}

// listing is a guild whose channels have been listed.
type listing struct {
	guild   snowflake.ID
	parents []*node // the channels whose archived threads can be listed
	active  bool    // its active threads were listed
}

// catalog emits a guild with its channels and active threads. It returns nil if
// it cannot prove the bot's permissions, and then no channel there has any.
func (p *pass) catalog(ctx context.Context, guild snowflake.ID) (*listing, error) {
	work, at := failure.Catalog(failure.Guild, guild, ""), time.Now()
	raw, _, err := p.Guild(ctx, guild)
	if Lost(err) {
		return nil, p.lose(guild, at, err)
	}
	s := standing{guild: permission.ParseGuild(raw), at: at}
	if err == nil {
		s.bot, err = p.listChannels(ctx, guild)
	}
	if stop := p.finish(ctx, work, at, err); stop != nil || err != nil {
		return nil, stop
	}

	at = time.Now()
	active, err := p.ActiveThreads(ctx, guild)
	for _, thread := range active {
		p.see(thread)
	}
	l := &listing{guild: guild, active: err == nil}
	if err := p.finish(ctx, failure.Catalog(failure.ActiveThreads, guild, ""), at, err); err != nil {
		return nil, err
	}
	if err := p.lookUpParents(ctx, guild); err != nil {
		return nil, err
	}
	if err := p.lookUpDropped(ctx, guild, false, func(*node) bool { return true }); err != nil {
		return nil, err
	}
	l.parents, err = p.weigh(guild, s)
	return l, err
}

// Guild fetches a guild with its roles, and emits it.
func (c *Crawler) Guild(ctx context.Context, id snowflake.ID) (raw string, at time.Time, err error) {
	reply, err := c.Client.Guild(ctx, id)
	if err == nil && (message.IDOf(gjson.Get(reply.Raw, "id")) != id || !gjson.Get(reply.Raw, "roles").IsArray()) {
		err = &discord.BodyError{Problem: "not the guild that was asked for, with its roles"}
	}
	if err != nil {
		return "", reply.At, err
	}
	return reply.Raw, reply.At, c.Emit(&stream.Record{Kind: stream.Guild, At: reply.At, GuildID: id, Raw: reply.Raw})
}

// Lost reports whether the answer to a guild request says that the bot is not in it.
func Lost(err error) bool {
	return discord.IsRefused(err) || discord.IsUnknown(err, discord.UnknownGuild)
}

// listChannels emits a guild's channels, and returns the bot's membership.
func (p *pass) listChannels(ctx context.Context, guild snowflake.ID) (permission.Member, error) {
	member, err := p.Client.Member(ctx, guild, p.bot.ID)
	if err == nil && !gjson.Get(member.Raw, "roles").IsArray() {
		err = &discord.BodyError{Problem: "a member without roles"}
	}
	if err != nil {
		return permission.Member{}, fmt.Errorf("reading the bot's roles: %w", err)
	}
	reply, err := p.Client.Channels(ctx, guild)
	if err != nil {
		return permission.Member{}, fmt.Errorf("listing channels: %w", err)
	}
	channels, err := p.emitChannels(gjson.Parse(reply.Raw), guild, reply.At)
	for _, c := range channels {
		p.see(c)
	}
	return permission.ParseMember(p.bot.ID, member.Raw), err
}

// emitChannels emits a list. An entry without an id names nothing that could be
// asked for, and is passed over with a warning.
func (c *Crawler) emitChannels(list gjson.Result, guild snowflake.ID, at time.Time) ([]channel.Channel, error) {
	if !list.IsArray() {
		return nil, &discord.BodyError{Problem: "it holds no list of threads"}
	}
	var channels []channel.Channel
	for _, entry := range list.Array() {
		found, err := channel.Parse(entry.Raw, guild)
		if err != nil {
			c.Log.Warnf("guild %s: %v", guild, err)
			continue
		}
		if err := c.emitChannel(found, at); err != nil {
			return nil, err
		}
		channels = append(channels, found)
	}
	return channels, nil
}

// weigh works out the bot's access to each channel, marks those that it may not
// read, and returns those whose archived threads it can list.
func (p *pass) weigh(guild snowflake.ID, s standing) (parents []*node, err error) {
	var readable, refused int
	for _, n := range p.inGuild(guild) {
		if n.raw == "" {
			continue
		}
		n.barredAt = p.mark(n).At
		n.opened = p.stored.closed[n.id] && s.guild.EveryoneReads(n.raw, "")
		n.access, n.basis, n.raw = s.guild.Access(s.bot, n.raw), s.guild.Fingerprint(s.bot, n.raw), ""
		content := n.kind.HoldsMessages() || n.kind.HoldsThreads()
		switch {
		case !p.wanted(n):
		case content && n.access.Known && !n.access.Reads():
			refused++
			err = p.markUnreadable(n, s.at)
		case !n.kind.HoldsMessages(): // No history request will ever clear its mark.
			err = p.remember(n, statekey.Unavailable, "", "", s.at)
		}
		if err != nil {
			return nil, err
		}
		if content && n.access.Reads() {
			readable++
			if n.kind.HoldsThreads() && p.wanted(n) {
				parents = append(parents, n)
			}
		}
	}
	if readable == 0 && refused > 0 {
		p.Log.Warnf("guild %s: the bot may read none of its channels; give its role View Channels and Read Message History", guild)
	}
	return parents, nil
}

// markUnreadable records a channel that is not even asked for, since without
// history permission Discord answers as if it were empty.
func (p *pass) markUnreadable(n *node, at time.Time) error {
	value, lacks := statekey.MissingHistory, "Read Message History"
	switch {
	case !n.access.Bits.Has(permission.View):
		value, lacks = statekey.MissingAccess, "View Channel"
	case n.access.Bits.Has(permission.History):
		lacks = "Connect"
	}
	// A channel hidden from the bot is ordinary. One that it sees but cannot
	// read is more likely a mistake, and is worth one warning.
	say := p.Log.Infof
	if p.insists() || value == statekey.MissingHistory && p.mark(n).Value != value {
		say = p.Log.Warnf
	}
	say("channel %s is not collected; give the bot %s there", n.id, lacks)
	return errors.Join(p.remember(n, statekey.Unavailable, value, n.basis, at), p.settleChannel(n, failure.AccessRefused))
}

// lookUpParents fetches channels that are known only as a listed thread's parent.
// If that fails, planning records it as the thread's failure.
func (p *pass) lookUpParents(ctx context.Context, guild snowflake.ID) error {
	asked := map[snowflake.ID]bool{}
	for _, n := range p.inGuild(guild) {
		if !n.seen || !n.kind.IsThread() || n.parent == "" || p.nodes[n.parent] != nil || asked[n.parent] {
			continue
		}
		asked[n.parent] = true
		if parent, _, err := p.Lookup(ctx, guild, n.parent); err == nil {
			p.see(parent)
		} else if err := EndsRun(ctx, err); err != nil {
			return err
		}
	}
	return nil
}

// lookUpDropped makes one exact lookup of each collected channel, or thread, that
// was expected on a list and was not there, or whose last lookup failed.
func (p *pass) lookUpDropped(ctx context.Context, guild snowflake.ID, threads bool, expected func(*node) bool) error {
	var dropped []*node
	for _, n := range p.inGuild(guild) {
		work := failure.Catalog(failure.Channel, guild, n.id)
		failed := p.failed(work)
		switch {
		case n.seen:
			if err := p.succeed(work); err != nil {
				return err
			}
		case n.gone || n.kind.IsThread() != threads || !p.wanted(n):
		case failed || slices.Contains(p.Channels, n.id) || n.collected && expected(n) && !p.explained(n):
			dropped = append(dropped, n)
		case p.mark(n).Basis == unlisted:
			// An overlapping run may have recorded a failure after the mark was set.
			n.gone = true
			if err := p.settleChannel(n, goneReason(p.mark(n).Value)); err != nil {
				return err
			}
		}
	}
	return Each(ctx, dropped, func(ctx context.Context, n *node) error {
		found, at, err := p.Lookup(ctx, guild, n.id)
		switch {
		case Gone(err):
			return p.markGone(n, at, err)
		case err == nil:
			p.see(found)
		}
		return p.finish(ctx, failure.Catalog(failure.Channel, guild, n.id), at, err)
	})
}

// explained reports whether a channel's mark already says why no list has it. An
// Unknown Channel that is still pending says nothing yet.
func (p *pass) explained(n *node) bool {
	mark := p.mark(n)
	return p.holds(mark, unlisted) && (mark.Basis == unlisted || !p.failed(n.history()))
}

// markGone records a refusal or a 404 of an exact lookup. Neither is a deletion.
func (p *pass) markGone(n *node, at time.Time, answer error) error {
	n.gone = true
	say := p.Log.Infof
	if slices.Contains(p.Channels, n.id) {
		say = p.Log.Warnf
	}
	say("channel %s is no longer shown to the bot (%v); what is stored stays", n.id, answer)
	reason, err := p.MarkGone(n.id, at, answer)
	return errors.Join(err, p.settleChannel(n, reason))
}

// Gone reports whether the answer to an exact lookup says that the bot is no
// longer shown the channel.
func Gone(err error) bool {
	return discord.IsRefused(err) || discord.IsUnknown(err, discord.UnknownChannel)
}

// MarkGone sets the mark for such an answer, until the channel is listed again.
// It returns the reason for settling the channel's work.
func (c *Crawler) MarkGone(id snowflake.ID, at time.Time, answer error) (failure.Reason, error) {
	value := statekey.UnknownChannel
	if discord.IsRefused(answer) {
		value = statekey.MissingAccess
	}
	return goneReason(value), c.Set(statekey.Channel(id, statekey.Unavailable), value, unlisted, at)
}

func goneReason(mark string) failure.Reason {
	if mark == statekey.UnknownChannel {
		return failure.ProviderUnavailable
	}
	return failure.AccessRefused
}

// lose marks the channels of a guild that the bot is no longer in.
func (p *pass) lose(guild snowflake.ID, at time.Time, answer error) error {
	if _, known := p.stored.guilds[guild]; !known && slices.Contains(p.Guilds, guild) {
		return fmt.Errorf("--guild %s: the bot is not in it (%w); check the id, or invite the bot", guild, answer)
	}
	p.Log.Warnf("the bot is no longer in guild %s; what is stored stays, and inviting it again resumes collection", guild)
	for _, n := range p.inGuild(guild) {
		if n.collected {
			if err := p.remember(n, statekey.Unavailable, statekey.MissingAccess, guildLeft, at); err != nil {
				return err
			}
		}
	}
	for work := range p.stored.pending {
		if work.GuildID == guild {
			if err := p.settleWork(work, failure.AccessRefused); err != nil {
				return err
			}
		}
	}
	return nil
}
