package tail

import (
	"context"
	"errors"
	"time"

	"guildpipe/lib/crawl"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/repair"
)

// retryFactor times the wait before a request's first retry is the wait before
// that of a repair that left something pending: 30 seconds by default.
const retryFactor = 60

// keepRepairing makes a crawl's pass, and replays failures, whenever the
// schedule says.
func (t *tail) keepRepairing(ctx context.Context) error {
	firstRetry := retryFactor * t.Client.Config().RetryWait
	for retry := firstRetry; t.schedule.await(ctx); {
		began := time.Now()
		err := t.Pass(ctx, t.options.Options)
		if err == nil {
			err = repair.Pass(ctx, t.Crawler, repair.Options{})
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			t.status.repaired(began)
		case passing(err):
			t.Log.Warnf("%s; events are still followed, and the catch-up is tried again", failure.Redact(err.Error()))
		default:
			return err
		}
		if err != nil || t.Degraded() {
			t.schedule.finished(began, retry)
			retry = min(2*retry, t.options.RepairEvery)
		} else {
			t.schedule.finished(began, t.options.RepairEvery)
			retry = firstRetry
		}
	}
	return nil
}

// passing reports whether an error is Discord's or the network's, and of a kind
// that time may mend.
func passing(err error) bool {
	return !errors.Is(err, discord.ErrBadToken) && !crawl.Lost(err) &&
		(errors.As(err, new(*discord.StatusError)) || errors.As(err, new(*discord.NetworkError)) ||
			errors.As(err, new(*discord.BodyError)) || errors.As(err, new(*discord.WaitError)))
}
