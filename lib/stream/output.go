package stream

import (
	"bufio"
	"io"
)

// Output is the buffered standard output of a stage that passes records on.
type Output struct{ out *bufio.Writer }

// NewOutput returns an Output. Use its Flush as the stage's Pause.
func NewOutput(out io.Writer) Output { return Output{bufio.NewWriterSize(out, 64<<10)} }

// Write sends lines that have their line breaks.
func (o Output) Write(lines []byte) error {
	_, err := o.out.Write(lines)
	return writeError(err)
}

// Pass sends a record on as it was read.
func (o Output) Pass(r *Record) error {
	// As bytes, a long line goes out without a copy. The next call reports the error.
	_, _ = o.out.Write(bytesOf(r.Line))
	return writeError(o.out.WriteByte('\n'))
}

// Flush sends what is buffered.
func (o Output) Flush() error { return writeError(o.out.Flush()) }
