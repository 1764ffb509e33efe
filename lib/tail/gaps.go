package tail

import (
	"context"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/channel"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

// arrivalTime is how long a catch-up waits for a new session's guilds. A guild
// sends no events before it has arrived, so one that is read sooner has a gap.
const arrivalTime = 5 * time.Second

// arrivals is the guilds that a new session has promised and not yet sent.
// Only the inbox uses it.
type arrivals map[snowflake.ID]bool

func (t *tail) sessionBegan(ready event) {
	t.arrivals = arrivals{}
	for _, guild := range jsontext.Elements(gjson.Get(ready.data, "guilds")) {
		t.arrivals[message.IDOf(guild.Get("id"))] = true
	}
	if len(t.arrivals) == 0 {
		t.schedule.require(0)
	} else {
		t.schedule.require(arrivalTime)
	}
}

// guildArrived also follows an outage, and the bot's joining a guild.
func (t *tail) guildArrived(guild snowflake.ID) {
	promised := t.arrivals[guild]
	delete(t.arrivals, guild)
	if promised && len(t.arrivals) == 0 {
		t.schedule.require(0)
	} else if t.filter.takesGuild(guild) {
		t.schedule.soon()
	}
}

// uncovers reports whether an event, not yet emitted, may bring history within
// the bot's reach or the policy's. No event will carry that history.
func (t *tail) uncovers(ctx context.Context, e event) (bool, error) {
	switch e.kind {
	case stream.RoleUpdate, stream.RoleDelete, stream.ThreadListSync:
		return true, nil
	case stream.MemberUpdate:
		return message.IDOf(gjson.Get(e.data, "user.id")) == t.bot.ID, nil
	case stream.ChannelCreate, stream.ChannelUpdate, stream.ThreadCreate, stream.ThreadUpdate:
	default:
		return false, nil
	}
	now, _ := channel.Parse(e.data, e.guild) // The event is known to have an id.
	before, err := t.Gate.Channel(ctx, e.channel)
	if before == nil || now.Obfuscated {
		return now.LastMessageID != "" && !now.Obfuscated, err
	}
	const overwrites = "permission_overwrites"
	if before.ParentID != now.ParentID || !jsontext.Equal(gjson.Get(before.Raw, overwrites).Raw, gjson.Get(now.Raw, overwrites).Raw) {
		return true, nil
	}
	var mark state.Entry
	err = t.Read(ctx, func(tx *db.Tx) (err error) {
		mark, err = state.Get(tx, statekey.Channel(e.channel, statekey.Unavailable))
		return err
	})
	return mark.Value != "", err
}
