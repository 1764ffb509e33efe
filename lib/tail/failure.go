package tail

import (
	"context"
	"errors"

	"guildpipe/lib/failure"
	"guildpipe/lib/stream"
)

// fail records that a create or an update is still to be made good. It does so
// even when the tail is stopping, since the event will not come again. If the
// cause is one that ends the tail, the repair that this prompts meets it too.
func (t *tail) fail(e event, cause error) error {
	failed := failure.New(e.record().Work(e.messages[0]), cause)
	if !errors.Is(cause, context.Canceled) {
		t.Log.Warnf("message %s in channel %s: %s; repair will fetch it", e.messages[0], e.channel, failed.Message)
	}
	t.schedule.soon()
	return t.Emit(&stream.Record{Kind: stream.Failure, At: e.at, Failure: failed})
}
