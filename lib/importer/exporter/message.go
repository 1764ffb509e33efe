package exporter

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/importer/apijson"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

var messageTypes = map[string]int64{"Default": 0, "RecipientAdd": 1, "RecipientRemove": 2, "Call": 3,
	"ChannelNameChange": 4, "ChannelIconChange": 5, "ChannelPinnedMessage": 6, "GuildMemberJoin": 7,
	"ThreadCreated": 18, "Reply": 19}

// narrated reports whether the exporter writes a sentence of its own as the
// content of this type of message. Nobody said those words.
func narrated(messageType int64) bool {
	return (messageType >= 1 && messageType <= 7) || messageType == 18
}

// fields are the members of an exported message, or of the one that it forwards.
type fields struct {
	id, kind, created, edited, pinned, content, author          gjson.Result
	attachments, embeds, stickers, reactions, mentions, forward gjson.Result
	reference                                                   gjson.Result
}

func fieldsOf(object gjson.Result) (f fields) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			f.id = value
		case "type":
			f.kind = value
		case "timestamp":
			f.created = value
		case "timestampEdited":
			f.edited = value
		case "isPinned":
			f.pinned = value
		case "content":
			f.content = value
		case "author":
			f.author = value
		case "attachments":
			f.attachments = value
		case "embeds":
			f.embeds = value
		case "stickers":
			f.stickers = value
		case "reactions":
			f.reactions = value
		case "mentions":
			f.mentions = value
		case "reference":
			f.reference = value
		case "forwardedMessage":
			f.forward = value
		}
		return true
	})
	return f
}

// convert returns an exported message in the API's shape.
func (e *Export) convert(original string) (string, error) {
	f := fieldsOf(gjson.Parse(original))
	id := message.IDOf(f.id)
	kind, known := apijson.TypeNumber(f.kind, messageTypes)
	created, edited := stamp.Parse(f.created.Str), stamp.Parse(f.edited.Str)
	switch {
	case id == "":
		return "", errors.New("a message has no valid id")
	case f.content.Type != gjson.String && f.content.Type != gjson.Null:
		return "", fmt.Errorf("the content of message %s is not text", id)
	case edited.IsZero() && f.edited.String() != "":
		return "", fmt.Errorf("the timestampEdited of message %s is not an RFC 3339 time", id)
	case created.IsZero():
		created = id.Time()
	}
	if narrated(kind) {
		f.content = gjson.Result{}
	}

	b := &e.builder
	return b.Marked(message.ChatExporter, original, func() {
		b.ID("id", id)
		b.ID("channel_id", e.channel)
		if known {
			b.Int("type", kind)
		}
		b.Text("timestamp", created.Format(time.RFC3339Nano))
		if !edited.IsZero() {
			b.Text("edited_timestamp", edited.Format(time.RFC3339Nano))
		}
		b.Copy("pinned", f.pinned)
		b.Object("author", func() { e.user(f.author) })
		b.Objects("mentions", f.mentions, e.user)
		e.body(&f)
		e.reactions(f.reactions)
		e.reference(&f)
	}), nil
}

func (e *Export) user(user gjson.Result) {
	b := &e.builder
	user.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			b.ID("id", message.IDOf(value))
		case "name":
			b.Copy("username", value)
		case "discriminator":
			if value.Str == "0000" {
				b.Text("discriminator", "0")
			} else {
				b.Copy("discriminator", value)
			}
		case "nickname": // The name that was shown, whether set for the guild or everywhere.
			b.Copy("global_name", value)
		case "isBot":
			b.Copy("bot", value)
		}
		return true
	})
}

// body writes what a message and a forwarded message have in common.
func (e *Export) body(f *fields) {
	b := &e.builder
	b.Text("content", f.content.Str)
	b.Objects("attachments", f.attachments, func(a gjson.Result) {
		b.ID("id", message.IDOf(a.Get("id")))
		b.Copy("filename", a.Get("fileName"))
		b.Copy("size", a.Get("fileSizeBytes"))
		b.Optional("url", webAddress(a.Get("url")))
	})
	b.Objects("embeds", f.embeds, e.embed)
	if f.stickers.Get("0").Exists() {
		b.Objects("sticker_items", f.stickers, func(sticker gjson.Result) {
			b.ID("id", message.IDOf(sticker.Get("id")))
			b.Copy("name", sticker.Get("name"))
		})
	}
}

// webAddress drops the local paths that an export with media has for URLs.
func webAddress(url gjson.Result) string {
	if strings.HasPrefix(url.Str, "https://") || strings.HasPrefix(url.Str, "http://") {
		return url.Str
	}
	return ""
}

func (e *Export) embed(embed gjson.Result) {
	b := &e.builder
	for key, value := range embed.All() {
		switch name := key.Str; name {
		case "title", "description":
			b.Optional(name, value.Str)
		case "url":
			b.Optional(name, webAddress(value))
		case "author":
			b.Object(name, func() { b.Copy("name", value.Get("name")) })
		case "footer":
			b.Object(name, func() { b.Copy("text", value.Get("text")) })
		case "thumbnail", "image", "video":
			if url := webAddress(value.Get("url")); url != "" {
				b.Object(name, func() { b.Text("url", url) })
			}
		case "fields":
			b.Objects(name, value, func(field gjson.Result) {
				b.Copy("name", field.Get("name"))
				b.Copy("value", field.Get("value"))
				b.Copy("inline", field.Get("isInline"))
			})
		}
	}
}

func (e *Export) reactions(list gjson.Result) {
	if !list.Get("0").Exists() {
		return
	}
	b := &e.builder
	b.Objects("reactions", list, func(reaction gjson.Result) {
		b.Object("emoji", func() {
			b.ID("id", message.IDOf(reaction.Get("emoji.id")))
			b.Copy("name", reaction.Get("emoji.name"))
		})
		b.Copy("count", reaction.Get("count"))
	})
}

func (e *Export) reference(f *fields) {
	forwarded := f.forward.IsObject()
	if !f.reference.IsObject() && !forwarded {
		return
	}
	b := &e.builder
	id := func(key string) snowflake.ID { return message.IDOf(f.reference.Get(key)) }
	b.Object("message_reference", func() {
		if forwarded || f.reference.Get("type").Str == "Forward" {
			b.Int("type", 1)
		}
		b.ID("message_id", id("messageId"))
		b.ID("channel_id", id("channelId"))
		b.ID("guild_id", id("guildId"))
	})
	if forwarded {
		source := fieldsOf(f.forward)
		b.Array("message_snapshots", func() {
			b.Object("", func() { b.Object("message", func() { e.body(&source) }) })
		})
	}
}
