package cmdline

import (
	"github.com/urfave/cli/v2"

	"guildpipe/lib/display"
)

// FormatFlag returns the flag that chooses how rows are written. Its help
// starts with condition, which is empty if the flag always applies.
func FormatFlag(condition string) cli.Flag {
	return &cli.StringFlag{
		Name: "format", Usage: condition + "write `FORMAT`: table, ndjson or csv", DefaultText: "table on a terminal, else ndjson",
	}
}

// Output returns standard output, in the format that FormatFlag chose.
func Output(c *cli.Context) (display.Output, error) {
	screen := display.ScreenOf(c.App.Writer)
	format, err := display.ChooseFormat(c.String("format"), screen)
	if err != nil {
		return display.Output{}, Usagef("--format: %w", err)
	}
	return display.Output{Writer: c.App.Writer, Format: format, Screen: screen}, nil
}
