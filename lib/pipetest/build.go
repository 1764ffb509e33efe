// Package pipetest runs the real commands for tests: against a fake Discord,
// on a temporary archive, and with every address but loopback refused.
//
//	e := pipetest.New(t)
//	e.Discord.AddGuild("Lab").Text("general").Post("hello")
//	e.Sync().OK()
//	e.AssertTruth()
//
// A test package that uses it calls Main from its TestMain.
package pipetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// binDir holds the built commands while Main runs.
var binDir string

// Main runs a package's tests, and removes the commands that they built.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "guildpipe-bin-")
	if err != nil {
		fmt.Fprintln(os.Stderr, "pipetest:", err)
		os.Exit(1)
	}
	binDir = dir
	code := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

var findRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

// Root returns the checkout's top folder.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	if err != nil {
		t.Fatalf("find the module: %v", err)
	}
	return root
}

var builds sync.Map // a command's name to the function that builds it once

// Binary returns the path of a command under cmd/, built once for each test run.
func Binary(t testing.TB, name string) string {
	t.Helper()
	if binDir == "" {
		t.Fatal("call pipetest.Main from TestMain")
	}
	root, path := Root(t), filepath.Join(binDir, name)
	entry, _ := builds.LoadOrStore(name, sync.OnceValue(func() error { return build(root, name, path) }))
	if once, ok := entry.(func() error); ok {
		if err := once(); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

func build(root, name, path string) error {
	noteSources(root)
	// Without symbols, linking takes half the time; panics still name lines.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/"+name)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return nil
}

// noteSources reads the folders of the product's code. That makes go test,
// which cannot see what a child process reads, drop a cached result when a
// file in them changes.
func noteSources(root string) {
	for _, dir := range []string{"cmd", "lib", "scripts"} {
		_ = filepath.WalkDir(filepath.Join(root, dir), func(string, os.DirEntry, error) error { return nil })
	}
}

// commands returns the names of the product's commands.
func commands(t testing.TB) []string {
	t.Helper()
	mains, err := filepath.Glob(filepath.Join(Root(t), "cmd", "*", "main.go"))
	if err != nil {
		t.Fatal(err)
	}
	for i, path := range mains {
		mains[i] = filepath.Base(filepath.Dir(path))
	}
	return mains
}
