package load

import (
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// queueBytes is enough to keep the earlier stages at work while a batch is
	// indexed and committed. The writer takes roundBytes of it at a time.
	queueBytes = 8 << 20
	roundBytes = 2 << 20
	// itemBytes is what a record costs beside its line.
	itemBytes = 1 << 10
	// linger is how long a record waits for others to share its transaction.
	linger = 100 * time.Millisecond
)

var errAbandoned = errors.New("the archive can no longer be written")

// queue gathers items, so that the writer never holds the write
// lock while it waits for input.
type queue struct {
	mu        sync.Mutex
	changed   sync.Cond
	items     []*item
	bytes     int
	limit     int       // on bytes
	first     time.Time // when the oldest item came
	closed    bool
	abandoned bool
}

func (it *item) weight() int { return len(it.Line) + itemBytes }

func newQueue() *queue {
	q := &queue{limit: queueBytes}
	q.changed.L = &q.mu
	return q
}

// push adds an item, waiting while the queue is full.
func (q *queue) push(it *item) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.bytes >= q.limit && !q.abandoned {
		q.changed.Wait()
	}
	if q.abandoned {
		return errAbandoned
	}
	q.items, q.bytes = append(q.items, it), q.bytes+it.weight()
	if len(q.items) == 1 {
		q.first = time.Now()
	}
	if len(q.items) == 1 || q.bytes >= roundBytes {
		q.changed.Broadcast()
	}
	return nil
}

// next waits for items, and returns none if none comes within idle. more is
// false once the queue is closed.
func (q *queue) next(idle time.Duration) (items []*item, more bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for deadline := time.Now().Add(idle); !q.closed && q.bytes < roundBytes; {
		if len(q.items) > 0 {
			deadline = q.first.Add(linger)
		}
		wait := time.Until(deadline)
		if wait <= 0 {
			break
		}
		alarm := time.AfterFunc(wait, func() { q.signal(func() {}) })
		q.changed.Wait()
		alarm.Stop()
	}
	return q.take(), !q.closed
}

// ready returns a round of the items that are waiting now, if any.
func (q *queue) ready() []*item {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.take()
}

func (q *queue) take() (items []*item) {
	n := 0
	for rest := q.bytes - roundBytes; n < len(q.items) && q.bytes > rest; n++ {
		q.bytes -= q.items[n].weight()
	}
	items, q.items = slices.Clone(q.items[:n]), slices.Delete(q.items, 0, n)
	q.changed.Broadcast()
	return items
}

// drain lowers the limit as a batch fills, from share 0 to share 1. Left alone,
// the earlier stages would keep the queue full, take the cores from the writer
// to do so, and then have nothing to do while it commits.
func (q *queue) drain(share float64) {
	q.signal(func() { q.limit = queueBytes - int(min(share, 1)*(queueBytes-roundBytes)) })
}

// close says that no more items will come.
func (q *queue) close() { q.signal(func() { q.closed = true }) }

// abandon says that no more will be taken.
func (q *queue) abandon() { q.signal(func() { q.abandoned = true }) }

func (q *queue) signal(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	q.changed.Broadcast()
}
