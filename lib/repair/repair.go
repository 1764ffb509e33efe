// Package repair takes up work that has failed: it replays failed messages and
// metadata from what Discord holds now, and retries attachment downloads.
//
// It never reads history, so nothing that it emits adds to coverage.
package repair

import (
	"context"
	"strconv"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/crawl"
	"guildpipe/lib/failure"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

// DefaultLimit is how much one pass takes on, unless told otherwise.
const DefaultLimit = 500

// Options bound one pass. The zero value is the routine pass.
type Options struct {
	// Limit bounds the failures replayed, and again the messages whose
	// attachments are retried. 0 means DefaultLimit.
	Limit int
	// Now retries attachments that are still waiting out their backoff.
	Now bool
}

type pass struct {
	*crawl.Crawler
	Options
}

// Pass makes one bounded pass. Work that fails again stays pending; an error
// means that the pass as a whole could not go on.
func Pass(ctx context.Context, crawler *crawl.Crawler, options Options) error {
	if options.Limit == 0 {
		options.Limit = DefaultLimit
	}
	p := &pass{crawler, options}
	err := p.replayPage(ctx)
	if err == nil {
		err = p.retryAttachments(ctx)
	}
	return p.Conclude(err)
}

// replayPage handles one page of the ledger after the persisted cursor, so that
// rows which stay pending cannot starve the others.
func (p *pass) replayPage(ctx context.Context) error {
	var cursor state.Entry
	var page []ledger.Entry
	began := time.Now()
	err := p.Read(ctx, func(tx *db.Tx) (err error) {
		if cursor, err = state.Get(tx, statekey.ReplayCursor); err != nil {
			return err
		}
		after, _ := strconv.ParseInt(cursor.Value, 10, 64) // No cursor means the start.
		page, err = ledger.Page(tx, failure.Discord, after, p.Limit)
		return err
	})
	if err != nil {
		return err
	}
	p.Log.Infof("%d pending failures to look at", len(page))
	var exact []ledger.Entry
	wide := map[snowflake.ID][]ledger.Entry{}
	for _, entry := range page {
		if needsCatalog(entry.Work) {
			wide[entry.Work.GuildID] = append(wide[entry.Work.GuildID], entry)
		} else {
			exact = append(exact, entry)
		}
	}
	err = crawl.Each(ctx, exact, p.replay)
	for guild, entries := range wide {
		if err == nil {
			err = p.replayCatalog(ctx, guild, entries)
		}
	}
	next := ""
	if len(page) == p.Limit {
		next = strconv.FormatInt(page[len(page)-1].ID, 10)
	}
	// The cursor moves past a page that was given up on, too.
	if next != cursor.Value && ctx.Err() == nil {
		if err := p.Set(statekey.ReplayCursor, next, "", began); err != nil {
			return err
		}
	}
	return err
}

func (p *pass) replay(ctx context.Context, entry ledger.Entry) error {
	switch work := entry.Work; {
	case work.Operation == failure.SyncMessages && work.MessageID == "":
		return p.settleHistory(ctx, entry)
	case work.Operation == failure.SyncMessages || work.Operation == failure.TailMessage:
		return p.replayMessage(ctx, entry)
	case work.Operation == failure.TailMetadata:
		return p.replayEvent(ctx, entry)
	case work.Operation == failure.SyncCatalog:
		return p.replayPart(ctx, entry)
	}
	return nil
}

// settle resolves the generation of entry that was read, and no later one.
func (p *pass) settle(entry ledger.Entry, reason failure.Reason) error {
	return p.Resolve(entry.Work, entry.LastSeen, reason)
}

// finish settles entry for reason if err is nil, and otherwise records err.
func (p *pass) finish(ctx context.Context, entry ledger.Entry, at time.Time, reason failure.Reason, err error) error {
	if err != nil {
		return p.Fail(ctx, entry.Work, at, err)
	}
	return p.settle(entry, reason)
}

// mark returns the value of a channel's unavailable mark.
func (p *pass) mark(ctx context.Context, channel snowflake.ID) (string, error) {
	var mark state.Entry
	err := p.Read(ctx, func(tx *db.Tx) (err error) {
		mark, err = state.Get(tx, statekey.Channel(channel, statekey.Unavailable))
		return err
	})
	return mark.Value, err
}
