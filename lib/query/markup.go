package query

import (
	"strconv"
	"strings"
	"time"

	"guildpipe/lib/archive/find"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// longestTag is more than the bytes between < and > in any of Discord's markup.
const longestTag = 64

// spelledOut returns p with Discord's markup for mentions, emoji and times as
// the app shows it. What the archive cannot name stays as it is.
func spelledOut(p passage, row *message.Row, names *find.Names) passage {
	for at := 0; ; {
		open := strings.IndexByte(p.text[at:], '<')
		if open < 0 {
			return p
		}
		at += open + 1
		tag, _, closed := strings.Cut(p.text[at:min(at+longestTag, len(p.text))], ">")
		if !closed {
			continue
		}
		if shown := spell(tag, row, names); shown != "" {
			p.replace(at-1, at+len(tag)+1, shown)
			at += len(shown) - 1
		}
	}
}

func spell(tag string, row *message.Row, names *find.Names) string {
	digits := strings.TrimLeft(tag, "@!&#")
	if id := snowflake.ID(digits); id.Valid() {
		name := ""
		switch tag[:len(tag)-len(digits)] {
		case "@", "@!":
			name = names.Mentioned(row, id)
		case "@&":
			name = names.Role(row.GuildID, id)
		case "#":
			name = names.Channel(id).Name
		}
		if name == "" {
			return ""
		}
		return tag[:1] + name
	}
	switch fields := strings.Split(tag, ":"); {
	case len(fields) == 3 && (fields[0] == "" || fields[0] == "a") && snowflake.ID(fields[2]).Valid():
		return ":" + fields[1] + ":"
	case len(fields) >= 2 && len(fields) <= 3 && fields[0] == "t":
		if seconds, err := strconv.ParseInt(fields[1], 10, 36); err == nil {
			return time.Unix(seconds, 0).UTC().Format("2006-01-02 15:04 UTC")
		}
	}
	return ""
}
