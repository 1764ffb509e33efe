package stream

import (
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// Trouble tracks the failures that a stream has recorded and not settled.
// The zero value is ready to use.
type Trouble struct {
	work        map[failure.Work]bool
	attachments map[snowflake.ID]bool
}

// Note takes account of one record.
func (t *Trouble) Note(r *Record) {
	if t.work == nil {
		t.work, t.attachments = map[failure.Work]bool{}, map[snowflake.ID]bool{}
	}
	switch {
	case r.Kind == Failure:
		t.work[r.Failure.Work] = true
	case r.Kind == Outcome && r.Outcome.Work != nil:
		delete(t.work, *r.Outcome.Work)
	case r.Kind == Outcome:
		for work := range t.work {
			if work.ChannelID == r.ChannelID && work.Operation.ConcernsMessages() {
				delete(t.work, work)
			}
		}
	}
	for _, attempt := range r.Attachments {
		if attempt.Status == message.TextFailed && !r.Missing {
			t.attachments[attempt.AttachmentID] = true
		} else {
			delete(t.attachments, attempt.AttachmentID)
		}
	}
}

// Count returns the number of failures that are pending.
func (t *Trouble) Count() int { return len(t.work) + len(t.attachments) }
