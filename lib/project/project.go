// Package project adds the text projection to a stream or to bare messages, or
// lists their parts for analysis. It keeps no state and opens no archive.
package project

import (
	"context"
	"io"

	"guildpipe/lib/stream"
)

// result is what one line comes to. A line may hold several messages, and a bad
// one does not take the others with it.
type result[T any] struct {
	output T
	faults []error
}

// Run copies a stream to out with the text of its messages added, and writes a
// messages row for each bare message or row. It returns how many lines and
// messages it rejected.
func Run(ctx context.Context, in stream.Input, out io.Writer) (rejected int, err error) {
	w := stream.NewOutput(out)
	return process(ctx, in, projected, w.Write, w.Flush)
}

func projected(r *stream.Record) result[[]byte] {
	// Rows escape their JSON, and both kinds of line hold their text again.
	res := result[[]byte]{output: make([]byte, 0, len(r.Line)*3/2+512)}
	if r.Kind != stream.Bare {
		res.output = r.AppendProjected(res.output)
		return res
	}
	for _, object := range r.Messages() {
		row, kept, err := rowOf(object)
		switch {
		case err != nil:
			res.faults = append(res.faults, err)
		case kept:
			res.output = append(append(res.output, object.Raw...), '\n')
		default:
			res.output = append(row.AppendJSON(res.output), '\n')
		}
	}
	return res
}

func process[T any](ctx context.Context, in stream.Input, prepare func(*stream.Record) result[T], write func(T) error, flush func() error) (int, error) {
	rejected := 0
	bad, err := stream.Process(ctx, in, stream.Stage[result[T]]{
		Prepare: func(r *stream.Record) (result[T], error) { return prepare(r), nil },
		Commit: func(r *stream.Record, res result[T]) error {
			for _, fault := range res.faults {
				if rejected++; rejected <= stream.MaxNamed {
					in.Warnf("%s: %v", r.Place, fault)
				}
			}
			return write(res.output)
		},
		Pause: flush,
	})
	if rejected > stream.MaxNamed {
		in.Warnf("%d more messages were rejected", rejected-stream.MaxNamed)
	}
	return bad + rejected, err
}
