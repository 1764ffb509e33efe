package repair

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/crawl"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

func (p *pass) replayEvent(ctx context.Context, entry ledger.Entry) error {
	event, user := stream.EventOf(entry.Work)
	guild, channel := entry.Work.GuildID.Valid(), entry.Work.ChannelID.Valid()
	switch event {
	case stream.ChannelCreate, stream.ChannelUpdate, stream.ChannelDelete, stream.ThreadCreate, stream.ThreadUpdate, stream.ThreadDelete:
		if channel {
			return p.replayChannel(ctx, entry, event)
		}
	case stream.ThreadListSync:
		if guild {
			return p.replayActiveThreads(ctx, entry)
		}
	case stream.GuildUpdate, stream.GuildDelete, stream.RoleCreate, stream.RoleUpdate, stream.RoleDelete:
		if guild {
			return p.replayGuild(ctx, entry, event)
		}
	case stream.MemberAdd, stream.MemberUpdate, stream.MemberRemove:
		if guild && user.Valid() {
			return p.replayMember(ctx, entry, event, user)
		}
	default:
	}
	return p.settle(entry, failure.NothingToReplay)
}

// replayPart repeats a single catalog request.
func (p *pass) replayPart(ctx context.Context, entry ledger.Entry) error {
	at := time.Now()
	switch part := failure.Part(entry.Work.RelatedID); part {
	case failure.Channel:
		return p.replayChannel(ctx, entry, "")
	case failure.ActiveThreads:
		return p.replayActiveThreads(ctx, entry)
	case failure.ContentIntent:
		bot, err := p.Bot(ctx)
		if err == nil && !bot.Content {
			err = crawl.ErrNoContent
		}
		return p.finish(ctx, entry, at, failure.MetadataReconciled, err)
	case failure.Bot:
		_, err := p.Bot(ctx)
		if err == nil {
			_, err = p.Client.Guilds(ctx, 0)
		}
		return p.finish(ctx, entry, at, failure.MetadataReconciled, err)
	default:
		return p.settle(entry, failure.NothingToReplay)
	}
}

func (p *pass) replayChannel(ctx context.Context, entry ledger.Entry, event stream.EventType) error {
	work := entry.Work
	if deleted, err := p.deleted(ctx, work.ChannelID); err != nil {
		return err
	} else if deleted {
		return p.settle(entry, failure.Superseded)
	}
	_, at, err := p.Lookup(ctx, work.GuildID, work.ChannelID)
	reason := failure.MetadataReconciled
	switch {
	case discord.IsUnknown(err, discord.UnknownChannel) && (event == stream.ChannelDelete || event == stream.ThreadDelete):
		err = p.remove(event, work, at, fmt.Sprintf(`{"id":%q%s}`, work.ChannelID, guildField(work.GuildID)))
	case crawl.Gone(err):
		reason, err = p.MarkGone(work.ChannelID, at, err)
	}
	return p.finish(ctx, entry, at, reason, err)
}

// deleted looks at the channel's own tombstone only: the children of a deleted
// category live on, and their updates are what frees them from it.
func (p *pass) deleted(ctx context.Context, id snowflake.ID) (bool, error) {
	stored, err := p.Gate.Channel(ctx, id)
	return stored != nil && !stored.DeletedAt.IsZero(), err
}

// replayActiveThreads uses the one endpoint that speaks for active threads. A
// guild object holds none.
func (p *pass) replayActiveThreads(ctx context.Context, entry ledger.Entry) error {
	at := time.Now()
	_, err := p.ActiveThreads(ctx, entry.Work.GuildID)
	if discord.IsUnknown(err, discord.UnknownGuild) {
		return p.settle(entry, failure.ProviderUnavailable)
	}
	return p.finish(ctx, entry, at, failure.MetadataReconciled, err)
}

func (p *pass) replayGuild(ctx context.Context, entry ledger.Entry, event stream.EventType) error {
	_, at, err := p.Guild(ctx, entry.Work.GuildID)
	switch {
	case crawl.Lost(err) && event == stream.GuildDelete:
		err = p.remove(event, entry.Work, at, fmt.Sprintf(`{"id":%q}`, entry.Work.GuildID))
	case crawl.Lost(err):
		return p.settle(entry, lostReason(err))
	}
	return p.finish(ctx, entry, at, failure.MetadataReconciled, err)
}

func lostReason(err error) failure.Reason {
	if discord.IsRefused(err) {
		return failure.AccessRefused
	}
	return failure.ProviderUnavailable
}

func (p *pass) replayMember(ctx context.Context, entry ledger.Entry, event stream.EventType, user snowflake.ID) error {
	guild, removal := entry.Work.GuildID, event == stream.MemberRemove
	reply, err := p.Client.Member(ctx, guild, user)
	if err == nil && message.IDOf(gjson.Get(reply.Raw, "user.id")) != user {
		err = &discord.BodyError{Problem: "not the member that was asked for"}
	}
	at, unknown := reply.At, discord.IsUnknown(err, discord.UnknownMember)
	if removal && err != nil && !unknown {
		// Without an answer, the time of the removal is the only fence. A
		// failure dated any later would overwrite it in the ledger.
		at = entry.LastSeen
	}
	switch {
	case err == nil:
		err = p.Emit(&stream.Record{Kind: stream.Members, At: at, GuildID: guild, Raw: "[" + reply.Raw + "]"})
	case removal && (unknown || crawl.Lost(err)):
		err = p.remove(event, entry.Work, at, fmt.Sprintf(`{"guild_id":%q,"user":{"id":%q}}`, guild, user))
	case unknown || crawl.Lost(err):
		return p.settle(entry, lostReason(err))
	}
	return p.finish(ctx, entry, at, failure.MetadataReconciled, err)
}

// needsCatalog reports whether work takes a guild's lists, not one request.
func needsCatalog(work failure.Work) bool {
	part := failure.Part(work.RelatedID)
	event, _ := stream.EventOf(work)
	return work.GuildID.Valid() && (work.Operation == failure.TailMetadata && event == stream.GuildCreate ||
		work.Operation == failure.SyncCatalog && (part == failure.Guild || part == failure.Members || part == failure.ArchivedThreads))
}

// replayCatalog reads a guild's catalog once for all entries. That pass settles
// its own kind of work, and records what fails in it as work of its own.
func (p *pass) replayCatalog(ctx context.Context, guild snowflake.ID, entries []ledger.Entry) error {
	var open []ledger.Entry
	for _, entry := range entries {
		deleted, err := p.deleted(ctx, entry.Work.ChannelID)
		if deleted {
			err = p.settle(entry, failure.Superseded)
		} else {
			open = append(open, entry)
		}
		if err != nil {
			return err
		}
	}
	if len(open) == 0 {
		return nil
	}
	_, at, answer := p.Guild(ctx, guild)
	if answer == nil {
		if err := p.Pass(ctx, crawl.Options{Guilds: []snowflake.ID{guild}, CatalogOnly: true}); err != nil {
			return err
		}
	}
	var err error
	for _, entry := range open {
		switch {
		case err != nil:
		case crawl.Lost(answer):
			err = p.settle(entry, lostReason(answer))
		case answer != nil || entry.Work.Operation == failure.TailMetadata:
			err = p.finish(ctx, entry, at, failure.MetadataReconciled, answer)
		}
	}
	return err
}
