// Package admit keeps content that is out of scope from going down the pipe.
package admit

import (
	"context"
	"io"
	"time"

	"guildpipe/lib/failure"
	"guildpipe/lib/gate"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// Run passes metadata and admitted content from in to out. Denied content
// becomes an outcome that holds ids only. It returns the number of bad lines.
func Run(ctx context.Context, scope *gate.Gate, in stream.Input, out io.Writer) (bad int, err error) {
	f := filter{scope, stream.NewOutput(out)}
	draining := context.WithoutCancel(ctx)
	return stream.Process(ctx, in, stream.Stage[struct{}]{
		Commit: func(r *stream.Record, _ struct{}) error { return f.take(draining, r) },
		Pause:  f.out.Flush,
	})
}

type filter struct {
	scope *gate.Gate
	out   stream.Output
}

func (f filter) take(ctx context.Context, r *stream.Record) error {
	if r.Kind == stream.Bare {
		return f.takeBare(ctx, r)
	}
	f.scope.Observe(r)
	if !r.Content() || r.ChannelID == "" { // load records an event that names no channel as a failure.
		return f.out.Pass(r)
	}
	verdict, err := f.scope.Decide(ctx, r.ChannelID)
	switch {
	case err != nil:
		return err
	case verdict.Admit:
		return f.out.Pass(r)
	}
	return f.deny(stream.Record{Seq: r.Seq, At: r.At, GuildID: r.GuildID, ChannelID: r.ChannelID, Progress: r.Progress, Count: r.Size()})
}

// takeBare decides each message for itself, as an array may mix channels.
func (f filter) takeBare(ctx context.Context, r *stream.Record) error {
	var kept []string
	all := r.Messages()
	for _, object := range all {
		if channel := message.IDOf(object.Get("channel_id").Result()); channel != "" {
			verdict, err := f.scope.Decide(ctx, channel)
			if err == nil && !verdict.Admit {
				err = f.deny(stream.Record{At: time.Now(), ChannelID: channel, MessageID: idOf(object), Count: 1})
			}
			if err != nil {
				return err
			} else if !verdict.Admit {
				continue
			}
		}
		kept = append(kept, object.Raw)
	}
	switch len(kept) {
	case len(all):
		return f.out.Pass(r)
	case 0:
		return nil
	}
	return f.out.Pass(&stream.Record{Line: jsontext.Array(kept)})
}

func idOf(object jsontext.Value) snowflake.ID { return message.IDOf(object.Get("id").Result()) }

func (f filter) deny(outcome stream.Record) error {
	outcome.Kind = stream.Outcome
	outcome.Outcome = &stream.Resolution{Generation: outcome.At.UTC(), Reason: failure.Excluded}
	line, err := outcome.AppendJSON(nil)
	if err != nil {
		return err
	}
	return f.out.Write(line)
}
