package tail

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"guildpipe/lib/scope"
)

// park sets an event aside if it needs a lookup, or must not overtake one that
// does. A deletion overtakes none, as any of them may turn out to lie under it.
func (t *tail) park(ctx context.Context, e event) (bool, error) {
	must := e.channel != "" && t.waiting.add(e.channel, 0) > 0 || e.deletesChannel() && len(t.waiting.channels()) > 0
	if !must && e.subject == ofMessage {
		verdict, next, err := t.unsettled(ctx, e.channel)
		if err != nil {
			return false, err
		}
		must = next != "" || verdict.Decision == scope.Unknown
	}
	if !must {
		return false, nil
	}
	t.waiting.add(e.channel, 1)
	return true, t.parked.pass(e)
}

// unpark handles the parked lane.
func (t *tail) unpark(online context.Context, e event) error {
	defer t.waiting.add(e.channel, -1)
	local := context.WithoutCancel(online)
	if e.subject != ofMessage {
		return t.release(local, e)
	}
	verdict, cause, err := t.settle(online, e)
	if err != nil {
		return err
	}
	if verdict.Decision != scope.Unknown || verdict.Admit || !e.carriesContent() {
		return t.deliver(local, e)
	}
	// Not knowing is neither permission nor exclusion: it is work left to do.
	if taken, err := t.takes(local, e); err != nil || !taken {
		t.status.ignored()
		return err
	}
	return t.fail(e, fmt.Errorf("its scope is unknown: %w", cmp.Or(cause, errors.New(verdict.Why))))
}
