package pipetest

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Stage is a command and its arguments. The command is one of the product's,
// a script such as "scripts/sync", or any program on PATH.
type Stage []string

// Cmd returns a stage.
func Cmd(name string, args ...string) Stage { return append(Stage{name}, args...) }

// Ingest returns source | admit | project | load.
func Ingest(source ...string) []Stage {
	return []Stage{source, {"admit"}, {"project"}, {"load"}}
}

// Run runs one command with no input.
func (e *Env) Run(name string, args ...string) Result {
	e.T.Helper()
	return e.Pipe(Cmd(name, args...))
}

// Pipe runs stages joined by real pipes, with no input.
func (e *Env) Pipe(stages ...Stage) Result {
	e.T.Helper()
	return e.Feed("", stages...)
}

// Feed is Pipe with input for the first stage.
func (e *Env) Feed(input string, stages ...Stage) Result {
	e.T.Helper()
	p := e.Start(stages...)
	go func() {
		_, _ = io.WriteString(p.Stdin, input) // A stage need not read it all.
		_ = p.Stdin.Close()
	}()
	return p.wait()
}

// Sync runs crawl FLAGS | admit | project | load.
func (e *Env) Sync(flags ...string) Result {
	e.T.Helper()
	return e.Pipe(Ingest(Cmd("crawl", flags...)...)...)
}

// Repair runs repair FLAGS | admit | project | load.
func (e *Env) Repair(flags ...string) Result {
	e.T.Helper()
	return e.Pipe(Ingest(Cmd("repair", flags...)...)...)
}

// Load runs admit | project | load on a stream.
func (e *Env) Load(stream string) Result {
	e.T.Helper()
	return e.Feed(stream, Ingest()[1:]...)
}

// Tail starts crawl tail FLAGS | admit | project | load, and waits until it
// is receiving events.
func (e *Env) Tail(flags ...string) *Pipeline {
	e.T.Helper()
	p := e.Start(Ingest(append([]string{"crawl", "tail"}, flags...)...)...)
	p.Eventually("the tail connects", func() bool { return e.Discord.Connected() > 0 })
	return p
}

// Pipeline is running stages. Whatever is left of it is killed when the test ends.
type Pipeline struct {
	// Stdin is the first stage's input. Wait closes it.
	Stdin io.WriteCloser

	env    *Env
	stages []*process
	stdout transcript
}

type process struct {
	stage  Stage
	cmd    *exec.Cmd
	stderr transcript
	done   chan struct{}
}

// transcript is output that may be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Command returns a stage as a process that has not started, for tests that
// need a standard stream of their own.
func (e *Env) Command(stage Stage) *exec.Cmd {
	e.T.Helper()
	name, own := stage[0], commands(e.T)
	switch {
	case slices.Contains(own, name):
		name = Binary(e.T, name)
	case strings.HasPrefix(name, "scripts/"):
		name = filepath.Join(Root(e.T), name)
		fallthrough
	case name == "sh" || name == "bash": // These may run any command.
		for _, command := range own {
			Binary(e.T, command)
		}
	}
	cmd := exec.Command(name, stage[1:]...)
	cmd.Dir, cmd.Env = e.Dir, e.Environ()
	return cmd
}

