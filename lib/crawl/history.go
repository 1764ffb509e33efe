package crawl

import (
	"context"
	"errors"
	"time"

	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

func (p *pass) history(ctx context.Context, jobs []*job) error {
	return Each(ctx, jobs, func(ctx context.Context, j *job) error {
		if len(j.ranges) == 0 {
			return nil
		}
		defer p.estimate.drop(j)
		w := walk{pass: p, job: j, after: -1}
		err := w.run(ctx)
		j.troubled = err != nil
		return w.conclude(ctx, err)
	})
}

// walk reads one channel's ranges upwards.
type walk struct {
	*pass
	job    *job
	urgent bool
	after  int64     // all that is wanted up to this id has been read
	at     time.Time // when the latest request began
	// Pages so far, and the id values that they spanned, for the estimate.
	pages, spanned float64
}

func (w *walk) run(ctx context.Context) error {
	for _, r := range w.job.ranges {
		if r.High <= w.after {
			continue
		}
		w.after = max(w.after, r.Low-1)
		if err := w.read(ctx, r.High); err != nil {
			return err
		}
	}
	return nil
}

// read emits pages up to high. At the channel's top, a full page is no proof of
// the end; below it, a short page is none.
func (w *walk) read(ctx context.Context, high int64) error {
	// A full page that reaches the top is also what a server sends if it ignores
	// the cursor. It waits here until the next answer shows that it did not.
	var doubted *stream.Record
	for {
		record, size, err := w.fetch(ctx)
		if doubted != nil {
			if errors.Is(err, errRepeats) {
				doubted.Covers, doubted.Digest = nil, ""
			}
			if err := w.Emit(doubted); err != nil {
				return err
			}
			doubted = nil
		}
		if err != nil || record == nil {
			return err
		}
		full := size >= discord.MessagesPerPage
		if full && w.after >= w.job.top && w.pages == 1 {
			doubted = record
			continue
		}
		if err := w.Emit(record); err != nil {
			return err
		}
		if size == 0 || w.after >= high && (high < w.job.top || !full && w.job.last > 0) {
			return nil
		}
	}
}

// fetch returns the record of the next page, or nil if that covers nothing new.
func (w *walk) fetch(ctx context.Context) (record *stream.Record, size int, err error) {
	j := w.job
	w.at = time.Now()
	reply, err := w.Client.Messages(ctx, j.id, max(w.after, 0), w.urgent, w.guard(j.id))
	if w.at = reply.At; err != nil {
		return nil, 0, err
	}
	page, err := readPage(reply, j.id, max(w.after, 0))
	if err != nil {
		return nil, 0, err
	}
	covers := snowflake.Range{Low: w.after + 1, High: page.highest}
	if page.size == 0 {
		covers.High = j.top
	}
	if covers.High < covers.Low {
		return nil, 0, nil
	}
	if page.size == 0 && covers.High > 0 { // There once was a message here.
		if err := w.proveEmpty(ctx); err != nil {
			return nil, 0, err
		}
	}
	record = &stream.Record{Kind: stream.Page, At: reply.At, GuildID: j.guild, ChannelID: j.id,
		Covers: &covers, Digest: stream.DigestOf(page.ids), Raw: page.raw}
	extract := w.ExtractNew
	if w.Recheck == RecheckAll {
		extract = w.Extract
	}
	if record.Attachments, err = extract(ctx, j.guild, j.id, page.files); err != nil {
		return nil, 0, err
	}
	for id, cause := range page.unfit {
		work := j.history()
		work.MessageID = id
		if err := w.Fail(ctx, work, time.Now(), cause); err != nil { // Dated after the page, which would settle it.
			return nil, 0, local(err)
		}
	}
	w.after = covers.High
	record.Progress, w.urgent = w.estimate.step(j, w.left(page))
	return record, page.size, nil
}

// left estimates the pages still to read, from how densely the ids lay so far.
func (w *walk) left(latest page) float64 {
	w.pages++
	if latest.size == 0 {
		return 0
	}
	w.spanned += float64(latest.highest - latest.lowest)
	var span float64
	for _, r := range w.job.ranges {
		span += float64(max(r.High-max(r.Low, w.after), 0))
	}
	return min(span*w.pages/(w.spanned+1), 1000*w.pages)
}

// conclude records how the walk ended.
func (w *walk) conclude(ctx context.Context, err error) error {
	j, work := w.job, w.job.history()
	if reason, denied := Denied(err); denied {
		w.Log.Infof("channel %s left the collection scope, and is skipped", j.id)
		return w.Emit(&stream.Record{Kind: stream.Outcome, GuildID: j.guild, ChannelID: j.id,
			Outcome: &stream.Resolution{Generation: time.Now(), Reason: reason}})
	}
	switch {
	case err == nil:
		if err := w.remember(j.node, statekey.Unavailable, "", "", w.at); err != nil || !j.whole {
			return err
		}
		return w.succeed(work)
	case discord.IsRefused(err):
		say := w.Log.Infof
		if w.insists() {
			say = w.Log.Warnf
		}
		say("channel %s is not collected (%v); give the bot View Channel and Read Message History there", j.id, err)
		return errors.Join(w.refused(j.node, statekey.Unavailable, j.basis, w.at), w.settleWork(work, failure.AccessRefused))
	case discord.CodeOf(err) == discord.WrongChannelType && j.kind.Novel(): // It holds no messages after all.
		return w.succeed(work)
	case discord.IsUnknown(err, discord.UnknownChannel):
		if err := w.Fail(ctx, work, w.at, err); err != nil {
			return err
		}
		if err := w.Set(statekey.Channel(j.id, statekey.Unavailable), statekey.UnknownChannel, "", w.at); err != nil {
			return err
		}
		return w.Corroborate(ctx, work, w.at, statekey.UnknownChannel)
	}
	return w.Fail(ctx, work, w.at, err)
}
