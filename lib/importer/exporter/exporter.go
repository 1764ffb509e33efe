// Package exporter imports DiscordChatExporter's JSON.
package exporter

import (
	"cmp"
	"errors"

	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/importer"
	"guildpipe/lib/importer/apijson"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

const categoryType = 4

var channelTypes = map[string]int64{"GuildTextChat": 0, "DirectTextChat": 1, "GuildVoiceChat": 2,
	"DirectGroupTextChat": 3, "GuildCategory": categoryType, "GuildNews": 5, "GuildNewsThread": 10, "GuildPublicThread": 11,
	"GuildPrivateThread": 12, "GuildStageVoice": 13, "GuildDirectory": 14, "GuildForum": 15}

// Is reports whether an object, which may be cut short, is an export.
func Is(object gjson.Result) bool {
	return object.Get("guild").IsObject() && object.Get("channel").IsObject() && !object.Get("code").Exists() // An invite has both, too.
}

// IsMessage reports whether an object is one of an export's messages.
func IsMessage(object gjson.Result) bool { return object.Get("isPinned").Exists() }

// Export is one file, which holds all or part of one channel.
type Export struct {
	run            *importer.Run
	from           importer.Origin
	guild, channel snowflake.ID
	builder        apijson.Builder
}

// Begin imports the guild and the channel of header, which holds the members of
// an export that come before its messages.
func Begin(run *importer.Run, f importer.File, header gjson.Result) (*Export, error) {
	guild, ch := header.Get("guild"), header.Get("channel")
	e := &Export{
		run:     run,
		from:    importer.Origin{Format: message.ChatExporter, At: cmp.Or(stamp.Parse(header.Get("exportedAt").Str), f.Modified)},
		guild:   message.IDOf(guild.Get("id")),
		channel: message.IDOf(ch.Get("id")),
	}
	if id := guild.Get("id").String(); id == "0" || id == string(snowflake.DirectMessages) {
		e.guild = snowflake.DirectMessages
	}
	if e.guild == "" || e.channel == "" {
		return nil, errors.New("the export has no valid guild.id and channel.id")
	}
	if run.Selected(e.guild, e.channel) {
		b := &e.builder
		run.Guild(e.from, e.guild, b.Marked(e.from.Format, guild.Raw, func() {
			b.ID("id", e.guild)
			b.Copy("name", guild.Get("name"))
		}))
		e.channels(ch)
	}
	return e, nil
}

// channels imports the channel and its category. A thread's "category" is the
// channel that holds it, whose own parent is lost: making a row for that would
// pass it off as having none, and let it out from under an excluded category.
func (e *Export) channels(ch gjson.Result) {
	b := &e.builder
	parent := message.IDOf(ch.Get("categoryId"))
	number, known := apijson.TypeNumber(ch.Get("type"), channelTypes)
	if e.guild == snowflake.DirectMessages || parent == e.channel {
		parent = ""
	}
	if parent != "" && known && !channel.KindOf(number).IsThread() {
		e.run.Parent(e.from, e.guild, parent, b.Build(func() {
			b.ID("id", parent)
			b.Int("type", categoryType)
			b.Copy("name", ch.Get("category"))
			b.Raw("parent_id", "null")
			b.Text("source", string(e.from.Format))
		}))
	}
	e.run.Channel(e.from, e.guild, e.channel, b.Marked(e.from.Format, ch.Raw, func() {
		b.ID("id", e.channel)
		if known {
			b.Int("type", number)
		}
		b.Copy("name", ch.Get("name"))
		b.Optional("topic", ch.Get("topic").Str)
		if parent != "" {
			b.ID("parent_id", parent)
		} else if ch.Get("categoryId").Exists() { // Old exports name the category without its id.
			b.Raw("parent_id", "null")
		}
	}))
}

// Message imports one element of the export's messages.
func (e *Export) Message(original string) error {
	raw, err := e.convert(original)
	if err == nil {
		e.run.Message(e.from, cmp.Or(e.run.GuildOf(e.channel), e.guild), e.channel, raw)
	}
	return err
}
