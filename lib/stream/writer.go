package stream

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// flushDelay is the longest that a record waits in a Writer's buffer.
const flushDelay = 10 * time.Millisecond

// Writer writes one run. It is safe for concurrent use, and records leave in
// the order of the calls. After an error, every call returns that error.
type Writer struct {
	mu      sync.Mutex
	out     *bufio.Writer
	line    []byte
	seq     int64
	flusher *time.Timer // set while records wait in out
	trouble Trouble

	narrowed atomic.Bool
}

// NewWriter begins a run. The begin record leaves at once, so that later stages
// can tell a source that died from one that had nothing to say.
func NewWriter(out io.Writer, source Source) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10)}
	// A failure here is kept by out, and the next call reports it.
	_ = w.Write(&Record{Kind: Begin, Version: Version, Run: rand.Text(), Source: source})
	_ = w.Flush()
	return w
}

// Write appends a record to the run. It sets Seq, and if they are unset, At, a
// covering page's Digest and a members record's Count.
func (w *Writer) Write(r *Record) error {
	if r.At.IsZero() {
		r.At = time.Now()
	}
	if r.Kind == Page && r.Covers != nil && r.Digest == "" {
		var ids []snowflake.ID
		for _, object := range r.Messages() {
			ids = append(ids, message.IDOf(object.Get("id").Result()))
		}
		r.Digest = DigestOf(ids)
	}
	if r.Kind == Members && r.Count == 0 {
		r.Count = int(gjson.Get(r.Raw, "#").Int())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seq++
	r.Seq = w.seq
	w.trouble.Note(r)
	var err error
	if w.line, err = r.AppendJSON(w.line[:0]); err == nil {
		_, err = w.out.Write(w.line)
	}
	if w.flusher == nil && w.out.Buffered() > 0 {
		w.flusher = time.AfterFunc(flushDelay, func() { _ = w.Flush() })
	}
	return writeError(err)
}

// Flush sends what is buffered now.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flusher != nil {
		w.flusher.Stop()
		w.flusher = nil
	}
	return writeError(w.out.Flush())
}

// Degraded reports whether the run has recorded a failure, of work or of an
// attachment, that it has not settled.
func (w *Writer) Degraded() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.trouble.Count() > 0
}

// Narrow makes the end record say that the run was narrowed.
func (w *Writer) Narrow() { w.narrowed.Store(true) }

// End closes the run. OK becomes Degraded if the run was.
func (w *Writer) End(status Status) error {
	if status == OK && w.Degraded() {
		status = Degraded
	}
	if err := w.Write(&Record{Kind: End, Status: status, Narrowed: w.narrowed.Load()}); err != nil {
		return err
	}
	return w.Flush()
}

func writeError(err error) error {
	if err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}