// Start starts stages joined by real pipes, each in a process group of its own.
func (e *Env) Start(stages ...Stage) *Pipeline {
	e.T.Helper()
	p := &Pipeline{env: e}
	e.T.Cleanup(p.end)
	cmds := make([]*exec.Cmd, len(stages))
	for i, stage := range stages { // Build all before any starts.
		cmds[i] = e.Command(stage)
	}
	input, feed, err := os.Pipe()
	e.must(err)
	p.Stdin = feed
	for i, cmd := range cmds {
		proc := &process{stage: stages[i], cmd: cmd, done: make(chan struct{})}
		cmd.Stdin, cmd.Stdout, cmd.Stderr = input, &p.stdout, &proc.stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		inherited := []*os.File{input}
		if i < len(cmds)-1 {
			var output *os.File
			input, output, err = os.Pipe()
			e.must(err)
			cmd.Stdout, inherited = output, append(inherited, output)
		}
		e.must(cmd.Start())
		for _, f := range inherited {
			e.must(f.Close())
		}
		p.stages = append(p.stages, proc)
		go func() {
			_ = cmd.Wait() // The exit code is read from ProcessState.
			close(proc.done)
		}()
	}
	return p
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Running reports whether any stage is still running.
func (p *Pipeline) Running() bool { return slices.ContainsFunc(p.stages, (*process).running) }

// PID returns the process id of a stage, counting from 0.
func (p *Pipeline) PID(stage int) int { return p.stages[stage].cmd.Process.Pid }

// SignalStage signals one stage, counting from 0, and any children of it.
func (p *Pipeline) SignalStage(stage int, signal syscall.Signal) {
	if p.stages[stage].running() {
		_ = syscall.Kill(-p.PID(stage), signal) // It may have just ended.
	}
}

// Signal signals every stage, as a terminal or a service manager does.
func (p *Pipeline) Signal(signal syscall.Signal) {
	for i := range p.stages {
		p.SignalStage(i, signal)
	}
}

// Stop interrupts every stage and waits.
func (p *Pipeline) Stop() Result {
	p.env.T.Helper()
	p.Signal(syscall.SIGINT)
	return p.wait()
}

// Kill sends SIGKILL to every stage and waits.
func (p *Pipeline) Kill() Result {
	p.env.T.Helper()
	p.Signal(syscall.SIGKILL)
	return p.wait()
}

// Wait ends the input and waits for every stage.
func (p *Pipeline) Wait() Result {
	p.env.T.Helper()
	_ = p.Stdin.Close() // It may be closed already.
	return p.wait()
}

// Stdout returns what the last stage has written so far.
func (p *Pipeline) Stdout() string { return p.stdout.String() }

// Stderr returns what all stages have written there so far.
func (p *Pipeline) Stderr() string {
	var all strings.Builder
	for _, proc := range p.stages {
		all.WriteString(proc.stderr.String())
	}
	return all.String()
}

// Eventually waits until a condition holds, and fails at once if the pipeline
// ends without it.
func (p *Pipeline) Eventually(what string, holds func() bool) {
	p.env.T.Helper()
	p.env.Eventually(what, func() bool {
		p.env.T.Helper()
		running := p.Running()
		held := holds()
		if !held && !running {
			p.env.T.Fatalf("the pipeline ended before %s:\n%s", what, p.wait())
		}
		return held
	})
}

func (p *Pipeline) wait() Result {
	t := p.env.T
	t.Helper()
	// SIGQUIT makes a Go program say where it hangs.
	quit := time.AfterFunc(Patience, func() { p.Signal(syscall.SIGQUIT) })
	defer time.AfterFunc(Patience+5*time.Second, func() { p.Signal(syscall.SIGKILL) }).Stop()
	result := Result{t: t}
	for _, proc := range p.stages {
		<-proc.done
		result.Stages = append(result.Stages, StageResult{proc.stage, exitCode(proc.cmd.ProcessState), proc.stderr.String()})
		if result.Code == 0 {
			result.Code = exitCode(proc.cmd.ProcessState)
		}
	}
	result.Stdout, result.Stderr = p.Stdout(), p.Stderr()
	if !quit.Stop() {
		t.Fatalf("gave up waiting for:\n%s", result)
	}
	if strings.Contains(result.Stderr, "\ngoroutine ") {
		t.Errorf("a command panicked:\n%s", result)
	}
	return result
}

func (p *Pipeline) end() {
	if p.Running() && p.env.T.Failed() {
		p.env.T.Logf("stderr of a pipeline that was still running:\n%s", p.Stderr())
	}
	p.Signal(syscall.SIGKILL)
	for _, proc := range p.stages {
		<-proc.done
	}
	if p.Stdin != nil {
		_ = p.Stdin.Close() // It may be closed already.
	}
}

// exitCode is the code that a shell would report.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
