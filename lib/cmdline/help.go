package cmdline

import (
	"io"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/display"
)

const (
	helpWidth  = 80
	helpIndent = "   " // urfave/cli's, for every line under a heading
)

// printHelp is urfave/cli's help, laid out for a terminal of 80 columns.
func printHelp(w io.Writer, template string, data any) {
	var text strings.Builder
	cli.HelpPrinterCustom(&text, template, data, nil)
	_, _ = io.WriteString(w, fitHelp(text.String())) // The printer's signature has no error.
}

// fitHelp fills prose and puts each flag's text beneath it. Examples are
// indented further than prose, and stay whole so that they can be copied.
func fitHelp(text string) string {
	repeated := regexp.MustCompile(` \[ .* \]$`) // as in --guild ID [ --guild ID ]
	var out strings.Builder
	var section string
	var prose []string
	fill := func(first, hanging, words string) {
		for _, line := range display.Wrap(words, helpWidth-len(hanging)) {
			out.WriteString(first + strings.TrimRight(line, " ") + "\n")
			first = hanging
		}
	}
	for line := range strings.Lines(text + "\n") {
		body, indented := strings.CutPrefix(strings.TrimRight(line, " \n"), helpIndent)
		if indented && section == "DESCRIPTION:" && body[0] != ' ' {
			prose = append(prose, body)
			continue
		}
		if len(prose) > 0 {
			fill(helpIndent, helpIndent, strings.Join(prose, " "))
			prose = nil
		}
		name, usage, _ := strings.Cut(body, "  ")
		usage = strings.TrimSpace(usage)
		switch {
		case !indented && body != "":
			section = body
			out.WriteString(line)
		case indented && strings.HasSuffix(section, "OPTIONS:") && usage != "":
			out.WriteString(helpIndent + repeated.ReplaceAllString(name, "...") + "\n")
			fill(helpIndent+"    ", helpIndent+"    ", usage)
		case indented && section == "COMMANDS:":
			lead := helpIndent + strings.TrimSuffix(body, usage)
			fill(lead, strings.Repeat(" ", len(lead)), usage)
		case indented && section == "NAME:":
			fill(helpIndent, helpIndent, body)
		default:
			out.WriteString(line)
		}
	}
	return strings.TrimRight(out.String(), "\n") + "\n"
}
