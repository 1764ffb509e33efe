package cmdline

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"guildpipe/lib/display"
)

// Log writes diagnostics to stderr, each line starting with the command's name,
// since a pipeline shares one stderr. A nil Log says nothing.
type Log struct {
	name              string
	out               io.Writer
	terminal, verbose bool
}

// NewLog returns the running command's log.
func NewLog(c *cli.Context) *Log {
	terminal := IsTerminal(c.App.ErrWriter)
	return &Log{name: c.App.Name, out: c.App.ErrWriter, terminal: terminal, verbose: terminal || c.Bool("verbose")}
}

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal[T any](stream T) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Stdin returns a filter's standard input. If the filter is about to wait for
// a keyboard it says so, since that looks like a hang.
func Stdin(c *cli.Context) io.Reader {
	if c.NArg() == 0 && IsTerminal(c.App.Reader) {
		NewLog(c).Warnf("waiting for input from the keyboard; pipe in a stream, or name a file")
	}
	return c.App.Reader
}

// Terminal returns stderr if it can show a progress bar, else nil.
func (l *Log) Terminal() io.Writer {
	if l == nil || !l.terminal || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return l.out
}

// Warnf always prints. Control characters in the message never reach the screen.
func (l *Log) Warnf(format string, args ...any) {
	if l == nil {
		return
	}
	var text strings.Builder
	if l.Terminal() != nil {
		text.WriteString("\r\x1b[K") // Another stage may have a progress bar on this line.
	}
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		text.WriteString(l.name + ": " + display.Safe(line) + "\n")
	}
	_, _ = io.WriteString(l.out, text.String()) // There is nowhere left to report this error.
}

// Infof prints only on a terminal or with --verbose.
func (l *Log) Infof(format string, args ...any) {
	if l != nil && l.verbose {
		l.Warnf(format, args...)
	}
}
