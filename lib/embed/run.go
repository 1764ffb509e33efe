package embed

import (
	"context"
	"errors"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/snowflake"
)

const (
	// MaxBatch is the most texts in one request.
	MaxBatch = 256
	// discoveryBatch is how many messages are looked at under one hold of the write lock.
	discoveryBatch = 5000
	// releaseTime is how long a run that is ending waits for the lock, to give its leases back.
	releaseTime = 5 * time.Second
)

// Run embeds what an archive lacks. It holds no lock while it waits for the endpoint.
type Run struct {
	DB     *db.DB
	Client *Client
	Batch  int  // texts in a request
	Limit  int  // the most texts to send, or 0 for all
	Retry  bool // refused texts are due at once
	// Progress is told how many of the texts that were ready have been dealt with.
	Progress func(done, total int)
	// Refused is told of each message whose text the endpoint would not take.
	Refused func(id snowflake.ID, cause error)

	dimensions int // once they are known to be those of the stored vectors
}

// Summary is what a run did, and what it left.
type Summary struct {
	Embedded, Refused int
	Stale             int // the message changed, or left scope, while its text was out
	Left              vectors.Counts
}

func (s Summary) sent() int { return s.Embedded + s.Refused + s.Stale }

func (r *Run) withQueue(ctx context.Context, fn func(*vectors.Queue) error) error {
	return r.DB.Write(ctx, func(tx *db.Tx) error {
		q, err := vectors.OpenQueue(tx, r.Client.Model, time.Now())
		if err != nil {
			return err
		}
		return fn(q)
	})
}

// Do runs until no job is ready. What it has stored stays, whatever ends it.
func (r *Run) Do(ctx context.Context) (s Summary, err error) {
	total, err := r.discover(ctx)
	for done := false; err == nil && !done && (r.Limit == 0 || s.sent() < r.Limit); {
		r.Progress(s.sent(), max(total, s.sent()))
		done, err = r.step(ctx, &s)
	}
	if ctx.Err() != nil {
		return s, err
	}
	return s, errors.Join(err, r.withQueue(ctx, func(q *vectors.Queue) (err error) {
		if s.Left, err = q.Count(); err != nil {
			return err
		}
		return q.Settle()
	}))
}

// discover brings the queue up to date, and returns how many texts there are to send.
func (r *Run) discover(ctx context.Context) (total int, err error) {
	for done := false; err == nil && !done; {
		err = r.withQueue(ctx, func(q *vectors.Queue) (err error) {
			if done, err = q.Discover(discoveryBatch); err != nil || !done {
				return err
			}
			if r.Retry {
				if err := q.Hasten(); err != nil {
					return err
				}
			}
			counts, err := q.Count()
			total = counts.Ready
			return err
		})
	}
	if r.Limit > 0 {
		total = min(total, r.Limit)
	}
	return total, err
}

func (r *Run) step(ctx context.Context, s *Summary) (done bool, err error) {
	size := r.Batch
	if r.Limit > 0 {
		size = min(size, r.Limit-s.sent())
	}
	var leases []vectors.Lease
	if err := r.withQueue(ctx, func(q *vectors.Queue) (err error) {
		leases, done, err = q.Claim(size)
		return err
	}); err != nil || len(leases) == 0 {
		return done, err
	}
	texts := make([]string, len(leases))
	for i, l := range leases {
		texts[i] = l.Text
	}
	results, err := r.Client.Batch(ctx, texts)
	if err == nil {
		err = r.store(ctx, leases, results, s)
	}
	if err != nil {
		r.release(ctx, leases)
	}
	return false, err
}

func (r *Run) store(ctx context.Context, leases []vectors.Lease, results []Result, s *Summary) error {
	next := *s
	err := r.withQueue(ctx, func(q *vectors.Queue) error {
		for i, result := range results {
			var kept bool
			var err error
			if n := len(result.Vector); n > 0 && n != r.dimensions {
				if r.dimensions, err = n, q.CheckSize(result.Vector); err != nil {
					return err
				}
			}
			if result.Refusal == nil {
				kept, err = q.Publish(leases[i], result.Vector)
			} else {
				kept, err = q.Refuse(leases[i], result.Refusal)
			}
			switch {
			case err != nil:
				return err
			case !kept:
				next.Stale++
			case result.Refusal == nil:
				next.Embedded++
			default:
				next.Refused++
				r.Refused(leases[i].MessageID, result.Refusal)
			}
		}
		return nil
	})
	if err == nil {
		*s = next
	}
	return err
}

// release spares the next run the wait for these leases to expire.
func (r *Run) release(ctx context.Context, leases []vectors.Lease) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTime)
	defer cancel()
	_ = r.withQueue(ctx, func(q *vectors.Queue) (err error) { // If this fails, they do expire.
		for _, l := range leases {
			err = errors.Join(err, q.Release(l))
		}
		return err
	})
}
