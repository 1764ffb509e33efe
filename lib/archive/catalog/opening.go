package catalog

import (
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/permission"
	"guildpipe/lib/snowflake"
)

// Staff clear out what is private before they open a channel to @everyone. What
// was read of it earlier is therefore due for a recheck, in the transaction that
// learns of the opening.

func (w *Writer) channelOpened(old, next *Channel, at time.Time) error {
	if old == nil || next.Kind.IsThread() {
		return nil
	}
	guild, err := w.guild(next.GuildID)
	if guild == nil {
		return err
	}
	if roles := permission.ParseGuild(guild.raw); roles.EveryoneBarred(old.Raw) && roles.EveryoneReads(next.Raw, "") {
		return coverage.Expire(w.tx, next.ID, at)
	}
	return nil
}

func (w *Writer) guildOpened(id snowflake.ID, old *entity, raw string, at time.Time) error {
	if old == nil || gjson.Get(old.raw, "roles").Raw == gjson.Get(raw, "roles").Raw {
		return nil
	}
	before, after := permission.ParseGuild(old.raw), permission.ParseGuild(raw)
	channels, err := channelsWhere(w.tx, `WHERE c.guild_id = ? AND c.thread_parent_id IS NULL`, id)
	for _, c := range channels {
		if err == nil && before.EveryoneBarred(c.Raw) && after.EveryoneReads(c.Raw, "") {
			err = coverage.Expire(w.tx, c.ID, at)
		}
	}
	return err
}
