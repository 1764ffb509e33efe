package load

import (
	"cmp"
	"errors"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// malformed is the fault of provider JSON that lacks what identifies it.
type malformed string

func (m malformed) Error() string { return string(m) }

// metadata applies a guild, channel or members record.
func (b *batch) metadata(it *item) (err error) {
	update := catalog.Update{Raw: it.Raw, At: it.At, Imported: it.Import != ""}
	switch data := gjson.Parse(it.Raw); it.Kind {
	case stream.Guild:
		err = b.guild(cmp.Or(message.IDOf(data.Get("id")), it.GuildID), update)
	case stream.Members:
		list := jsontext.Elements(data)
		b.run.intact = b.run.intact && len(list) == it.Count
		err = b.members(it.GuildID, list, update)
	default:
		err = b.channels(it)
	}
	if _, bad := errors.AsType[malformed](err); bad {
		b.run.intact = false
		b.rejectOther(it.Record, err)
		return nil
	}
	return err
}

func (b *batch) count(changed bool, err error) error {
	b.tally.others.in++
	b.tally.others.applied(changed)
	return err
}

func (b *batch) guild(id snowflake.ID, update catalog.Update) error {
	if id == "" {
		return malformed("a guild has no valid id")
	}
	return b.count(b.catalog.ObserveGuild(id, update))
}

// members applies all that can be read, and then reports any that could not.
func (b *batch) members(guild snowflake.ID, list []gjson.Result, update catalog.Update) (bad error) {
	for _, member := range list {
		user := message.IDOf(member.Get("user.id"))
		if user == "" || guild == "" {
			bad = malformed("a member has no valid user or guild id")
			continue
		}
		update.Raw = member.Raw
		if err := b.count(b.catalog.ObserveMember(guild, user, update)); err != nil {
			return err
		}
	}
	return bad
}

// channels applies all that can be read, and then reports any that could not.
func (b *batch) channels(it *item) error {
	changes, bad := it.Channels()
	for _, change := range changes {
		o := catalog.Observation{Channel: change.Channel, At: it.At, Deleted: change.Deleted, Imported: it.Import != ""}
		if err := b.count(b.catalog.ObserveChannel(o)); err != nil {
			return err
		}
	}
	if bad != nil {
		return malformed(bad.Error())
	}
	return nil
}
