package tail

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"guildpipe/lib/snowflake"
)

const (
	// patienceFactor times the timeout of a request is how long a deletion waits
	// for errands: 30 seconds by default. Until it is stored, the channel is published.
	patienceFactor = 2
	deletionPoll   = 20 * time.Millisecond
)

// release delivers an event, unless it is a deletion that would overtake
// errands. Behind a tombstone, every stage turns away what they bring.
func (t *tail) release(ctx context.Context, e event) error {
	if e.deletesChannel() {
		if busy, err := t.busyWithin(ctx, e.channel); err != nil {
			return err
		} else if len(busy) > 0 {
			return t.deletions.pass(e)
		}
	}
	return t.deliver(ctx, e)
}

// busyWithin returns the channels at or under place that have unfinished errands.
func (t *tail) busyWithin(ctx context.Context, place snowflake.ID) (busy []snowflake.ID, err error) {
	for _, id := range t.unfinished.channels() {
		if within, err := t.within(ctx, id, place); err != nil {
			return nil, err
		} else if within {
			busy = append(busy, id)
		}
	}
	return busy, nil
}

// postpone delivers a deletion after the errands under it. When its patience
// ends they are cut short, and pass on what needs no request.
func (t *tail) postpone(draining, online context.Context, e event) error {
	local := context.WithoutCancel(online)
	patient, cut := context.WithCancel(online)
	defer cut()
	defer time.AfterFunc(patienceFactor*t.Client.Config().Timeout, func() {
		t.Log.Warnf("channel %s was deleted before all its updated messages and files could be fetched", e.channel)
		cut()
	}).Stop()
	for first := true; draining.Err() == nil; first = false {
		busy, err := t.busyWithin(local, e.channel)
		if err != nil {
			return err
		} else if len(busy) == 0 {
			break
		}
		if patient.Err() != nil {
			t.cancelErrands(busy)
		}
		if first || patient.Err() != nil {
			if err := t.expedite(draining, patient, busy); err != nil && draining.Err() == nil {
				return err
			}
		}
		time.Sleep(deletionPoll)
	}
	return t.deliver(local, e)
}

// expedite takes some channels' errands out of the queue and runs them, so that
// they do not wait behind other channels'.
func (t *tail) expedite(draining, online context.Context, channels []snowflake.ID) error {
	urgent := newLane(t.dir)
	t.sifting.Lock() // An errand that another sifting has in hand would be missed.
	err := t.errands.sift(urgent, func(e event) bool { return slices.Contains(channels, e.channel) })
	t.sifting.Unlock()
	urgent.Seal()
	var workers errgroup.Group
	for range errandWorkers {
		workers.Go(func() error { return urgent.each(draining, online, t.runErrand) })
	}
	return errors.Join(err, workers.Wait(), urgent.Close())
}
