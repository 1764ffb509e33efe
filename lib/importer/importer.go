// Package importer writes what the import formats hold as a stream.
//
// Every record is marked as imported and covers nothing. What an import may
// change in the archive is load's rule; whether it is in scope is admit's.
package importer

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

const (
	pageMessages = 100
	pageBytes    = 1 << 20
	maxNamed     = 100 // rejections that are named one by one
)

// Options is what the two import commands have in common.
type Options struct {
	// Catalog returns the guild that the archive has for a channel, or "".
	Catalog func(ctx context.Context, channel snowflake.ID) (snowflake.ID, error)
	// Guilds and Channels, if not empty, select what is imported.
	Guilds, Channels []snowflake.ID
	// AssumeGuild is the guild of channels that nothing else places.
	AssumeGuild snowflake.ID
	Log         *cmdline.Log
}

// Origin is where and when a record's data was saved.
type Origin struct {
	Format message.Format
	At     time.Time // zero if the source does not say
}

// when returns the time for a record. A source's clock that ran ahead must not
// outrank what is observed later.
func (o Origin) when() time.Time {
	if now := time.Now(); o.At.IsZero() || o.At.After(now) {
		return now
	}
	return o.At
}

// Run is one import. Its methods return no errors: once the output or the
// catalog fails or the context ends, they do nothing, and Err says why.
type Run struct {
	Options
	Unplaced Unplaced

	w   *stream.Writer
	ctx context.Context //nolint:containedctx // A Run lasts for one call of Do.
	err error

	guilds map[snowflake.ID]snowflake.ID // by channel
	page   stream.Record                 // lacks its Raw, which batch holds
	batch  []string
	size   int

	messages, unselected, rejected int
}

// Do runs read as one run of a stream. It returns cmdline.ErrDegraded if
// anything was rejected.
func Do(ctx context.Context, out io.Writer, source stream.Source, options Options, read func(*Run)) error {
	r := &Run{Options: options, Unplaced: Unplaced{}, w: stream.NewWriter(out, source), ctx: ctx, guilds: map[snowflake.ID]snowflake.ID{}}
	read(r)
	r.flush()
	if r.err != nil && ctx.Err() == nil {
		return errors.Join(r.err, r.w.Flush())
	}
	if r.rejected > maxNamed {
		r.Log.Warnf("%d more problems", r.rejected-maxNamed)
	}
	r.Log.Infof("read %s", display.Plural(r.messages, "message"))
	if r.unselected > 0 {
		r.Log.Infof("passed over %s of other guilds and channels", display.Plural(r.unselected, "message"))
	}
	status := stream.OK
	if ctx.Err() != nil {
		status = stream.Interrupted
	} else if r.rejected > 0 {
		status = stream.Degraded
	}
	return cmdline.Finish(r.rejected > 0, errors.Join(r.w.End(status), ctx.Err()))
}

// Err returns why the run cannot go on, if it cannot.
func (r *Run) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.ctx.Err()
}

// Rejectf reports something that was left out, and makes the run a degraded one.
func (r *Run) Rejectf(format string, args ...any) {
	if r.Err() != nil {
		return
	}
	if r.rejected++; r.rejected <= maxNamed {
		r.Log.Warnf(format, args...)
	}
}

// GuildOf returns a channel's guild as the archive has it, or else as this run
// has, or "".
func (r *Run) GuildOf(channel snowflake.ID) snowflake.ID {
	guild, asked := r.guilds[channel]
	if !asked && r.Err() == nil {
		guild, r.err = r.Catalog(r.ctx, channel)
		r.guilds[Own(channel)] = Own(guild)
	}
	return guild
}

// Selected reports whether the options ask for a channel. Either id may be
// empty, if it is not known or does not apply.
func (r *Run) Selected(guild, channel snowflake.ID) bool {
	listed := func(list []snowflake.ID, id snowflake.ID) bool {
		return len(list) == 0 || id == "" || slices.Contains(list, id)
	}
	return listed(r.Guilds, guild) && listed(r.Channels, channel)
}

// Guild writes a guild object.
func (r *Run) Guild(from Origin, guild snowflake.ID, raw string) {
	if guild == snowflake.DirectMessages {
		raw = `{"id":"@me","name":"Discord Direct Messages"}`
	}
	r.write(from, stream.Record{Kind: stream.Guild, GuildID: guild, Raw: raw})
}

// Channel writes a channel object.
func (r *Run) Channel(from Origin, guild, channel snowflake.ID, raw string) {
	if r.Selected(guild, channel) {
		r.Parent(from, guild, channel, raw)
	}
}

// Parent writes a channel object that a selected channel lies under.
func (r *Run) Parent(from Origin, guild, channel snowflake.ID, raw string) {
	if r.GuildOf(channel) == "" {
		r.guilds[Own(channel)] = Own(guild)
	}
	r.write(from, stream.Record{Kind: stream.Channel, GuildID: guild, ChannelID: channel, Raw: raw})
}

// Message adds a message in the API's shape to its channel's page.
func (r *Run) Message(from Origin, guild, channel snowflake.ID, raw string) {
	if !r.Selected(guild, channel) {
		r.unselected++
		return
	}
	p := &r.page
	if p.ChannelID != channel || p.GuildID != guild || p.Import != from.Format || !p.At.Equal(from.At) ||
		len(r.batch) == pageMessages || r.size+len(raw) > pageBytes {
		r.flush()
		*p = stream.Record{Kind: stream.Page, At: from.At, Import: from.Format, GuildID: guild, ChannelID: channel}
	}
	r.batch, r.size = append(r.batch, raw), r.size+len(raw)
	r.messages++
}

func (r *Run) write(from Origin, record stream.Record) {
	if r.Err() == nil && r.Selected(record.GuildID, "") {
		record.At, record.Import = from.when(), from.Format
		r.err = r.w.Write(&record)
	}
}

func (r *Run) flush() {
	if len(r.batch) > 0 && r.err == nil {
		page := r.page
		page.At, page.Raw = Origin{At: page.At}.when(), jsontext.Array(r.batch)
		r.err = r.w.Write(&page)
	}
	r.batch, r.size = r.batch[:0], 0
}

// Own returns a copy of an id that shares no memory with the JSON it came from.
func Own(id snowflake.ID) snowflake.ID { return snowflake.ID(strings.Clone(string(id))) }
