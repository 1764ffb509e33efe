package message

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
)

// Same reports whether two observations of a message show no change. They may
// differ in signed URL parameters, key order, Gateway-only extras, profiles,
// the embedded state of other objects, and whether an empty field is present.
func Same(a, b string) bool { return a == b || jsontext.Comparison{Member: sameMember}.Equal(a, b) }

func sameMember(depth int, name string, a, b gjson.Result) (equal, decided bool) {
	if depth == 1 {
		switch name {
		case "guild_id", "member", "channel_type", "nonce", "tts", "thread", "referenced_message", "resolved":
			return true, true
		}
	}
	switch {
	case name == "mentions":
		return slices.Equal(sortedIDs(a), sortedIDs(b)), true
	case isProfile(a) && isProfile(b):
		return a.Get("id").Str == b.Get("id").Str, true
	case strings.HasSuffix(name, "url") && a.Type == gjson.String && b.Type == gjson.String:
		return Unsign(a.Str) == Unsign(b.Str), true
	}
	return true, blank(a) && blank(b)
}

func isProfile(value gjson.Result) bool { return value.IsObject() && value.Get("username").Exists() }

func sortedIDs(users gjson.Result) []string {
	var ids []string
	for _, user := range jsontext.Elements(users) {
		ids = append(ids, user.Get("id").Str)
	}
	slices.Sort(ids)
	return ids
}

func blank(value gjson.Result) bool {
	switch value.Raw {
	case "", "null", "false", "0", `""`, "[]", "{}":
		return true
	}
	return false
}
