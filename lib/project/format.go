package project

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"guildpipe/lib/display"
	"guildpipe/lib/stamp"
	"guildpipe/lib/text"
)

// Format is a way to list parts.
type Format string

// The formats.
const (
	NDJSON Format = "ndjson"
	CSV    Format = "csv"
	Text   Format = "text"
)

// ParseFormat reads a format that a person typed.
func ParseFormat(name string) (Format, error) {
	if format := Format(strings.ToLower(name)); format == NDJSON || format == CSV || format == Text {
		return format, nil
	}
	return "", fmt.Errorf("%q is not a format; choose ndjson, csv or text", name)
}

type lister struct {
	write func(*entry, text.Part) error
	flush func() error
}

func newLister(out io.Writer, format Format) lister {
	if format == Text {
		return textLister(out)
	}
	rows := display.Output{Writer: out, Format: display.Format(format)}.Rows(
		"message_id", "guild_id", "channel_id", "author_id", "author", "created_at", "edited_at", "deleted_at",
		"kind", "path", "attachment_id", "quoted_message_id", "text")
	write := func(e *entry, p text.Part) error {
		return rows.Write(
			display.Text(e.row.ID), display.Optional(e.row.GuildID), display.Text(e.row.ChannelID),
			display.Optional(e.row.AuthorID), display.Optional(e.author),
			display.Text(e.row.CreatedAt), display.Optional(e.row.EditedAt), display.Optional(e.row.DeletedAt),
			display.Text(p.Kind), display.Text(p.Path), display.Optional(p.AttachmentID), display.Optional(p.MessageID),
			display.Text(p.Text))
	}
	return lister{write, rows.Close} // Closing these two formats only flushes them.
}

// textLister writes "time author: text". What is not the author's own words has
// its kind before the colon.
func textLister(out io.Writer) lister {
	w := bufio.NewWriter(out)
	write := func(e *entry, p text.Part) error {
		who := cmp.Or(e.author, string(e.row.AuthorID), "unknown")
		if e.row.DeletedAt != "" {
			who += " (deleted)"
		}
		if p.Kind != text.Authored {
			who += " [" + string(p.Kind) + "]"
		}
		_, err := w.WriteString(display.Safe(stamp.Parse(e.row.CreatedAt).Format(time.RFC3339)+" "+who+": "+p.Text) + "\n")
		return err
	}
	return lister{write, w.Flush}
}
