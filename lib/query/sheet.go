package query

import (
	"fmt"
	"io"
	"strings"

	"guildpipe/lib/display"
)

const labelWidth = 13

// A sheet is a short report for a person: labels on the left, wrapped text on the right.
type sheet struct {
	out  display.Output
	text strings.Builder
}

func (r *Reader) newSheet() *sheet { return &sheet{out: r.Out} }

func (s *sheet) field(label string, style display.Style, value string) {
	screen, room := s.out.Screen, 0
	if screen.Width > 0 {
		room = max(min(screen.Width, widest)-labelWidth, 20)
	}
	for _, line := range (passage{text: value}).lines(screen, room, style) {
		fmt.Fprintf(&s.text, "%s%*s%s\n", screen.Paint(display.Bold, label), labelWidth-len(label), "", line)
		label = ""
	}
}

func (s *sheet) remedy(text string) { s.field("", display.Cyan, "→ "+text) }

func (s *sheet) gap() { s.text.WriteByte('\n') }

func (s *sheet) flush() error {
	_, err := io.WriteString(s.out, s.text.String())
	return err
}
