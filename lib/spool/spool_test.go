package spool

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

func TestEntriesKeepTheirOrderAcrossMemoryAndDisk(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		q := New(dir, rapid.IntRange(0, 300).Draw(t, "budget"))
		defer q.Close()
		var want []string
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				entry := rapid.String().Draw(t, "entry")
				if err := q.Push(entry); err != nil {
					t.Fatal(err)
				}
				want = append(want, entry)
			},
			"pop": func(t *rapid.T) {
				if len(want) == 0 {
					t.Skip()
				}
				if got, err := q.Pop(context.Background()); err != nil || got != want[0] {
					t.Fatalf("got %q, %v; want %q", got, err, want[0])
				}
				want = want[1:]
			},
			"": func(t *rapid.T) {
				if q.Len() != len(want) || q.held > q.budget {
					t.Fatalf("%d entries, %d bytes in memory; want %d, at most %d", q.Len(), q.held, len(want), q.budget)
				}
			},
		})
	})
}

func TestABacklogIsPrivateAndGivesItsSpaceBack(t *testing.T) {
	dir := t.TempDir()
	q := New(dir, 1<<10)
	defer q.Close()
	padding := strings.Repeat("x", 1<<20)
	for i := range 20 {
		if err := q.Push(strconv.Itoa(i) + padding); err != nil {
			t.Fatal(err)
		}
	}
	if info, err := q.segments[0].file.Stat(); err != nil || info.Mode().Perm() != 0o600 || len(q.segments) != 2 {
		t.Fatalf("%d files, the first %v, %v; want two of mode 0600", len(q.segments), info, err)
	}
	if names, _ := os.ReadDir(dir); len(names) != 0 {
		t.Errorf("a kill would leave %v behind", names)
	}
	for i := range 17 {
		if got, err := q.Pop(t.Context()); err != nil || got != strconv.Itoa(i)+padding {
			t.Fatalf("entry %d is wrong: %v", i, err)
		}
	}
	if len(q.segments) != 1 {
		t.Errorf("%d files are open after the first was read", len(q.segments))
	}
}

func TestAFailedPushNamesTheFolderAndLosesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "gone")
	q := New(dir, 64)
	if err := q.Push("kept"); err != nil {
		t.Fatal(err)
	}
	if err := q.Push(strings.Repeat("x", 64)); err == nil || !strings.Contains(err.Error(), dir) {
		t.Fatalf("got %v, want an error that names %s", err, dir)
	}
	q.Seal()
	if got, err := q.Pop(t.Context()); got != "kept" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	if _, err := q.Pop(t.Context()); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want EOF", err)
	}
}

func TestConsumersShareTheEntriesAndAllSeeTheEnd(t *testing.T) {
	q := New(t.TempDir(), 256)
	var sum atomic.Int64
	var consumers sync.WaitGroup
	for range 4 {
		consumers.Go(func() {
			for entry, err := q.Pop(t.Context()); err == nil; entry, err = q.Pop(t.Context()) {
				n, _ := strconv.ParseInt(entry, 10, 64)
				sum.Add(n)
			}
		})
	}
	for i := 1; i <= 1000; i++ {
		if err := q.Push(strconv.Itoa(i)); err != nil {
			t.Fatal(err)
		}
	}
	q.Seal()
	consumers.Wait()
	if sum.Load() != 500500 {
		t.Errorf("the entries add up to %d", sum.Load())
	}
}
