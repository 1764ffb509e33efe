// Package apijson tells Discord's objects apart by their shape, and writes
// objects in that shape for the formats that have another.
package apijson

import (
	"strconv"

	"github.com/tidwall/gjson"

	"guildpipe/lib/message"
)

// Shape is what an object is.
type Shape int

// The shapes that imports use.
const (
	Other Shape = iota
	Message
	Channel
	Guild
)

// ShapeOf classifies an object, which may be cut short.
func ShapeOf(object gjson.Result) Shape {
	if !object.IsObject() || message.IDOf(object.Get("id")) == "" {
		return Other
	}
	has := func(key string) bool { return object.Get(key).Exists() }
	switch typed := object.Get("type").Type == gjson.Number; {
	case has("channel_id"):
		if has("content") || has("author") {
			return Message
		}
	case typed && (has("recipients") || (has("name") && (has("guild_id") || has("position") || has("parent_id")))):
		return Channel
	case !typed && has("name") && (has("features") || has("owner_id")):
		return Guild
	}
	return Other
}

// IsList reports whether the member named key, in a reply such as a search
// result or a list of pins or threads, holds objects of the shapes above.
func IsList(key string) bool { return key == "messages" || key == "threads" || key == "items" }

// Walk visits the objects in one of Discord's replies.
func Walk(value gjson.Result, visit func(Shape, gjson.Result)) {
	if value.IsArray() {
		for _, element := range value.All() {
			Walk(element, visit)
		}
		return
	}
	if shape := ShapeOf(value); shape != Other {
		visit(shape, value)
		return
	}
	wrapper := false
	for key, member := range value.All() {
		if (IsList(key.Str) && member.IsArray()) || (key.Str == "message" && member.IsObject()) {
			wrapper = true
			Walk(member, visit)
		}
	}
	if !wrapper {
		visit(Other, value)
	}
}

// TypeNumber reads a type's name, or the number that stands in for a name.
func TypeNumber(value gjson.Result, names map[string]int64) (int64, bool) {
	if n, ok := names[value.Str]; ok {
		return n, true
	}
	n, err := strconv.ParseInt(value.String(), 10, 64)
	return n, err == nil
}
