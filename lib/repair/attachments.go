package repair

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"guildpipe/lib/archive/backlog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/crawl"
	"guildpipe/lib/discord"
	"guildpipe/lib/extract"
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

const (
	// Most faults are brief, so the first retries wait only for the next pass.
	promptRetries = 2
	firstBackoff  = 10 * time.Minute
	maxBackoff    = 24 * time.Hour
)

// backoff is the least time from one attempt to the next, after some retries.
func backoff(retries int) time.Duration {
	if retries < promptRetries {
		return 0
	}
	return min(firstBackoff<<min(retries-promptRetries, 16), maxBackoff)
}

type retry struct {
	backlog.Retry
	retries int // made so far
}

func (p *pass) retryAttachments(ctx context.Context) error {
	var due []retry
	err := p.Read(ctx, func(tx *db.Tx) error {
		counts, err := state.List(tx, statekey.AttachmentRetries("*"))
		if err != nil {
			return err
		}
		return backlog.EachRetry(tx, func(r backlog.Retry) bool {
			retries, _ := strconv.Atoi(counts[statekey.AttachmentRetries(r.MessageID)].Value) // None yet is 0.
			if wait := backoff(retries); p.Now || wait == 0 || time.Since(r.AttemptedAt) >= wait {
				due = append(due, retry{r, retries})
			}
			return len(due) < p.Limit
		})
	})
	if err != nil {
		return err
	}
	p.Log.Infof("%d messages have attachments to retry", len(due))
	if err = crawl.Each(ctx, due, p.retry); errors.Is(err, crawl.ErrNoContent) {
		return p.Fail(ctx, failure.Catalog(failure.ContentIntent, "", ""), time.Now(), err)
	}
	return err
}

// retry fetches the message again, because its stored links have expired.
func (p *pass) retry(ctx context.Context, r retry) error {
	at := time.Now()
	record, m, err := p.Fetch(ctx, r.GuildID, r.ChannelID, r.MessageID)
	if err == nil {
		record.Attachments, err = p.download(ctx, r, m.Attachments)
	}
	if _, denied := crawl.Denied(err); denied {
		return nil
	}
	if errors.Is(err, crawl.ErrNoContent) || crawl.EndsRun(ctx, err) != nil {
		return err
	}
	if err != nil {
		if record, err = p.unfetched(ctx, r, at, err); err != nil {
			return err
		}
	}
	if err := p.Emit(record); err != nil {
		return err
	}
	key := statekey.AttachmentRetries(r.MessageID)
	switch {
	case !record.Missing && slices.ContainsFunc(record.Attachments, func(e message.Extraction) bool { return e.Status == message.TextFailed }):
		if err := p.Set(key, strconv.Itoa(r.retries+1), "", at); err != nil {
			return err
		}
		return p.Outage()
	case r.retries > 0:
		return p.Set(key, "", "", at)
	}
	return nil
}

// unfetched returns the record of a retry that got no fresh links. An answer that
// no retry will change has the message or its channel marked, which ends them.
func (p *pass) unfetched(ctx context.Context, r retry, at time.Time, cause error) (*stream.Record, error) {
	record := &stream.Record{Kind: stream.Attachment, At: at, GuildID: r.GuildID, ChannelID: r.ChannelID, MessageID: r.MessageID,
		Missing: discord.IsUnknown(cause, discord.UnknownMessage)}
	for _, id := range r.Attachments {
		record.Attachments = append(record.Attachments, extract.RefetchFailed(id, at, cause))
	}
	if crawl.Gone(cause) {
		// The next crawl then asks for the channel, even if no list names it.
		return record, p.Fail(ctx, failure.History(r.GuildID, r.ChannelID), at, cause)
	}
	if !record.Missing {
		p.Log.Warnf("message %s in channel %s: no fresh links for its attachments: %v", r.MessageID, r.ChannelID, cause)
	}
	return record, nil
}

// download tries those of a message's files that had failed, and no others.
func (p *pass) download(ctx context.Context, r retry, files []message.Attachment) ([]message.Extraction, error) {
	files = slices.DeleteFunc(files, func(file message.Attachment) bool { return !slices.Contains(r.Attachments, file.ID) })
	receipts, err := p.Extract(ctx, r.GuildID, r.ChannelID, files)
	for _, file := range files {
		if !file.Eligible() { // Without a receipt, it would stay failed for ever.
			receipts = append(receipts, message.Extraction{AttachmentID: file.ID, At: time.Now(), Status: message.TextSkipped, Error: "no_longer_eligible"})
		}
	}
	return receipts, err
}
