package tail

import (
	"context"
	"slices"

	"guildpipe/lib/crawl"
	"guildpipe/lib/discord"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

func (t *tail) addErrand(e event) error {
	t.unfinished.add(e.channel, 1)
	return t.errands.pass(e)
}

// runningErrand is one that a worker has taken up.
type runningErrand struct {
	channel snowflake.ID
	cancel  context.CancelFunc
}

// cancelErrands ends the requests of those that are running in some channels.
func (t *tail) cancelErrands(channels []snowflake.ID) {
	for key := range t.running.Range {
		if errand, ok := key.(*runningErrand); ok && slices.Contains(channels, errand.channel) {
			errand.cancel()
		}
	}
}

// runErrand completes a partial update, and reads the text of attachments.
func (t *tail) runErrand(online context.Context, e event) (err error) {
	defer t.unfinished.add(e.channel, -1)
	online, cancel := context.WithCancel(online)
	defer cancel()
	errand := &runningErrand{e.channel, cancel}
	t.running.Store(errand, nil)
	defer t.running.Delete(errand)

	if e.guild == "" { // The lane keeps only the dispatch, and this one named no guild.
		known, err := t.Gate.Channel(context.WithoutCancel(online), e.channel)
		if known == nil {
			return err
		}
		e.guild = known.GuildID
	}
	if e.partial {
		if e.files, err = t.refetch(online, e); err != nil {
			return err
		}
	}
	receipts, err := t.ExtractNew(online, e.guild, e.channel, e.files)
	if len(receipts) == 0 {
		// Events cover nothing, so the page that will hold this message tries again.
		if online.Err() != nil {
			return nil
		}
		return t.Conclude(crawl.EndsRun(context.WithoutCancel(online), err))
	}
	if slices.ContainsFunc(receipts, func(r message.Extraction) bool { return r.Status == message.TextFailed }) {
		t.schedule.soon()
	}
	return t.Emit(&stream.Record{Kind: stream.Attachment, GuildID: e.guild, ChannelID: e.channel, MessageID: e.messages[0], Attachments: receipts})
}

// refetch passes on a partial update, with the whole message if it can be had.
// The record keeps the event's time, so that a slow answer replaces nothing newer.
func (t *tail) refetch(online context.Context, e event) ([]message.Attachment, error) {
	record := e.record()
	fetched, whole, cause := t.Fetch(online, e.guild, e.channel, e.messages[0])
	if cause == nil {
		record.Refetched = fetched.Raw
	}
	if err := t.Emit(record); err != nil {
		return nil, err
	}
	t.status.passed(e)
	_, denied := crawl.Denied(cause)
	if cause == nil || denied || discord.IsUnknown(cause, discord.UnknownMessage) {
		return whole.Attachments, nil
	}
	return e.files, t.fail(e, cause)
}
