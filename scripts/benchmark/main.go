// Command benchmark times guildpipe's commands, as found on PATH, and holds
// them to their targets. scripts/bench builds and runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/cmdline"
)

// size is a workload.
type size struct{ messages, threads int }

var sizes = map[string]size{
	"2k": {2_000, 400}, "20k": {20_000, 400}, "200k": {200_000, 400}, "2M": {2_000_000, 400}, "forum": {40_000, 4_000},
}

// job measures a few related rows.
type job struct {
	name string
	run  func(*world) error
}

// jobs are in the order that they run: those that post messages come last.
var jobs = []job{
	{"ingest", timeIngest}, {"stages", timeStages}, {"project", timeProject}, {"routine", timeRoutineRuns},
	{"ratelimit", timeRateLimitedCrawl}, {"search", timeSearch}, {"query", timeQueries}, {"semantic", timeSemanticSearch},
	{"snapshot", timeSnapshot}, {"merge", timeMerge}, {"text", timeTextRepair}, {"import", timeImports},
	{"migrate", timeMigration}, {"update", timeUpdates}, {"tail", timeTail},
}

// settings is what the flags ask for.
type settings struct {
	seed     uint64
	runs     int
	server   []string
	control  string
	baseline string
	jobs     []string
}

func main() {
	var names []string
	for _, j := range jobs {
		names = append(names, j.name)
	}
	cmdline.Main(&cli.App{
		Name:  "bench",
		Usage: "time the commands against their targets",
		Description: `Each time is a median, and each target a ratio to something timed in the same run.
A row misses if it is over its target, or if one of its processes took more than
128 MiB. Any miss makes the exit status 3. The targets are set for 200k and up: at
2k, start-up and the 5,000 members outweigh the messages. Files go under $TMPDIR;
allow 15 KB a message.

Another server must take the flags of scripts/fakediscord, print its loopback
address first, and answer that program's two control requests. Another baseline
must have the usage of scripts/benchmark/baseline.

Examples:
  scripts/bench --size 2k
  scripts/bench --size 200k,2M --seed 7 --jobs ingest,search`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "size", Value: cli.NewStringSlice("200k"), Usage: "the `WORKLOADS`: 2k, 20k, 200k, 2M or forum"},
			&cli.StringSliceFlag{Name: "jobs", Value: cli.NewStringSlice(names...), Usage: "the `JOBS` to run"},
			&cli.Uint64Flag{Name: "seed", Value: 1, Usage: "the `NUMBER` that the guild is made from"},
			&cli.IntFlag{Name: "runs", Value: 3, Usage: "take the median of `N` runs"},
			&cli.StringFlag{Name: "server", Usage: "the fake Discord's `COMMAND`, split at spaces", DefaultText: "our own"},
			&cli.StringFlag{Name: "control", Value: "/control", Usage: "the `PATH` of the server's control requests"},
			&cli.StringFlag{Name: "baseline", Usage: "the baseline `SCRIPT`", DefaultText: "our own"},
		},
		Action: func(c *cli.Context) error {
			s := settings{
				seed: c.Uint64("seed"), runs: c.Int("runs"), server: strings.Fields(c.String("server")),
				control: c.String("control"), baseline: c.String("baseline"), jobs: c.StringSlice("jobs"),
			}
			if s.runs < 1 || len(s.server) == 0 || s.baseline == "" {
				return cmdline.Usagef("it takes at least one run, a server and a baseline")
			}
			err := errors.Join(cmdline.NoArguments(c), among("jobs", s.jobs, names),
				among("size", c.StringSlice("size"), slices.Sorted(maps.Keys(sizes))))
			if err != nil {
				return err
			}
			return run(c.Context, s, c.StringSlice("size"), c.App.Writer)
		},
	})
}

func among(flag string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return cmdline.Usagef("--%s: there is no %q; choose from %s", flag, name, strings.Join(known, ", "))
		}
	}
	return nil
}

func run(ctx context.Context, s settings, workloads []string, out io.Writer) error {
	debug.SetGCPercent(25) // See peak.
	dir, err := os.MkdirTemp("", "guildpipe-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r := &report{out: out}
	r.printf("%s\n", machine())
	var failures []error
	for _, name := range workloads {
		r.heading(fmt.Sprintf("%s: %d messages, %d threads, seed %d, median of %d", name, sizes[name].messages, sizes[name].threads, s.seed, s.runs))
		w, err := newWorld(ctx, s, r, dir, sizes[name])
		if err != nil {
			return err
		}
		for _, j := range jobs {
			if slices.Contains(s.jobs, j.name) && ctx.Err() == nil {
				if err := w.do(j); err != nil {
					failures = append(failures, fmt.Errorf("%s at %s: %w", j.name, name, err))
				}
			}
		}
		w.close()
	}
	r.printf("\n%d rows met their targets, %d missed.\n", r.met, r.missed)
	return cmdline.Finish(r.missed > 0, errors.Join(append(failures, r.err)...))
}
