package tail

import (
	"context"
	"fmt"
	"slices"

	"guildpipe/lib/crawl"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// filter narrows events as the same flags narrow a crawl: messages by channel
// and age, and the catalog only by guild.
type filter struct {
	crawl.Options
}

// newFilter finds the guilds that --channel implies.
func (t *tail) newFilter(ctx context.Context) (filter, error) {
	f := filter{t.options.Options}
	if len(f.Guilds) > 0 {
		return f, nil
	}
	for _, id := range f.Channels {
		known, err := t.Gate.Channel(ctx, id)
		if err != nil {
			return f, err
		}
		if known != nil && known.GuildID != "" {
			f.Guilds = append(f.Guilds, known.GuildID)
			continue
		}
		found, _, err := t.Lookup(ctx, "", id)
		if err != nil {
			return f, fmt.Errorf("--channel %s: %w; check the id, and that the bot may view the channel", id, err)
		}
		f.Guilds = append(f.Guilds, found.GuildID)
	}
	return f, nil
}

// takesGuild is false for no guild, which is how a direct message comes.
func (f filter) takesGuild(guild snowflake.ID) bool {
	return guild.Valid() && (len(f.Guilds) == 0 || slices.Contains(f.Guilds, guild))
}

// takesMessages judges what needs no knowledge of the channel.
func (f filter) takesMessages(e event) bool {
	return !f.CatalogOnly && (e.kind != stream.MessageUpdate || !e.messages[0].Time().Before(f.Since))
}

// takes judges the event's place.
func (t *tail) takes(ctx context.Context, e event) (bool, error) {
	if !t.filter.takesGuild(e.guild) {
		return false, nil
	}
	if e.subject != ofMessage || len(t.filter.Channels) == 0 {
		return true, nil
	}
	return t.within(ctx, e.channel, t.filter.Channels...)
}
