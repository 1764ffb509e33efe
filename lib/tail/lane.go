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

// each handles events until the lane is sealed and empty, or draining ends.
// The handler gets online, for its requests.
func (l lane) each(draining, online context.Context, handle func(context.Context, event) error) error {
	for {
		entry, err := l.Pop(draining)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		digits, rest, _ := strings.Cut(entry, " ")
		kind, data, _ := strings.Cut(rest, " ")
		nanoseconds, err := strconv.ParseInt(digits, 10, 64)
		if err == nil {
			err = handle(online, parseEvent(stream.EventType(kind), time.Unix(0, nanoseconds), data))
		}
		if err != nil {
			return err
		}
	}
}
