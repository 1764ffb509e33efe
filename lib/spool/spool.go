// Package spool is a first-in, first-out queue that never makes its producer
// wait: what does not fit in memory goes to disk.
//
// Its files have mode 0600 and are unlinked as soon as they are open, so
// nothing is left behind however the process ends.
package spool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

// entryOverhead is charged to each entry in memory, so that tiny ones count.
const entryOverhead = 32

// Queue is safe for any number of producers and consumers.
type Queue struct {
	dir    string
	budget int
	wake   chan struct{} // holds a token when a Pop may succeed

	mu       sync.Mutex
	memory   []string // older than everything on disk
	held     int      // bytes in memory
	segments []*segment
	length   int
	sealed   bool
}

// New returns a queue that keeps up to budget bytes in memory, and the rest in
// dir. It touches dir only when it has to.
func New(dir string, budget int) *Queue {
	return &Queue{dir: dir, budget: budget, wake: make(chan struct{}, 1)}
}

// Push appends an entry. If that fails, the queue is as it was.
func (q *Queue) Push(entry string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.sealed {
		return io.ErrClosedPipe
	}
	if cost := len(entry) + entryOverhead; len(q.segments) == 0 && q.held+cost <= q.budget {
		q.memory = append(q.memory, entry)
		q.held += cost
	} else if err := q.spill(entry); err != nil {
		return fmt.Errorf("keep the backlog in %s: %w", q.dir, err)
	}
	q.length++
	q.signal()
	return nil
}

func (q *Queue) spill(entry string) error {
	if last := len(q.segments) - 1; last >= 0 && !q.segments[last].full() {
		return q.segments[last].append(entry)
	}
	s, err := newSegment(q.dir)
	if err != nil {
		return err
	}
	if err := s.append(entry); err != nil {
		return errors.Join(err, s.file.Close())
	}
	q.segments = append(q.segments, s)
	return nil
}

// Pop waits for the oldest entry. It returns io.EOF once the queue is sealed
// and empty.
func (q *Queue) Pop(ctx context.Context) (string, error) {
	for ctx.Err() == nil {
		if entry, done, err := q.take(); done {
			return entry, err
		}
		select {
		case <-q.wake:
		case <-ctx.Done():
		}
	}
	// A token that this consumer took may have been meant for another.
	q.signal()
	return "", ctx.Err()
}

// take reports whether Pop has its answer.
func (q *Queue) take() (entry string, done bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case len(q.memory) > 0:
		entry, q.memory[0] = q.memory[0], ""
		q.memory = q.memory[1:]
		q.held -= len(entry) + entryOverhead
	case len(q.segments) > 0:
		if entry, err = q.unspill(); err != nil {
			return "", true, fmt.Errorf("read the backlog in %s: %w", q.dir, err)
		}
	case q.sealed:
		q.signal()
		return "", true, io.EOF
	default:
		return "", false, nil
	}
	if q.length--; q.length > 0 || q.sealed {
		q.signal()
	}
	return entry, true, nil
}

func (q *Queue) unspill() (string, error) {
	s := q.segments[0]
	entry, err := s.next()
	if err != nil || !s.drained() {
		return entry, err
	}
	q.segments = q.segments[1:]
	return entry, s.file.Close()
}

func (q *Queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Len returns the number of entries that are waiting.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.length
}

// Seal ends the input. What is queued can still be popped.
func (q *Queue) Seal() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sealed = true
	q.signal()
}

// Close seals the queue and discards its entries.
func (q *Queue) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	var err error
	for _, s := range q.segments {
		err = errors.Join(err, s.file.Close())
	}
	q.memory, q.held, q.segments, q.length, q.sealed = nil, 0, nil, 0, true
	q.signal()
	return err
}
