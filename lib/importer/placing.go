package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"guildpipe/lib/display"
	"guildpipe/lib/snowflake"
)

// Unplaced counts messages, by channel, whose guild nothing proves. They are
// left out: a row needs a guild, and none is made up.
type Unplaced map[snowflake.ID]int

// String gives the total and the channels with the most messages.
func (u Unplaced) String() string {
	const shown = 10
	channels := slices.SortedFunc(maps.Keys(u), func(a, b snowflake.ID) int {
		return cmp.Or(cmp.Compare(u[b], u[a]), snowflake.Compare(a, b))
	})
	total, names := 0, []string{}
	for i, channel := range channels {
		if total += u[channel]; i < shown {
			names = append(names, string(channel))
		} else if i == shown {
			names = append(names, "...")
		}
	}
	return "skipped " + display.Plural(total, "message") + " in " + display.Plural(len(u), "channel") +
		" whose guild is not known (" + strings.Join(names, ", ") + ")"
}

// Place returns the guild for one message of a channel: the one known, else the
// one that the source states, else the one that the user vouches for. If there
// is none, it counts the message in Unplaced and returns "".
func (r *Run) Place(channel, stated snowflake.ID) snowflake.ID {
	guild := cmp.Or(r.GuildOf(channel), stated, r.AssumeGuild)
	if guild == "" && r.Selected("", channel) {
		r.Unplaced[Own(channel)]++
	}
	return guild
}
