package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// command is a pipeline to run.
type command struct {
	stages [][]string
	db     string    // the archive of every stage
	stdout io.Writer // of the last stage; default: discarded
}

// shell returns the pipeline that a line spells. Each ? stands for the next
// value, which may hold spaces.
func shell(db, line string, values ...string) command {
	c := command{db: db}
	for text := range strings.SplitSeq(line, "|") {
		stage := strings.Fields(text)
		for i, word := range stage {
			if word == "?" {
				stage[i], values = values[0], values[1:]
			}
		}
		c.stages = append(c.stages, stage)
	}
	return c
}

func (c command) to(stdout io.Writer) command {
	c.stdout = stdout
	return c
}

// measurement is what a run of a pipeline cost.
type measurement struct {
	wall, cpu time.Duration
	peaks     []peak
}

// peak is a process's highest resident memory. Linux counts from the size of
// the parent, so this program must stay small for the figure to be of use.
type peak struct {
	command string
	bytes   int64
}

// median returns the middle run by wall time, with the highest peaks of any run.
func median(runs []measurement) measurement {
	slices.SortFunc(runs, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
	middle := runs[len(runs)/2]
	for _, run := range runs {
		for i, p := range run.peaks {
			middle.peaks[i].bytes = max(middle.peaks[i].bytes, p.bytes)
		}
	}
	return middle
}

// pipeline is a running command.
type pipeline struct {
	began  time.Time
	stages []*exec.Cmd
	stderr []*bytes.Buffer
	cancel context.CancelFunc
}

func (c command) start(ctx context.Context, environ []string) (_ *pipeline, err error) {
	ctx, cancel := context.WithCancel(ctx)
	p := &pipeline{cancel: cancel}
	var ends []*os.File
	defer func() {
		for _, end := range ends {
			_ = end.Close() // The stages have their own copies.
		}
		if err != nil {
			cancel()
		}
	}()
	for i, stage := range c.stages {
		cmd, stderr := exec.CommandContext(ctx, stage[0], stage[1:]...), new(bytes.Buffer)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(slices.Clip(environ), "GUILDPIPE_DB="+c.db), c.stdout, stderr
		cmd.WaitDelay = time.Second
		if i > 0 {
			r, w, err := os.Pipe()
			if err != nil {
				return nil, err
			}
			p.stages[i-1].Stdout, cmd.Stdin, ends = w, r, append(ends, r, w)
		}
		p.stages, p.stderr = append(p.stages, cmd), append(p.stderr, stderr)
	}
	p.began = time.Now()
	for _, cmd := range p.stages {
		if err := cmd.Start(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// wait fails unless every stage exits 0 or with one of the allowed codes.
func (p *pipeline) wait(allowed ...int) (measurement, error) {
	defer p.cancel()
	var m measurement
	var failures []error
	for i, cmd := range p.stages {
		err := cmd.Wait()
		state := cmd.ProcessState
		if err != nil && !slices.Contains(allowed, state.ExitCode()) {
			failures = append(failures, fmt.Errorf("%.200s: %w: %.500s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(p.stderr[i].Bytes())))
		}
		m.cpu += state.UserTime() + state.SystemTime()
		m.peaks = append(m.peaks, peak{cmd.Args[0], residentBytes(state)})
	}
	m.wall = time.Since(p.began)
	return m, errors.Join(failures...)
}

func residentBytes(state *os.ProcessState) int64 {
	usage, ok := state.SysUsage().(*syscall.Rusage)
	switch {
	case !ok:
		return 0
	case runtime.GOOS == "darwin":
		return usage.Maxrss
	}
	return usage.Maxrss << 10
}
