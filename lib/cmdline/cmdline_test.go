package cmdline

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"
)

func TestFlagsWorkWhereverTheyStand(t *testing.T) {
	for line, want := range map[string]string{
		"DIR --safe":              `0 true  ["DIR"]`,
		"--db x sub a":            `0 false x ["a"]`,
		"sub a --db=x b":          `0 false x ["a" "b"]`,
		"--safe sub a":            "2 ",
		"sub a -spam -- --safe":   `0 false  ["a" "-spam" "--safe"]`,
		"--db sub DIR":            `0 false sub ["DIR"]`,
		"DIR sub":                 `0 false  ["DIR" "sub"]`,
		"DIR --saef":              "2 ",
		"DIR --db":                "2 ",
		"--completion=powershell": "2 ",
		"--version":               "0 tool (guildpipe) " + Version + "\n",
	} {
		var out, stderr bytes.Buffer
		action := func(c *cli.Context) error {
			_, err := fmt.Fprintf(&out, "%v %s %q", c.Bool("safe"), c.String("db"), c.Args().Slice())
			return err
		}
		app := &cli.App{
			Name: "tool", Writer: &out, ErrWriter: &stderr, Action: action, Flags: []cli.Flag{&cli.BoolFlag{Name: "safe"}, &cli.StringFlag{Name: "db"}},
			Commands: []*cli.Command{{Name: "sub", ArgsUsage: Words, Action: action, Flags: []cli.Flag{&cli.StringFlag{Name: "db"}}}},
		}
		code := Run(t.Context(), app, append([]string{"tool"}, strings.Fields(line)...))
		if got := fmt.Sprint(code, " ", &out); got != want || (code == Usage) != strings.HasPrefix(stderr.String(), "tool: ") {
			t.Errorf("%s: got %q and %q, want %q", line, got, &stderr, want)
		}
	}
}

func TestDatesAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for typed, want := range map[string]string{
		"2026-03-01": "03-01 00:00 03-02 00:00", " 2026/3/1 ": "03-01 00:00 03-02 00:00", "March 1, 2026": "03-01 00:00 03-02 00:00",
		"1 mar 2026": "03-01 00:00 03-02 00:00", "2026-02": "02-01 00:00 03-01 00:00", "Yesterday": "03-09 00:00 03-10 00:00",
		"7d": "03-03 12:00 03-03 12:00", "2 hours ago": "03-10 10:00 03-10 10:00", "2026-03-01T10:00:00Z": "03-01 11:00 03-01 11:00",
		"01/02/2026": "day or the month", "2026-02-30": "not a date", "-7d": "not a date", "9999999y": "not a date",
	} {
		period, err := ParsePeriod(typed, now)
		got := period.Start.In(now.Location()).Format("01-02 15:04 ") + period.End.In(now.Location()).Format("01-02 15:04")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", typed, got, want)
		}
	}
}

func TestLogKeepsEscapesOffTheScreen(t *testing.T) {
	var out bytes.Buffer
	log := &Log{name: "tool", out: &out}
	log.Infof("silent under cron")
	log.Warnf("%s", "a\x1b[2Jb\nc")
	if got, want := out.String(), "tool: a␛[2Jb\ntool: c\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
