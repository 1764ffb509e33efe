package search

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/text"
)

// A Facet is a term that stands for a fact about a message, so that the index
// can filter by it. It begins with punctuation, which no token of text does.
type Facet string

const (
	authorMark  = "§"
	channelMark = "«"
	traitMark   = "»"
	guildMark   = "‡"
)

// By returns the facet of an author's messages.
func By(author snowflake.ID) Facet { return Facet(appendID(nil, authorMark, author)) }

// In returns the facet of a channel's messages.
func In(channel snowflake.ID) Facet { return Facet(appendID(nil, channelMark, channel)) }

// Within returns the facet of a guild's messages, or of direct messages.
func Within(guild snowflake.ID) Facet { return Facet(appendID(nil, guildMark, guild)) }

// AuthorFacets returns the bounds of all authors' facets in byte order.
func AuthorFacets() (low, high Facet) { return authorMark, authorMark + "~" }

// Author returns whose facet f is.
func (f Facet) Author() snowflake.ID {
	n, _ := strconv.ParseInt(strings.TrimPrefix(string(f), authorMark), 36, 64)
	return snowflake.FromInt(n)
}

func appendID(dst []byte, mark string, id snowflake.ID) []byte {
	return strconv.AppendInt(append(dst, mark...), id.Int(), 36)
}

// Traits is a set of the things that a message can have.
type Traits uint16

// The traits. The index stores their positions, so new ones go at the end.
const (
	File Traits = 1 << iota
	Image
	Video
	Audio
	Link
	Embed
	Poll
	Sticker
	Reply
	Forward
	Pin
)

// TraitNames lists the traits' names, in the order of their bits.
var TraitNames = []string{"file", "image", "video", "audio", "link", "embed", "poll", "sticker", "reply", "forward", "pin"}

// ParseTrait reads a trait's name.
func ParseTrait(name string) (Traits, error) {
	key := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "s")
	if key == "attachment" {
		return File, nil
	}
	if i := slices.Index(TraitNames, key); i >= 0 {
		return 1 << i, nil
	}
	return 0, fmt.Errorf("a message cannot have %q; choose from %s", name, strings.Join(TraitNames, ", "))
}

// Facets returns the facet of each trait in the set.
func (t Traits) Facets() []Facet {
	var facets []Facet
	for i := 0; t>>i != 0; i++ {
		if t>>i&1 != 0 {
			facets = append(facets, Facet(traitMark+string(rune('a'+i))))
		}
	}
	return facets
}

func appendFacets(dst []byte, row *message.Row, object jsontext.Value) []byte {
	dst = appendID(dst, guildMark, row.GuildID)
	dst = appendID(append(dst, ' '), channelMark, row.ChannelID)
	if row.AuthorID != "" {
		dst = appendID(append(dst, ' '), authorMark, row.AuthorID)
	}
	for _, facet := range traitsOf(row, object).Facets() {
		dst = append(append(dst, ' '), facet...)
	}
	return dst
}

// typeReply is the type of message that Discord gives a reply.
const typeReply = 19

// TraitsOf returns what a message itself has; what it quotes does not count.
func TraitsOf(row *message.Row) Traits { return traitsOf(row, jsontext.Value{Raw: row.Raw}) }

func traitsOf(row *message.Row, object jsontext.Value) Traits {
	var t Traits
	if row.HasAttachments {
		t |= File
	}
	if row.Pinned {
		t |= Pin
	}
	if row.Type == typeReply {
		t |= Reply
	}
	if strings.Contains(row.Content, "https://") || strings.Contains(row.Content, "http://") {
		t |= Link
	}
	for key, value := range object.Members() {
		if value.Filled() {
			t |= traitsOfField(key, value)
		}
	}
	return t
}

func traitsOfField(name string, value jsontext.Value) Traits {
	var t Traits
	switch name {
	case "attachments":
		for _, attachment := range value.Elements() {
			t |= mediumOf(attachment.Result())
		}
	case "embeds":
		if len(value.Elements()) > 0 {
			t = Embed
		}
	case "sticker_items", "stickers":
		if len(value.Elements()) > 0 {
			t = Sticker
		}
	case "poll":
		t = Poll
	case "message_reference":
		if text.IsForward(value.Raw) {
			t = Forward
		}
	}
	return t
}

// mediumOf goes by the declared type, or for old messages, which have none, by the name.
func mediumOf(attachment gjson.Result) Traits {
	kind, _, _ := strings.Cut(attachment.Get("content_type").Str, "/")
	if kind == "" {
		name := attachment.Get("filename").Str
		kind = strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	}
	switch kind {
	case "image", "png", "jpg", "jpeg", "gif", "webp", "avif":
		return Image
	case "video", "mp4", "mov", "webm", "mkv":
		return Video
	case "audio", "mp3", "ogg", "wav", "flac", "m4a":
		return Audio
	}
	return 0
}
