package repair

import (
	"context"
	"fmt"
	"time"

	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/crawl"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

// settleHistory settles a channel's failure if there is no history left to
// read. Otherwise it is for the next crawl, which fetches the gap.
func (p *pass) settleHistory(ctx context.Context, entry ledger.Entry) error {
	err := p.InScope(ctx, entry.Work.ChannelID)
	if reason, denied := crawl.Denied(err); denied {
		return p.settle(entry, reason)
	}
	if err := crawl.EndsRun(ctx, err); err != nil || !discord.SaysUnknownChannel(entry.Message) {
		return err
	}
	return p.corroborate(ctx, entry.Work, entry.LastSeen)
}

func (p *pass) corroborate(ctx context.Context, work failure.Work, generation time.Time) error {
	mark, err := p.mark(ctx, work.ChannelID)
	if err != nil {
		return err
	}
	return p.Corroborate(ctx, work, generation, mark)
}

// replayMessage recovers one message as it is now.
func (p *pass) replayMessage(ctx context.Context, entry ledger.Entry) error {
	work, at := entry.Work, time.Now()
	if !work.ChannelID.Valid() || !work.MessageID.Valid() {
		return p.settle(entry, failure.NothingToReplay)
	}
	record, m, err := p.Fetch(ctx, work.GuildID, work.ChannelID, work.MessageID)
	if err == nil {
		record.Attachments, err = p.ExtractNew(ctx, work.GuildID, work.ChannelID, m.Attachments)
	}
	if err == nil {
		err = p.Emit(record)
	}
	if reason, denied := crawl.Denied(err); denied {
		return p.settle(entry, reason)
	}
	switch {
	case discord.IsUnknown(err, discord.UnknownMessage) && stream.IsDeletion(work):
		// The Gateway reported this deletion; the 404 only confirms it.
		raw := fmt.Sprintf(`{"id":%q,"channel_id":%q%s}`, work.MessageID, work.ChannelID, guildField(work.GuildID))
		err = p.remove(stream.MessageDelete, work, entry.FirstSeen, raw)
	case discord.IsUnknown(err, discord.UnknownMessage):
		return p.settle(entry, failure.ProviderUnavailable)
	case discord.IsUnknown(err, discord.UnknownChannel):
		if err := p.Fail(ctx, work, at, err); err != nil {
			return err
		}
		return p.corroborate(ctx, work, at)
	case discord.IsRefused(err):
		// Once the channel is marked, regaining access has all of it read again.
		if marked, markErr := p.markedRefused(ctx, work.ChannelID); marked || markErr != nil {
			return p.finish(ctx, entry, at, failure.AccessRefused, markErr)
		}
	}
	return p.finish(ctx, entry, at, failure.MessageReconciled, err)
}

// markedRefused also looks at a thread's parent, whose mark speaks for it.
func (p *pass) markedRefused(ctx context.Context, id snowflake.ID) (bool, error) {
	ids := []snowflake.ID{id}
	if stored, err := p.Gate.Channel(ctx, id); err != nil {
		return false, err
	} else if stored != nil && stored.Kind.IsThread() {
		ids = append(ids, stored.ParentID)
	}
	for _, id := range ids {
		if mark, err := p.mark(ctx, id); err != nil || mark == statekey.MissingAccess || mark == statekey.MissingHistory {
			return err == nil, err
		}
	}
	return false, nil
}

// remove emits a removal whose Gateway event was received but never applied.
// raw holds only the ids that the ledger kept of it.
func (p *pass) remove(event stream.EventType, work failure.Work, at time.Time, raw string) error {
	return p.Emit(&stream.Record{Kind: stream.Event, Event: event, Replay: true, At: at, GuildID: work.GuildID, ChannelID: work.ChannelID, Raw: raw})
}

func guildField(guild snowflake.ID) string {
	if !guild.Valid() {
		return ""
	}
	return fmt.Sprintf(`,"guild_id":%q`, guild)
}
