package query

import (
	"io"

	"guildpipe/lib/display"
	"guildpipe/lib/message"
)

// rowsPerBatch keeps hand-overs rare and the memory in flight small.
const rowsPerBatch = 256

// A rowWriter writes messages rows as NDJSON. It encodes on its own goroutine,
// since that takes about as long as reading does.
type rowWriter struct {
	batch   []*message.Row
	batches chan []*message.Row
	done    chan struct{}
	err     error // set before done is closed
}

func newRowWriter(out io.Writer) *rowWriter {
	w := &rowWriter{batches: make(chan []*message.Row, 4), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		var buf []byte
		for batch := range w.batches {
			buf = buf[:0]
			for _, row := range batch {
				buf = append(row.AppendJSON(buf), '\n')
			}
			if _, w.err = out.Write(display.SafeJSON(buf)); w.err != nil {
				return
			}
		}
	}()
	return w
}

func (w *rowWriter) write(versions ...*message.Row) error {
	if w.batch = append(w.batch, versions...); len(w.batch) < rowsPerBatch {
		return nil
	}
	return w.send()
}

func (w *rowWriter) send() error {
	select {
	case w.batches <- w.batch:
		w.batch = make([]*message.Row, 0, rowsPerBatch)
		return nil
	case <-w.done:
		return w.err
	}
}

func (w *rowWriter) close() error {
	if err := w.send(); err != nil {
		return err
	}
	close(w.batches)
	<-w.done
	return w.err
}
