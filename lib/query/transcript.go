package query

import (
	"bufio"
	"cmp"
	"strings"

	"guildpipe/lib/archive/find"
	"guildpipe/lib/display"
	"guildpipe/lib/message"
	"guildpipe/lib/search"
	"guildpipe/lib/stamp"
	"guildpipe/lib/text"
)

const (
	indent = "  "
	// widest is the longest line that is still easy to read.
	widest = 120
	// excerptWidth is how much of a part is shown, in columns.
	excerptWidth = 200
)

// A transcript writes messages for a person to read.
type transcript struct {
	*Reader
	w         *bufio.Writer
	names     *find.Names
	showGuild bool
	begun     bool
}

func (r *Reader) newTranscript(names *find.Names) *transcript {
	return &transcript{Reader: r, w: bufio.NewWriter(r.Out), names: names, showGuild: names.SeveralGuilds()}
}

func (t *transcript) paint(style display.Style, s string) string {
	return t.Out.Screen.Paint(style, display.Safe(s))
}

// line writes a line. The writer keeps the first error for err and close.
func (t *transcript) line(s string) { _, _ = t.w.WriteString(s + "\n") }

func (t *transcript) err() error {
	_, err := t.w.Write(nil)
	return cmp.Or(err, t.names.Err())
}

func (t *transcript) close() error { return cmp.Or(t.w.Flush(), t.names.Err()) }

// room returns the columns that are left after used ones, or 0 for no limit.
func (t *transcript) room(used int) int {
	if t.Out.Screen.Width == 0 {
		return 0
	}
	return max(min(t.Out.Screen.Width, widest)-used, 10)
}

// heading begins a message with when, where and who, and any remarks.
func (t *transcript) heading(row *message.Row, remarks ...string) {
	if t.begun {
		t.line("")
	}
	t.begun = true
	when, author := t.clock(stamp.Parse(row.CreatedAt)), t.author(row)
	if row.EditedAt != "" && len(remarks) == 0 {
		remarks = append(remarks, "edited")
	}
	remark, style := "", display.Dim
	if row.DeletedAt != "" {
		remarks, style = append(remarks, "deleted"), display.Red
	}
	if len(remarks) > 0 {
		remark = "  (" + strings.Join(remarks, ", ") + ")"
	}
	place := display.Safe(t.place(row))
	if room := t.room(display.Width(when+author+remark) + 4); room > 0 {
		place = display.Truncate(place, room)
	}
	t.line(t.paint(display.Green, when) + "  " + t.paint(display.Cyan, place) + "  " + t.paint(display.Bold, author) + t.paint(style, remark))
}

func (t *transcript) author(row *message.Row) string {
	return display.Safe(cmp.Or(t.names.Author(row), string(row.AuthorID), "unknown author"))
}

func (t *transcript) place(row *message.Row) string {
	p := t.names.Channel(row.ChannelID)
	place := "#" + cmp.Or(p.Name, string(row.ChannelID))
	if p.Parent != "" {
		place = "#" + p.Parent + " › " + place[1:]
	} else if p.Kind.IsDirect() {
		place = place[1:]
	}
	if guild := t.names.Guild(row.GuildID); t.showGuild && guild != "" {
		place = guild + " " + place
	}
	return place
}

// passage writes text under a heading. Every line of words that are not the
// author's own stands behind a bar, so that no wrapping can set it free.
func (t *transcript) passage(p passage, style display.Style) {
	first, rest := indent, indent
	used := len(indent)
	if name := label(p.kind); name != "" {
		first += t.paint(display.Magenta, name+" │") + " "
		rest += strings.Repeat(" ", len(name)) + t.paint(display.Magenta, " │") + " "
		used += len(name) + 3
	}
	for _, line := range p.lines(t.Out.Screen, t.room(used), style) {
		t.line(strings.TrimRight(first+line, " "))
		first = rest
	}
}

// whole writes the author's text in full, with its line breaks, and the start of every other part.
func (t *transcript) whole(row *message.Row) {
	parts := search.Parts(row)
	for _, part := range parts {
		if part.Kind != text.Authored {
			t.passage(spelledOut(passage{kind: part.Kind, text: part.Text}, row, t.names).excerpt(excerptWidth), display.Dim)
			continue
		}
		for line := range strings.Lines(strings.Trim(row.Content, "\r\n")) {
			line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
			t.passage(spelledOut(passage{kind: text.Authored, text: line}, row, t.names), display.Plain)
		}
	}
	if len(parts) == 0 {
		t.line(indent + t.paint(display.Dim, "(no text)"))
	}
}

// neighbour writes a message on one line, as the context of another.
func (t *transcript) neighbour(row *message.Row, hit *message.Row) {
	when, day := t.clock(stamp.Parse(row.CreatedAt)), t.clock(stamp.Parse(hit.CreatedAt))[:len("2006-01-02 ")]
	line := "┆ " + strings.TrimPrefix(when, day) + " " + t.author(row)
	if row.DeletedAt != "" {
		line += " (deleted)"
	}
	line += ": "
	if parts := search.Parts(row); len(parts) > 0 {
		p := passage{kind: parts[0].Kind, text: parts[0].Text}
		if name := label(p.kind); name != "" {
			line += name + " │ "
		}
		line += spelledOut(p, row, t.names).text
	}
	t.line(indent + t.paint(display.Dim, display.Truncate(display.Safe(line), cmp.Or(t.room(len(indent)), excerptWidth))))
}
