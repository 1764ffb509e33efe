package load

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/stream"
)

// gatewayExtras are the members of GUILD_CREATE that are no part of the guild itself.
var gatewayExtras = []string{
	"channels", "threads", "members", "presences", "voice_states", "stage_instances", "guild_scheduled_events",
	"soundboard_sounds", "joined_at", "large", "unavailable", "member_count",
}

// event applies a Gateway dispatch. One that cannot be applied becomes pending work.
func (b *batch) event(it *item) error {
	err := b.dispatch(it)
	if _, bad := errors.AsType[malformed](err); bad {
		return b.rejectEvent(it, err)
	}
	return err
}

func (b *batch) rejectEvent(it *item, cause error) error {
	cause = fmt.Errorf("%s: %w", it.Event, cause)
	b.rejectOther(it.Record, cause)
	if it.GuildID == "" && it.ChannelID == "" {
		return nil // There is nothing that repair could ask Discord for.
	}
	return b.fail(it.Record, it.Work(""), cause)
}

func (b *batch) dispatch(it *item) error {
	data := gjson.Parse(it.Raw)
	update := catalog.Update{Raw: it.Raw, At: it.At}
	removal := func(reason catalog.Removal) catalog.Update {
		if update.Removal = reason; it.Replay {
			update.Removal = reason.Replayed()
		}
		return update
	}
	switch it.Event {
	case stream.MessageCreate, stream.MessageUpdate, stream.MessageDelete, stream.MessageDeleteBulk:
		if !it.ChannelID.Valid() {
			return malformed("it names no channel")
		}
		return b.content(it)
	case stream.ChannelCreate, stream.ChannelUpdate, stream.ChannelDelete,
		stream.ThreadCreate, stream.ThreadUpdate, stream.ThreadDelete, stream.ThreadListSync:
		return b.channels(it)
	case stream.GuildCreate, stream.GuildUpdate, stream.GuildDelete:
		id := message.IDOf(data.Get("id"))
		if data.Get("unavailable").Bool() { // An outage, not a removal.
			return b.count(false, nil)
		} else if it.Event == stream.GuildDelete {
			return b.guild(id, removal(catalog.GuildDeleted))
		}
		update.Raw, update.Partial = jsontext.Without(it.Raw, gatewayExtras...), true
		if err := b.guild(id, update); err != nil {
			return err
		}
		if err := b.channels(it); err != nil {
			return err
		}
		return b.members(id, jsontext.Elements(data.Get("members")), update)
	case stream.RoleCreate, stream.RoleUpdate, stream.RoleDelete:
		role, raw := message.IDOf(data.Get("role.id")), data.Get("role").Raw
		if it.Event == stream.RoleDelete {
			role, raw = message.IDOf(data.Get("role_id")), ""
		}
		if role == "" || it.GuildID == "" {
			return malformed("it has no valid role or guild id")
		}
		return b.count(b.catalog.ObserveRole(it.GuildID, role, raw, it.At))
	case stream.MemberAdd, stream.MemberUpdate, stream.MemberRemove:
		if update.Partial = it.Event == stream.MemberUpdate; it.Event == stream.MemberRemove {
			update = removal(catalog.MemberRemoved)
		}
		return b.members(it.GuildID, []gjson.Result{gjson.Parse(jsontext.Without(it.Raw, "guild_id"))}, update)
	}
	b.tally.ignored++
	return nil
}
