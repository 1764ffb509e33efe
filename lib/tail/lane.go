package tail

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"guildpipe/lib/spool"
	"guildpipe/lib/stream"
)

// laneMemory is how much of a lane's backlog stays off the disk.
const laneMemory = 4 << 20

// lane is a queue of dispatches.
type lane struct{ *spool.Queue }

func newLane(dir string) lane { return lane{spool.New(dir, laneMemory)} }

// push takes a dispatch whose type is one that we know, and so has no space in it.
func (l lane) push(kind stream.EventType, at time.Time, data string) error {
	return l.Push(strconv.FormatInt(at.UnixNano(), 10) + " " + string(kind) + " " + data)
}

func (l lane) pass(e event) error { return l.push(e.kind, e.at, e.data) }

func (l lane) pop(ctx context.Context) (event, error) {
	entry, err := l.Pop(ctx)
	if err != nil {
		return event{}, err
	}
	digits, rest, _ := strings.Cut(entry, " ")
	kind, data, _ := strings.Cut(rest, " ")
	nanoseconds, err := strconv.ParseInt(digits, 10, 64)
	return parseEvent(stream.EventType(kind), time.Unix(0, nanoseconds), data), err
}

// each handles events until the lane is sealed and empty, or draining ends.
// The handler gets online, for its requests.
func (l lane) each(draining, online context.Context, handle func(context.Context, event) error) error {
	for {
		e, err := l.pop(draining)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = handle(online, e)
		}
		if err != nil {
			return err
		}
	}
}

// sift moves the chosen events to another lane. The others go round to the back.
func (l lane) sift(to lane, chosen func(event) bool) error {
	for range l.Len() {
		brief, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
		e, err := l.pop(brief)
		switch cancel(); {
		case errors.Is(err, context.DeadlineExceeded): // The lane's workers took the rest.
			return nil
		case err != nil:
		case chosen(e):
			err = to.pass(e)
		default:
			err = l.pass(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
