package load

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"guildpipe/lib/archive/messages"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/search"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
	"guildpipe/lib/stream"
	"guildpipe/lib/text"
)

// item is a record with all the work done that needs no archive, so that the
// one goroutine that writes has only SQL left to do.
type item struct {
	*stream.Record
	sightings []messages.Observation
	rejects   []reject
	// altered says that a page's messages are not those that its source saw.
	altered bool
}

// reject is a message that cannot be read.
type reject struct {
	id  snowflake.ID // if it has one
	err error
}

// maxSkew is how far ahead of our clock a record may be dated. Until that time
// comes, it makes every true observation of its rows look stale.
const maxSkew = time.Hour

func prepare(r *stream.Record) (*item, error) {
	if time.Until(r.At) > maxSkew {
		return nil, fmt.Errorf("it is dated %s, which is in the future; set the clock of this machine, or of the one that wrote it", stamp.Format(r.At))
	}
	it := &item{Record: r}
	objects := r.Messages()
	projections := r.Projections(objects)
	it.sightings = make([]messages.Observation, 0, len(objects))
	ids := make([]snowflake.ID, len(objects))
	for i, object := range objects {
		o := messages.Observation{At: r.At, Via: viaOf(r), Attempts: r.Attachments}
		if r.Import != "" || r.Kind == stream.Bare {
			o.Origin = message.Imported
		}
		var projection *text.Projection
		if projections != nil {
			projection = &projections[i]
		}
		err := read(&o, r, object, projection)
		if ids[i] = o.ID; err != nil {
			it.rejects = append(it.rejects, reject{o.ID, err})
			continue
		}
		place(&o, r, cmp.Or(r.GuildID, o.GuildID), object)
		it.sightings = append(it.sightings, o)
	}
	it.altered = r.Kind == stream.Page && r.Covers != nil && r.Digest != stream.DigestOf(ids)
	return it, nil
}

func viaOf(r *stream.Record) messages.Via {
	switch {
	case r.Kind == stream.Bare:
		return messages.ViaBare
	case r.Kind == stream.Message && r.Import == "":
		return messages.ViaLookup
	case r.Kind != stream.Event:
		return messages.ViaPage
	case r.Event == stream.MessageCreate:
		return messages.ViaCreate
	case strings.HasPrefix(r.Refetched, "{"):
		return messages.ViaRefetch
	}
	return messages.ViaUpdate
}

func read(o *messages.Observation, r *stream.Record, object jsontext.Value, projection *text.Projection) (err error) {
	if r.Kind == stream.Bare && message.IsRow(object) {
		return readRow(o, object.Raw)
	}
	if o.Message, err = message.ParseValue(object); err != nil {
		return err
	}
	if r.Kind != stream.Bare && o.ChannelID != r.ChannelID {
		return fmt.Errorf("message %s is of channel %s, not %s", o.ID, o.ChannelID, r.ChannelID)
	}
	if projection != nil && r.Import != message.Desktop {
		o.SetText(*projection)
	} else {
		o.LeaveUnprojected()
	}
	return nil
}

// readRow takes a messages row. Its columns are derived from its raw JSON again,
// unless that is a receipt or a blank tombstone's.
func readRow(o *messages.Observation, object string) (err error) {
	if o.Row, err = message.ParseRow(object); err != nil {
		return err
	}
	row := o.Row
	parts, err := text.ParseParts(row.Parts)
	if err != nil {
		return fmt.Errorf("message %s: %w", row.ID, err)
	}
	o.Carried, o.UpdatedAt = text.Extracted(parts), ""
	if (row.Blank() || message.IsReceipt(&row)) && jsontext.Check(row.Raw) == nil {
		return nil
	}
	m, err := row.Source()
	if err != nil {
		return fmt.Errorf("message %s: %w", row.ID, err)
	}
	o.Message = m
	o.GuildID, o.DeletedAt = cmp.Or(row.GuildID, m.GuildID), row.DeletedAt
	if row.TextVersion == text.Version {
		o.SetText(text.Project(row.Raw, o.Carried))
	} else {
		o.LeaveUnprojected()
	}
	return nil
}

// place gives a message its guild, and what depends on that. object is what it was read from, if that is at hand.
func place(o *messages.Observation, r *stream.Record, guild snowflake.ID, object jsontext.Value) {
	o.GuildID = guild
	if r.Import == message.Desktop {
		o.Raw = o.Receipt()
	}
	o.Terms = search.TermsWith(&o.Row, object.For(o.Raw))
}
