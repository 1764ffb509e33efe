// Package query answers a reader's questions about an archive. It never
// writes to one, and never waits for a writer.
package query

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/display"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// A Reader is an archive, opened read-only, and a place for answers.
type Reader struct {
	DB  *db.DB
	Out display.Output
	Now time.Time // its zone is the one that people see times in
	// Notef tells the reader something about an answer that is no part of it.
	Notef func(format string, args ...any)
}

// hintf is Notef for what only a person who reads a table needs to know.
func (r *Reader) hintf(format string, args ...any) {
	if r.Out.Format == display.Table {
		r.Notef(format, args...)
	}
}

func (r *Reader) clock(t time.Time) string { return t.In(r.Now.Location()).Format("2006-01-02 15:04") }

// link returns the address that opens a message in Discord.
func link(row *message.Row) string {
	return fmt.Sprintf("https://discord.com/channels/%s/%s/%s", cmp.Or(row.GuildID, snowflake.DirectMessages), row.ChannelID, row.ID)
}

// idOf returns what a Discord link or mention points to, and other text as it is.
// A link holds a guild, a channel and a message; depth picks the first, second or third.
func idOf(typed string, depth int) string {
	typed = strings.TrimSpace(typed)
	if _, path, ok := strings.Cut(typed, ".com/channels/"); ok {
		path, _, _ = strings.Cut(path, "?")
		if ids := strings.Split(path, "/"); depth > 0 && len(ids) >= depth {
			return ids[depth-1]
		}
	}
	if id := strings.Trim(typed, "<@!#>"); strings.HasPrefix(typed, "<") && snowflake.ID(id).Valid() {
		return id
	}
	return typed
}
