package query

import (
	"cmp"
	"fmt"
	"slices"

	"guildpipe/lib/archive/find"
	"guildpipe/lib/display"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/search"
	"guildpipe/lib/text"
)

// A hit is a message that was found, with what is shown beside it.
type hit struct {
	row           *message.Row
	score         display.Value
	before, after []message.Row // both oldest first
}

// A hitWriter writes hits in one format.
type hitWriter interface {
	write(h hit) error
	close() error
}

func (r *Reader) newHitWriter(names *find.Names, words search.Query) hitWriter {
	if r.Out.Format == display.Table {
		return &hitList{r.newTranscript(names), words}
	}
	return &hitRows{r.Out.Rows(slices.Concat(messageColumns, []string{"part", "excerpt", "matches", "score", "context_of"})...), names, words}
}

// excerpts returns the passages of row that show why it matches, cut to size.
func excerpts(row *message.Row, parts []text.Part, words search.Query, names *find.Names) []passage {
	passages := matching(parts, words)
	for i, p := range passages {
		passages[i] = spelledOut(p, row, names).excerpt(excerptWidth)
	}
	return passages
}

type hitList struct {
	*transcript
	words search.Query
}

func (l *hitList) write(h hit) error {
	l.heading(h.row)
	for i := range h.before {
		l.neighbour(&h.before[i], h.row)
	}
	parts := search.Parts(h.row)
	passages := excerpts(h.row, parts, l.words, l.names)
	if len(parts) > 0 && parts[0].Kind == text.Authored && passages[0].kind != text.Authored {
		// The match is elsewhere, but what the author said to it is the message.
		own := spelledOut(passage{kind: text.Authored, text: parts[0].Text}, h.row, l.names)
		l.passage(own.excerpt(cmp.Or(l.room(len(indent)), excerptWidth)), display.Plain)
	}
	for _, p := range passages {
		l.passage(p, display.Plain)
	}
	for i := range h.after {
		l.neighbour(&h.after[i], h.row)
	}
	l.line(indent + l.paint(display.Dim, link(h.row)))
	return l.err()
}

// messageColumns describe a message to someone who does not know the ids.
var messageColumns = []string{"id", "created_at", "edited_at", "deleted_at", "guild_id", "guild", "channel_id", "channel",
	"author_id", "author", "link", "content"}

func messageValues(row *message.Row, names *find.Names) []display.Value {
	return []display.Value{
		display.Text(row.ID), display.Text(row.CreatedAt), display.Optional(row.EditedAt), display.Optional(row.DeletedAt),
		display.Text(row.GuildID), display.Optional(names.Guild(row.GuildID)),
		display.Text(row.ChannelID), display.Optional(names.Channel(row.ChannelID).Name),
		display.Optional(row.AuthorID), display.Optional(names.Author(row)),
		display.Text(link(row)), display.Text(row.Content),
	}
}

type hitRows struct {
	rows  display.Rows
	names *find.Names
	words search.Query
}

func (w *hitRows) write(h hit) error {
	var err error
	context := func(rows []message.Row) {
		for i := range rows {
			err = cmp.Or(err, w.row(&rows[i], search.Query{}, display.Value{}, display.Text(h.row.ID)))
		}
	}
	context(h.before)
	err = cmp.Or(err, w.row(h.row, w.words, h.score, display.Value{}))
	context(h.after)
	return cmp.Or(err, w.names.Err())
}

func (w *hitRows) row(row *message.Row, words search.Query, score, contextOf display.Value) error {
	var first passage
	var matches []string
	for i, p := range excerpts(row, search.Parts(row), words, w.names) {
		if i == 0 {
			first = p
		}
		if len(p.spans) > 0 {
			matches = append(matches, fmt.Sprintf(`{"part":%s,"excerpt":%s}`, jsontext.Quote(string(p.kind)), jsontext.Quote(p.text)))
		}
	}
	return w.rows.Write(append(messageValues(row, w.names),
		display.Optional(first.kind), display.Optional(first.text), display.JSON(jsontext.Array(matches)), score, contextOf)...)
}

func (w *hitRows) close() error { return w.rows.Close() }
