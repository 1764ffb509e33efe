package stream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strings"
	"time"

	"guildpipe/lib/jsontext"
)

// drainTime is how long a stage goes on reading once it is interrupted. The
// stages before it got the same signal, and are passing on what they hold.
const drainTime = 800 * time.Millisecond

// MaxNamed is how many bad lines are named one by one.
const MaxNamed = 100

// ErrTruncated says that a run's source died, or that its stream was cut.
var ErrTruncated = errors.New("a run has no end record; what arrived whole is kept, and the next run fetches the rest")

var errIndented = errors.New("this looks like indented JSON; pass it as a file named *.json, or through jq -c")

// Input is where a stage reads.
type Input struct {
	Files []string // none, or "-", means Stdin
	Stdin io.Reader
	Warnf func(format string, args ...any) // names bad lines
}

// Stage is what a command does with each record.
type Stage[T any] struct {
	// Prepare, if set, runs on all cores, in any order. Its error makes the line a bad one.
	Prepare func(*Record) (T, error)
	// Commit runs on the caller's goroutine, in stream order. Its error ends the stage.
	Commit func(*Record, T) error
	// Pause, if set, runs when no more input is ready, and at the end.
	Pause func() error
}

// Place is where a record stood.
type Place struct {
	File string // "" for standard input
	Line int
}

func (p Place) String() string {
	unit := "line"
	if Extension(p.File) == ".json" {
		unit = "document"
	}
	return strings.TrimPrefix(fmt.Sprintf("%s: %s %d", p.File, unit, p.Line), ": ")
}

type prepared[T any] struct {
	place  Place
	record *Record
	value  T
	err    error
}

type job[T any] struct {
	chunk
	results chan []prepared[T]
}

// Process runs a stage over its input, and returns the number of bad lines. It
// reads on past a bad line, a file that cannot be read and a run with no end;
// the last two are errors once the rest is done.
//
// When ctx ends, Process goes on for a moment and then returns ctx's error, so
// the stage's functions should not depend on ctx.
func Process[T any](ctx context.Context, in Input, stage Stage[T]) (bad int, err error) {
	stopped, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, stop) })()

	workers := runtime.GOMAXPROCS(0)
	work, ordered := make(chan job[T]), make(chan job[T], min(2*workers, 32))
	go feed(stopped, in, work, ordered)
	for range workers {
		go func() {
			for j := range work {
				j.results <- prepare(j.chunk, stage.Prepare)
			}
		}()
	}
	s := sequencer[T]{stage: stage, warnf: in.Warnf}
	err = s.run(stopped, ordered)
	if err == nil {
		err = s.pause()
	}
	if s.bad > MaxNamed {
		in.Warnf("%d more bad lines", s.bad-MaxNamed)
	}
	if err == nil && ctx.Err() != nil {
		return s.bad, ctx.Err()
	} else if err != nil {
		return s.bad, err
	}
	s.endRun()
	return s.bad, errors.Join(s.faults...)
}

func feed[T any](ctx context.Context, in Input, work, ordered chan<- job[T]) {
	defer close(work)
	defer close(ordered)
	send := func(c chunk) bool {
		j := job[T]{c, make(chan []prepared[T], 1)}
		select {
		case ordered <- j:
			work <- j
			return true
		case <-ctx.Done():
			return false
		}
	}
	files := in.Files
	if len(files) == 0 {
		files = []string{"-"}
	}
	for _, name := range files {
		if name == "-" {
			name = ""
		}
		err := readFile(name, in.Stdin, send)
		if _, named := errors.AsType[*fs.PathError](err); err != nil && name != "" && !named {
			err = fmt.Errorf("%s: %w", name, err)
		}
		if err != nil && !send(chunk{fatal: err}) {
			return
		}
	}
}

func prepare[T any](c chunk, fn func(*Record) (T, error)) []prepared[T] {
	place := Place{c.file, c.first}
	if c.bad != nil {
		return []prepared[T]{{place: place, err: c.bad}}
	}
	results := make([]prepared[T], 0, min(strings.Count(c.lines, "\n")+1, 1024))
	for line := range strings.Lines(c.lines) {
		p := prepared[T]{place: place}
		place.Line++
		// A BOM can stand before any line, where files were joined.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		switch {
		case len(line) > MaxLine:
			p.err = ErrTooLong
		case line == "{" || line == "[":
			p.err = errIndented
		default:
			p.read(line, fn)
		}
		results = append(results, p)
	}
	return results
}

func (p *prepared[T]) read(line string, fn func(*Record) (T, error)) {
	levels := messageLevels
	if fn == nil {
		levels = 1
	}
	if p.record, p.err = decode(line, levels); p.err != nil {
		return
	}
	if p.record.Place = p.place; fn != nil {
		p.value, p.err = fn(p.record)
	}
	p.record.raw, p.record.text = jsontext.Value{}, jsontext.Value{} // A record that waits its turn holds no outline.
}

// sequencer takes prepared records in order, and watches the runs' framing.
type sequencer[T any] struct {
	stage  Stage[T]
	warnf  func(string, ...any)
	bad    int
	faults []error
	open   *Place // the last record of a run that has not ended
}

func (s *sequencer[T]) run(ctx context.Context, ordered <-chan job[T]) error {
	for ctx.Err() == nil {
		if len(ordered) == 0 {
			if err := s.pause(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
		case j, more := <-ordered:
			if !more {
				return nil
			}
			if j.fatal != nil {
				s.faults = append(s.faults, j.fatal)
			}
			for _, p := range <-j.results {
				if err := s.take(p); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *sequencer[T]) pause() error {
	if s.stage.Pause == nil {
		return nil
	}
	return s.stage.Pause()
}

func (s *sequencer[T]) take(p prepared[T]) error {
	if p.err != nil {
		if s.bad++; s.bad <= MaxNamed {
			s.warnf("%s: %v", p.place, p.err)
		}
		return nil
	}
	switch r := p.record; {
	case r.Kind == Begin && r.Version != Version:
		return fmt.Errorf("%s: this program reads stream version %d, not %d; use commands of one release", p.place, Version, r.Version)
	case r.Kind == Begin:
		s.endRun()
		s.open = &r.Place
	case r.Kind == End:
		s.open = nil
	case r.Kind.Known() && (r.Kind != Outcome || r.Seq != 0): // admit puts unnumbered outcomes among bare data.
		s.open = &r.Place
	}
	return s.stage.Commit(p.record, p.value)
}

func (s *sequencer[T]) endRun() {
	if s.open != nil {
		s.faults = append(s.faults, fmt.Errorf("%s: %w", s.open, ErrTruncated))
	}
}
