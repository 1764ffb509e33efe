package crawl

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"guildpipe/lib/discord"
	"guildpipe/lib/extract"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// maxDownloads bounds the files in flight, over all channels.
const maxDownloads = 16

// ErrNoContent is why no messages are requested without the content intent.
var ErrNoContent = errors.New("the Message Content intent is off, so Discord would send blank messages and none were requested; " +
	"turn it on in the Developer Portal under Bot, Privileged Gateway Intents")

// Fetch returns a message record, not yet emitted, for one message as it is
// now. Its attachments have not been read. Scope is checked as by Admit.
func (c *Crawler) Fetch(ctx context.Context, guild, channel, id snowflake.ID) (*stream.Record, message.Message, error) {
	bot, err := c.Bot(ctx)
	if err == nil && !bot.Content {
		err = ErrNoContent
	}
	if err == nil {
		err = c.Admit(ctx, guild, channel)
	}
	if err != nil {
		return nil, message.Message{}, err
	}
	reply, err := c.Client.Message(ctx, channel, id, c.guard(channel))
	if err != nil {
		return nil, message.Message{}, err
	}
	m, err := message.Parse(reply.Raw)
	if err == nil && (m.ID != id || m.ChannelID != channel || m.Partial) {
		err = &discord.BodyError{Problem: "not the whole message that was asked for"}
	}
	if err != nil {
		return nil, message.Message{}, err
	}
	return &stream.Record{Kind: stream.Message, At: reply.At, GuildID: guild, ChannelID: channel, Raw: reply.Raw}, m, nil
}

// Extract reads the text of the eligible files, checking scope as by Admit
// before each download. A download that fails is a receipt, not an error.
func (c *Crawler) Extract(ctx context.Context, guild, channel snowflake.ID, files []message.Attachment) ([]message.Extraction, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(file message.Attachment) bool { return !file.Eligible() })
	if len(files) == 0 {
		return nil, nil
	}
	receipts := make([]message.Extraction, len(files))
	group, downloading := errgroup.WithContext(ctx)
	group.SetLimit(maxDownloads)
	for i, file := range files {
		group.Go(func() error {
			c.downloads <- struct{}{}
			defer func() { <-c.downloads }()
			if err := c.Admit(downloading, guild, channel); err != nil {
				return err
			}
			receipts[i] = extract.Text(downloading, c.Client, file)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, receipt := range receipts {
		if receipt.Status == message.TextFailed {
			c.Log.Warnf("attachment %s in channel %s: %s; repair will try again", receipt.AttachmentID, channel, receipt.Error)
		}
	}
	return receipts, nil
}

// ExtractNew is Extract for those files that have never been tried. A file's
// bytes do not change, and failed attempts are for repair to repeat.
func (c *Crawler) ExtractNew(ctx context.Context, guild, channel snowflake.ID, files []message.Attachment) ([]message.Extraction, error) {
	files, err := c.untried(ctx, channel, files)
	if err != nil {
		return nil, err
	}
	return c.Extract(ctx, guild, channel, files)
}
