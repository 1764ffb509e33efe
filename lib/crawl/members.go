package crawl

import (
	"context"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

// membersEvery is a little under a day, so that a daily job never just misses it.
const membersEvery = 23*time.Hour + 30*time.Minute

// members lists a guild's members, if that is due and allowed.
func (p *pass) members(ctx context.Context, guild snowflake.ID) error {
	work, key, began := failure.Catalog(failure.Members, guild, ""), statekey.Members(guild), time.Now()
	if !p.failed(work) && p.Recheck != RecheckAll && began.Sub(stamp.Parse(p.state(key).Value)) < membersEvery {
		return nil
	}
	var err error
	if p.bot.Members {
		err = p.listMembers(ctx, guild)
	}
	if !p.bot.Members || discord.IsRefused(err) {
		p.Log.Infof("guild %s: members are not listed; turn on the Server Members intent in the Developer Portal to collect them", guild)
		return p.settleWork(work, failure.AccessRefused)
	}
	if err == nil {
		err = p.Set(key, stamp.Format(began), "", began)
	}
	return p.finish(ctx, work, began, err)
}

func (c *Crawler) listMembers(ctx context.Context, guild snowflake.ID) error {
	for after := int64(0); ; {
		reply, err := c.Client.Members(ctx, guild, after)
		if err != nil {
			return err
		}
		count, before := 0, after
		for _, member := range gjson.Parse(reply.Raw).All() {
			count, after = count+1, max(after, message.IDOf(member.Get("user.id")).Int())
		}
		switch {
		case count == 0:
			return nil
		case after == before:
			return errRepeats
		}
		if err := c.Emit(&stream.Record{Kind: stream.Members, At: reply.At, GuildID: guild, Count: count, Raw: reply.Raw}); err != nil {
			return err
		}
	}
}
