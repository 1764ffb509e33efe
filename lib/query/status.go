package query

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"guildpipe/lib/archive/backlog"
	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/merged"
	"guildpipe/lib/archive/report"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/scope"
	"guildpipe/lib/stamp"
	"guildpipe/lib/statekey"
	"guildpipe/lib/worker"
)

// Health is the verdict of a status.
type Health string

// The verdicts.
const (
	OK       Health = "ok"
	Degraded Health = "degraded"
)

// Status is the state of an archive. A time that is not known is null in JSON.
type Status struct {
	Health Health `json:"health"`
	Stale  bool   `json:"stale"`
	// Problems are what makes the health degraded. Notes are limits, which do not.
	Problems []Finding `json:"problems"`
	Notes    []Finding `json:"notes"`

	Archive string `json:"archive"`
	report.Totals
	NewestMessageAt *time.Time `json:"newest_message_at"`
	LastSuccess     *time.Time `json:"last_success"`
	// FreshAt is what a maximum age is measured from.
	FreshAt *time.Time `json:"fresh_at"`

	PendingFailures    int64             `json:"pending_failures"` // of ingestion; embeddings are not that
	Failures           []report.Failures `json:"failures"`
	AttachmentFailures int64             `json:"attachment_failures"`

	Channels   ScopeCounts     `json:"channels"`
	Coverage   CoverageCounts  `json:"coverage"`
	TextRepair json.RawMessage `json:"text_repair"` // the checkpoint under the present policy
	Worker     *worker.State   `json:"worker"`
	Sources    []merged.Source `json:"sources"`

	attachmentError string
}

// ScopeCounts counts channels, categories and threads by their scope.
type ScopeCounts struct {
	Allowed  int `json:"allowed"`
	Excluded int `json:"excluded"`
	Unknown  int `json:"unknown"`
}

// CoverageCounts counts the channels and threads that crawl is expected to keep whole.
type CoverageCounts struct {
	Complete    int `json:"complete"`
	Partial     int `json:"partial"`
	Unread      int `json:"none"`
	Unavailable int `json:"unavailable"`
	// Gone counts the unavailable ones that Discord does not know, as against forbids.
	Gone                   int `json:"unknown_to_discord"`
	ThreadListsUnavailable int `json:"thread_lists_unavailable"`
	JoinedThreadsOnly      int `json:"joined_threads_only"`
	// Due counts those with history that is to be read again at once.
	Due           int        `json:"due_for_recheck"`
	OldestRecheck *time.Time `json:"oldest_recheck"`
}

// Status writes the archive's status. It returns cmdline.ErrDegraded unless the
// health is ok. A maxAge other than 0 makes an older archive stale.
func (r *Reader) Status(ctx context.Context, maxAge time.Duration) error {
	s := &Status{Archive: r.DB.Path(), Health: OK}
	if err := r.DB.Read(ctx, func(tx *db.Tx) error { return s.read(tx, r.Now) }); err != nil {
		return err
	}
	s.judge(r.Now, maxAge)
	var err error
	switch r.Out.Format {
	case display.Table:
		err = r.statusSheet(s)
	case display.CSV:
		err = r.statusRow(s)
	default:
		err = r.statusJSON(s)
	}
	return cmdline.Finish(s.Health != OK, err)
}

func known(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

func (s *Status) read(tx *db.Tx, now time.Time) error {
	var errs [6]error
	var histories []report.History
	s.Totals, errs[0] = report.Count(tx)
	s.Failures, errs[1] = report.PendingFailures(tx)
	s.AttachmentFailures, s.attachmentError, errs[2] = backlog.Failures(tx)
	s.Sources, errs[3] = merged.Sources(tx)
	histories, errs[4] = report.Histories(tx)
	errs[5] = s.readState(tx, now)
	for _, h := range histories {
		s.count(h)
	}
	if s.Newest != "" {
		s.NewestMessageAt = known(s.Newest.Time())
	}
	s.FreshAt = known(s.freshAt())
	return cmp.Or(errs[:]...)
}

func (s *Status) readState(tx *db.Tx, now time.Time) error {
	policy, errPolicy := catalog.Policy(tx)
	success, errSuccess := state.Get(tx, statekey.LastSuccess)
	repair, errRepair := state.Get(tx, statekey.TextRepair(policy.Hash()))
	tail, errTail := state.Get(tx, statekey.TailWorker)
	s.LastSuccess = known(stamp.Parse(success.Value))
	if json.Valid([]byte(repair.Value)) {
		s.TextRepair = json.RawMessage(repair.Value)
	}
	// There is no value if no tail has run, and another program's means nothing to us.
	if w, err := worker.Parse(tail.Value, now); err == nil && !w.ReportedAt.IsZero() {
		s.Worker = &w
	}
	return cmp.Or(errPolicy, errSuccess, errRepair, errTail)
}

func (s *Status) count(h report.History) {
	switch h.Scope {
	case scope.Allowed:
		s.Channels.Allowed++
	case scope.Excluded:
		s.Channels.Excluded++
	default:
		s.Channels.Unknown++
	}
	if !h.Collected {
		return
	}
	c := &s.Coverage
	if h.ThreadRefusal != "" {
		c.ThreadListsUnavailable++
	}
	if h.JoinedOnly {
		c.JoinedThreadsOnly++
	}
	switch h.Coverage {
	case report.Complete:
		c.Complete++
	case report.Partial:
		c.Partial++
	case report.Unread:
		c.Unread++
	case report.Unavailable:
		c.Unavailable++
		if h.Refusal == statekey.UnknownChannel {
			c.Gone++
		}
		return // It cannot be rechecked.
	case report.NoHistory:
	}
	switch {
	case h.ReadAt.IsZero():
	case h.ReadAt.Unix() == 0:
		c.Due++
	case c.OldestRecheck == nil || h.ReadAt.Before(*c.OldestRecheck):
		c.OldestRecheck = known(h.ReadAt)
	}
}

// freshAt returns when the archive was last known to be up to date. Merges
// count only in an archive that does not collect, so that they cannot hide a
// collector that has stopped.
func (s *Status) freshAt() (at time.Time) {
	if s.LastSuccess != nil {
		at = *s.LastSuccess
	}
	if s.Worker != nil && s.Worker.Phase == worker.Live {
		at = stamp.Later(at, s.Worker.ReportedAt)
	} else if s.Worker != nil {
		at = stamp.Later(at, s.Worker.RepairedAt)
	}
	if at.IsZero() && s.Coverage.Complete+s.Coverage.Partial == 0 {
		for _, source := range s.Sources {
			at = stamp.Later(at, stamp.Parse(source.GeneratedAt))
		}
	}
	return at
}
