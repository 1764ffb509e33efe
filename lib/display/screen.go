package display

import (
	"io"
	"os"
	"strconv"

	"golang.org/x/term"
)

// A Screen is what is known about where output goes.
type Screen struct {
	Terminal bool
	Colour   bool
	Width    int // in columns; 0 if lines may have any length
}

// ScreenOf looks at w and the environment. Only a terminal has colour, and not
// under NO_COLOR or TERM=dumb. COLUMNS overrides the width.
func ScreenOf(w io.Writer) Screen {
	var s Screen
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		s.Terminal = true
		s.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if width, _, err := term.GetSize(int(f.Fd())); err == nil {
			s.Width = width
		}
	}
	if width, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && width > 0 {
		s.Width = width
	}
	return s
}

// A Style is a way to set text off.
type Style string

// The styles. They use the terminal's own palette, so they suit any theme.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "1;31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
	Match   Style = "1;4;33"
)

// Paint returns text, which must be safe, in a style if the screen has colour.
func (s Screen) Paint(style Style, text string) string {
	if !s.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Count writes n with its thousands set apart.
func Count[N int | int64](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Plural writes a count and a regular noun that agrees with it.
func Plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}
