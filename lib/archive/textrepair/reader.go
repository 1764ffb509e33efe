package textrepair

import (
	"context"
	"errors"
	"sync/atomic"

	"guildpipe/lib/archive/db"
)

// reader reads and projects the batches of a pass, on a connection of its own,
// while earlier ones are being written.
type reader struct {
	batches chan *batch // in order; closed after the last, or an error
	// version is the latest data_version that the writing connection has told of.
	version atomic.Int64

	stopped chan struct{}
	err     error
}

func readAheadOf(ctx context.Context, path string, first *batch) *reader {
	r := &reader{batches: make(chan *batch, readAhead), stopped: make(chan struct{})}
	r.version.Store(first.version)
	go func(after span) {
		defer close(r.batches)
		r.err = r.read(ctx, path, after)
	}(first.span)
	return r
}

func (r *reader) read(ctx context.Context, path string, after span) (err error) {
	d, err := db.Open(ctx, path, db.ReadOnly)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	// A batch's pages are read twice: to choose its rows, and to fetch them.
	if err := d.Pragma(ctx, "PRAGMA cache_size = -6144"); err != nil {
		return err
	}
	for {
		b, err := nextOfPass(ctx, d, &after, runRows, r.version.Load())
		if b == nil {
			return err
		}
		after = b.span
		select {
		case r.batches <- b:
		case <-r.stopped:
			return nil
		}
	}
}

// stop ends the reading, and returns its error.
func (r *reader) stop() error {
	close(r.stopped)
	for more := true; more; {
		_, more = <-r.batches
	}
	return r.err
}
