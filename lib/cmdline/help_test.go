package cmdline

import (
	"bytes"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func wordyApp(out *bytes.Buffer) *cli.App {
	long := strings.Repeat("some words ", 12)
	return &cli.App{Name: "tool", Writer: out, ErrWriter: out, Commands: []*cli.Command{{
		Name: "sub", Usage: long, Description: long + "\n" + long + "\n\nExample:\n  tool sub " + strings.Repeat("x ", 50) + "y",
		Flags:  []cli.Flag{&cli.StringSliceFlag{Name: "id", Usage: long}, &cli.BoolFlag{Name: "far", Usage: long, Category: "Network:"}},
		Action: func(*cli.Context) error { return Usagef("wrong") },
	}}}
}

func TestHelpFitsATerminalAndKeepsExamplesWhole(t *testing.T) {
	for args, words := range map[string]int{"tool --help": 12, "tool sub --help": 60} {
		var out bytes.Buffer
		Run(t.Context(), wordyApp(&out), strings.Fields(args))
		if got := strings.Count(out.String(), "words"); got != words {
			t.Errorf("%s has %d of its %d words:\n%s", args, got, words, &out)
		}
		for line := range strings.SplitSeq(out.String(), "\n") {
			if example := strings.Contains(line, " x x "); example && !strings.HasSuffix(line, "y") || !example && len(line) > helpWidth {
				t.Errorf("%s has the line %q", args, line)
			}
		}
	}
}

func TestAMistakePointsToItsSubcommandsHelp(t *testing.T) {
	for args, want := range map[string]string{
		"tool sub": "(see tool sub --help)", "tool sub --nope": "(see tool sub --help)", "tool bus": "choose from sub (see tool --help)",
	} {
		var out bytes.Buffer
		if code := Run(t.Context(), wordyApp(&out), strings.Fields(args)); code != Usage || !strings.Contains(out.String(), want) {
			t.Errorf("%s exited %d with %q, want %q", args, code, &out, want)
		}
	}
}
