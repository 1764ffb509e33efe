package desktop

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/importer"
	"guildpipe/lib/importer/apijson"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// claims holds the guild that each channel is said to be in. A channel with two
// different claims has the empty guild.
type claims map[snowflake.ID]snowflake.ID

func (c claims) add(channel, guild snowflake.ID) {
	if channel == "" || (!guild.Valid() && guild != snowflake.DirectMessages) {
		return
	}
	if earlier, claimed := c[channel]; claimed && earlier != guild {
		guild = ""
	}
	c[importer.Own(channel)] = importer.Own(guild)
}

// sighting is the newest description of a guild or channel.
type sighting struct {
	at     time.Time
	raw    string
	parent snowflake.ID
}

// evidence is what the caches say about channels and guilds.
type evidence struct {
	stated claims // by Discord, in a reply
	hinted claims // by a page that the client opened, perhaps from a mistyped link

	guilds, channels map[snowflake.ID]sighting
	written          map[[2]snowflake.ID]bool // by guild and channel
	builder          apijson.Builder
}

func newEvidence() *evidence {
	return &evidence{stated: claims{}, hinted: claims{}, written: map[[2]snowflake.ID]bool{},
		guilds: map[snowflake.ID]sighting{}, channels: map[snowflake.ID]sighting{}}
}

// guildOf returns "" if there is no evidence, or if it conflicts.
func (e *evidence) guildOf(channel snowflake.ID) snowflake.ID {
	if guild, stated := e.stated[channel]; stated {
		return guild
	}
	return e.hinted[channel]
}

func (e *evidence) learn(r reply) {
	if r.route {
		e.hinted.add(r.channel, r.guild)
		return
	}
	apijson.Walk(r.body, func(shape apijson.Shape, object gjson.Result) {
		switch shape {
		case apijson.Message:
			e.stated.add(message.IDOf(object.Get("channel_id")), cmp.Or(message.IDOf(object.Get("guild_id")), r.guild))
			reference := object.Get("message_reference")
			e.stated.add(message.IDOf(reference.Get("channel_id")), message.IDOf(reference.Get("guild_id")))
			e.learnChannel(r, object.Get("thread"))
		case apijson.Channel:
			e.learnChannel(r, object)
		case apijson.Guild:
			id := message.IDOf(object.Get("id"))
			keepNewer(e.guilds, id, sighting{at: r.at, raw: e.describe(id, func() { e.builder.Copy("name", object.Get("name")) })})
		case apijson.Other:
		}
	})
}

// learnChannel keeps a channel's name and place, and nothing of who may see it.
func (e *evidence) learnChannel(r reply, object gjson.Result) {
	c, err := channel.Parse(object.Raw, r.guild)
	if err != nil {
		return
	}
	if c.Kind.IsDirect() {
		var names []string
		for _, user := range jsontext.Elements(object.Get("recipients")) {
			names = append(names, user.Get("username").Str)
		}
		c.GuildID, c.Name = snowflake.DirectMessages, cmp.Or(c.Name, strings.Join(names, ", "))
	}
	e.stated.add(c.ID, c.GuildID)
	if c.Kind.IsThread() {
		e.stated.add(c.ParentID, c.GuildID)
	}
	raw := e.describe(c.ID, func() {
		e.builder.Copy("type", object.Get("type"))
		e.builder.Optional("name", c.Name)
		e.builder.Optional("topic", c.Topic)
		if parent := object.Get("parent_id"); parent.Exists() {
			e.builder.Raw("parent_id", parent.Raw)
		}
	})
	keepNewer(e.channels, c.ID, sighting{r.at, raw, c.ParentID})
}

func keepNewer(sightings map[snowflake.ID]sighting, id snowflake.ID, s sighting) {
	if s.parent = importer.Own(s.parent); !s.at.Before(sightings[id].at) {
		sightings[importer.Own(id)] = s
	}
}

func (e *evidence) describe(id snowflake.ID, fill func()) string {
	return e.builder.Build(func() {
		e.builder.ID("id", id)
		fill()
		e.builder.Text("source", string(message.Desktop))
	})
}

// introduce writes a channel, its guild and its cached ancestors, once.
func (e *evidence) introduce(run *importer.Run, guild, id snowflake.ID) {
	first := func(channel snowflake.ID) bool {
		done := e.written[[2]snowflake.ID{guild, channel}]
		if !done {
			e.written[[2]snowflake.ID{importer.Own(guild), importer.Own(channel)}] = true
		}
		return !done
	}
	described := func(s sighting, id snowflake.ID) (importer.Origin, string) {
		if s.raw == "" { // A bare id is as old as can be, so that any description outranks it.
			s = sighting{at: id.Time(), raw: e.describe(id, func() {})}
		}
		return importer.Origin{Format: message.Desktop, At: s.at}, s.raw
	}
	if first("") {
		origin, raw := described(e.guilds[guild], guild)
		run.Guild(origin, guild, raw)
	}
	for next := id; next != "" && (next == id || e.channels[next].raw != "") && first(next); next = e.channels[next].parent {
		origin, raw := described(e.channels[next], next)
		run.Parent(origin, guild, next, raw)
	}
}
