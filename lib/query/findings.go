package query

import (
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/report"
	"guildpipe/lib/display"
	"guildpipe/lib/failure"
	"guildpipe/lib/worker"
)

// A Finding is something that the keeper of an archive should know, and what to do about it.
type Finding struct {
	Kind    string `json:"kind"` // stable, for scripts
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// judge derives the health, the problems and the notes.
func (s *Status) judge(now time.Time, maxAge time.Duration) {
	s.Problems, s.Notes = []Finding{}, []Finding{}
	for _, f := range s.Failures {
		if f.Operation == failure.EmbedMessage {
			s.Notes = append(s.Notes, failureFinding(f))
			continue
		}
		s.PendingFailures += f.Count
		s.Problems = append(s.Problems, failureFinding(f))
	}
	if s.AttachmentFailures > 0 {
		s.Problems = append(s.Problems, Finding{"attachment_text",
			fmt.Sprintf("The text of %s could not be read; the commonest reason is %s.", display.Plural(s.AttachmentFailures, "attachment"), s.attachmentError),
			"run `scripts/repair`, which tries again with fresh links, oldest attempt first"})
	}
	if s.Stale = maxAge > 0 && (s.FreshAt == nil || now.Sub(*s.FreshAt) > maxAge); s.Stale {
		message := "No run over all channels has finished without a failure."
		if s.FreshAt != nil {
			message = "The archive was last known to be up to date " + ago(now, *s.FreshAt) + "."
		}
		s.Problems = append(s.Problems, Finding{"stale", message,
			"run `scripts/sync`, or `merge` if this archive is a copy, and check the job that should have"})
	}
	if len(s.Problems) > 0 {
		s.Health = Degraded
	}
	s.noteLimits()
	s.noteWork(now)
}

func failureFinding(f report.Failures) Finding {
	what, remedy := string(f.Operation), "run `scripts/repair`"
	switch f.Operation {
	case failure.SyncMessages:
		what, remedy = "reading messages", "once the cause is gone, run `scripts/sync` and `scripts/repair`"
	case failure.SyncCatalog:
		what, remedy = "listing channels, threads or members", "once the cause is gone, run `scripts/sync` and `scripts/repair`"
	case failure.TailMessage, failure.TailMetadata:
		what = "applying live events"
	case failure.DeriveText:
		what, remedy = "deriving text", "run `scripts/sync --recheck all` to fetch those messages again, then `repair text`"
	case failure.RepairText:
		what, remedy = "repairing text", "run `repair text`"
	case failure.EmbedMessage:
		what, remedy = "making embeddings", "check the embedding server and run `repair embeddings`"
	}
	where := ""
	if f.MessageID != "" {
		where = ", at message " + string(f.MessageID)
	} else if f.ChannelID != "" {
		where = ", in channel " + string(f.ChannelID)
	}
	return Finding{string(f.Operation),
		fmt.Sprintf("%s in %s. The latest%s: %s", display.Plural(f.Count, "pending failure"), what, where, f.Error), remedy}
}

func (s *Status) noteLimits() {
	c := s.Coverage
	for _, limit := range []struct {
		count                      int
		kind, noun, format, remedy string
	}{
		{c.Partial + c.Unread, "gaps", "channel", "History is not yet whole in %s.",
			"run `scripts/sync` without --since or --channel; `query channels` lists them"},
		{c.Unavailable - c.Gone, "no_access", "channel", "The bot may not read %s.",
			"give it View Channel and Read Message History there, or use `admit policy exclude ID`; `query channels` lists them"},
		{c.Gone, "unknown_channel", "channel", "Discord no longer knows %s, whose history is kept.",
			"nothing is needed; `scripts/sync --channel ID` asks again at once"},
		{c.ThreadListsUnavailable, "thread_lists", "channel", "Archived threads cannot be listed in %s.",
			"give the bot Read Message History there"},
		{c.JoinedThreadsOnly, "private_threads", "channel", "Private threads that the bot has not joined cannot be found in %s.",
			"give the bot Manage Threads, or add it to those threads"},
		{c.Due, "recheck_due", "channel", "Edits and deletions may have gone unseen in %s.", "run `scripts/sync` until this clears"},
		{s.Channels.Unknown, "unknown_scope", "channel", "Ancestry is incomplete for %s, so none of that is public, or collected under a policy.",
			"run `scripts/sync` with a bot that is in the guild"},
		{int(s.Missing), "missing_messages", "message", "Discord no longer returns %s, kept here but not published.",
			"nothing is needed; a later sighting clears the mark"},
	} {
		if limit.count > 0 {
			s.Notes = append(s.Notes, Finding{limit.kind, fmt.Sprintf(limit.format, display.Plural(limit.count, limit.noun)), limit.remedy})
		}
	}
}

func (s *Status) noteWork(now time.Time) {
	if s.Messages == 0 && s.FreshAt == nil {
		s.Notes = append(s.Notes, Finding{"empty", "Nothing has been collected or merged yet.", "run `scripts/sync`, or `merge` a publication"})
	}
	if s.TextRepair != nil && !gjson.GetBytes(s.TextRepair, "complete").Bool() {
		s.Notes = append(s.Notes, Finding{"text_repair", "The text repair has not finished.", "run `repair text`"})
	}
	switch w := s.Worker; {
	case w == nil:
	case w.Phase == worker.Stale:
		s.Notes = append(s.Notes, Finding{"worker", "The tail last reported " + ago(now, w.ReportedAt) + ": it was killed, or its pipeline is stuck.",
			"start `scripts/tail` again; it fetches what it missed"})
	case w.Phase == worker.Failed:
		s.Notes = append(s.Notes, Finding{"worker", "The tail failed: " + w.Error, "remove the cause and start `scripts/tail` again"})
	}
}

// ago says roughly how long before now t was.
func ago(now, t time.Time) string {
	const day = 24 * time.Hour
	switch age := now.Sub(t); {
	case age < 0:
		return "ahead of this machine's clock"
	case age < 2*time.Minute:
		return display.Plural(int(age/time.Second), "second") + " ago"
	case age < 2*time.Hour:
		return display.Plural(int(age/time.Minute), "minute") + " ago"
	case age < 2*day:
		return display.Plural(int(age/time.Hour), "hour") + " ago"
	default:
		return display.Plural(int(age/day), "day") + " ago"
	}
}
