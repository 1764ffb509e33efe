package pipetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Result is how a command or a pipeline ended. Its checks end the test if they
// fail, and return the Result, so that they chain.
type Result struct {
	Code   int    // of the first stage that failed, else 0; 128 + the signal if one killed it
	Stdout string // of the last stage
	Stderr string // of all stages
	Stages []StageResult

	t testing.TB
}

// StageResult is how one stage ended.
type StageResult struct {
	Stage  Stage
	Code   int
	Stderr string
}

// OK requires that every stage exited 0.
func (r Result) OK() Result {
	r.t.Helper()
	return r.Exit(0)
}

// Exit requires a Code.
func (r Result) Exit(code int) Result {
	r.t.Helper()
	return r.require(r.Code == code, "exit code %d", code)
}

// Exits requires each stage's code.
func (r Result) Exits(codes ...int) Result {
	r.t.Helper()
	same := slices.EqualFunc(r.Stages, codes, func(s StageResult, code int) bool { return s.Code == code })
	return r.require(same, "exit codes %v", codes)
}

// Quiet requires that nothing was written to stderr.
func (r Result) Quiet() Result {
	r.t.Helper()
	return r.require(r.Stderr == "", "nothing on stderr")
}

// Says requires that stderr holds each of the phrases.
func (r Result) Says(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		r.require(strings.Contains(r.Stderr, phrase), "%q on stderr", phrase)
	}
	return r
}

// Prints requires that stdout holds each of the phrases.
func (r Result) Prints(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		r.require(strings.Contains(r.Stdout, phrase), "%q on stdout", phrase)
	}
	return r
}

// Lines returns the lines of stdout, without their ends.
func (r Result) Lines() []string {
	return strings.FieldsFunc(r.Stdout, func(c rune) bool { return c == '\n' })
}

// JSON returns the lines of stdout, and requires that each is JSON.
func (r Result) JSON() []gjson.Result {
	r.t.Helper()
	var values []gjson.Result
	for i, line := range r.Lines() {
		r.require(gjson.Valid(line), "JSON on line %d", i+1)
		values = append(values, gjson.Parse(line))
	}
	return values
}

func (r Result) require(holds bool, format string, args ...any) Result {
	r.t.Helper()
	if !holds {
		r.t.Fatalf("want %s, got:\n%s", fmt.Sprintf(format, args...), r)
	}
	return r
}

func (r Result) String() string {
	var b strings.Builder
	for _, s := range r.Stages {
		fmt.Fprintf(&b, "$ %s: exit %d\n%.20000s", strings.Join(s.Stage, " "), s.Code, s.Stderr)
	}
	fmt.Fprintf(&b, "stdout: %.2000s", r.Stdout)
	return b.String()
}
