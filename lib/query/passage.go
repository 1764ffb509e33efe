package query

import (
	"slices"
	"strings"
	"unicode/utf8"

	"guildpipe/lib/display"
	"guildpipe/lib/search"
	"guildpipe/lib/text"
)

// A passage is text from one part of a message, with the matches in it.
type passage struct {
	kind  text.Kind
	text  string
	spans []search.Span
}

// label says whose words a part holds. Only the author's own have none.
func label(kind text.Kind) string {
	family, _, _ := strings.Cut(string(kind), "_")
	switch {
	case kind == text.Authored:
		return ""
	case kind == text.ReplyContext:
		return "replying to"
	case kind == text.ForwardContext:
		return "forwarded"
	case kind == text.AttachmentFilename:
		return "file"
	case kind == text.AttachmentText:
		return "in file"
	case family == "embed", family == "poll", family == "component":
		return family
	}
	return "other text"
}

// matching returns the parts that show why a message matches: the first in
// which each word occurs. If none does, it returns the first part.
func matching(parts []text.Part, words search.Query) []passage {
	var passages []passage
	var shown []int
	for _, part := range parts {
		spans, which := words.Locate(part.Text)
		if slices.ContainsFunc(which, func(n int) bool { return !slices.Contains(shown, n) }) {
			passages, shown = append(passages, passage{part.Kind, part.Text, spans}), append(shown, which...)
		}
	}
	if len(passages) == 0 && len(parts) > 0 {
		return []passage{{kind: parts[0].Kind, text: parts[0].Text}}
	}
	return passages
}

// replace puts with in place of the bytes from start to end. A match that
// touches them takes in all of the new text.
func (p *passage) replace(start, end int, with string) {
	grown := len(with) - (end - start)
	for i := range p.spans {
		s := &p.spans[i]
		if s.Start >= end {
			s.Start += grown
		} else {
			s.Start = min(s.Start, start)
		}
		if s.End > start {
			s.End = max(s.End, end) + grown
		}
	}
	p.text = p.text[:start] + with + p.text[end:]
}

// excerpt cuts a passage to about width columns, around its first match.
func (p passage) excerpt(width int) passage {
	if display.Truncate(p.text, width) == p.text {
		return p
	}
	start := 0
	if len(p.spans) > 0 && display.Width(p.text[:p.spans[0].End]) > width*2/3 {
		start = p.spans[0].Start
		for lead := 0; start > 0 && lead < width/4; {
			_, size := utf8.DecodeLastRuneInString(p.text[:start])
			lead, start = lead+max(display.Width(p.text[start-size:start]), 1), start-size
		}
		if space := strings.IndexByte(p.text[start:p.spans[0].Start], ' '); space >= 0 && start > 0 {
			start += space + 1
		}
	}
	lead := ""
	if start > 0 {
		lead = "…"
	}
	cut := passage{kind: p.kind, text: display.Truncate(lead+p.text[start:], width)}
	end := len(cut.text)
	if cut.text != lead+p.text[start:] {
		end -= len("…")
	}
	for _, s := range p.spans {
		if s = (search.Span{Start: s.Start - start + len(lead), End: s.End - start + len(lead)}); s.Start < end {
			cut.spans = append(cut.spans, search.Span{Start: s.Start, End: min(s.End, end)})
		}
	}
	return cut
}

// safe returns the passage as a terminal may show it, with before and after
// around each match.
func (p passage) safe(before, after string) passage {
	var b strings.Builder
	out, done := passage{kind: p.kind}, 0
	for _, s := range p.spans {
		s.Start = max(s.Start, done) // Two matches in one mention have both grown to all of it.
		if s.Start >= s.End {
			continue
		}
		b.WriteString(display.Safe(p.text[done:s.Start]))
		start := b.Len()
		b.WriteString(before + display.Safe(p.text[s.Start:s.End]) + after)
		out.spans, done = append(out.spans, search.Span{Start: start, End: b.Len()}), s.End
	}
	out.text = b.String() + display.Safe(p.text[done:])
	return out
}

// lines returns the passage wrapped to width, or as one line for 0, with its
// matches in colour, or else in brackets.
func (p passage) lines(screen display.Screen, width int, style display.Style) []string {
	if screen.Colour {
		p = p.safe("", "")
	} else {
		p = p.safe("[", "]")
	}
	lines := []string{p.text}
	if width > 0 {
		lines = display.Wrap(p.text, width)
	}
	start := 0
	for i, line := range lines {
		var b strings.Builder
		done, end := start, start+len(strings.TrimRight(line, " "))
		for _, s := range p.spans {
			if from, to := max(s.Start, done), min(s.End, end); from < to {
				b.WriteString(screen.Paint(style, p.text[done:from]) + screen.Paint(display.Match, p.text[from:to]))
				done = to
			}
		}
		lines[i], start = b.String()+screen.Paint(style, p.text[done:end]), start+len(line)
	}
	return lines
}
