package files

import (
	"cmp"
	"errors"
	"io"

	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/importer"
	"guildpipe/lib/importer/apijson"
	"guildpipe/lib/importer/exporter"
	"guildpipe/lib/importer/jsonscan"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

var (
	errShape    = errors.New("neither an export nor a message, channel or guild from Discord's API")
	errHeadless = errors.New("an export's messages need its guild and channel before them; import the file as it was exported")
)

// documents reads a file of exports or of Discord's replies.
type documents struct {
	run     *importer.Run
	file    importer.File
	from    importer.Origin
	scanner *jsonscan.Scanner

	known         bool // whether anything in the file had a known shape
	strange, line int  // how much had not, and where that began
}

func readJSON(run *importer.Run, f importer.File, text io.Reader, oneALine bool) error {
	d := &documents{run: run, file: f, from: importer.Origin{Format: message.SavedAPI, At: f.Modified}, scanner: jsonscan.New(text)}
	d.scanner.Lines = oneALine
	for {
		err := d.scanner.Documents(d.value)
		if err == nil {
			break
		}
		run.RejectLine(f, d.scanner.Line(), err)
		if !oneALine || !errors.Is(err, jsontext.ErrSyntax) {
			break
		}
		d.scanner.SkipLine()
	}
	if d.strange > 0 && !d.known {
		return errShape
	} else if d.strange > 0 {
		run.Rejectf("%s: %d of its values, the first at line %d, are %v", f.Path, d.strange, d.line, errShape)
	}
	return nil
}

// value reads a document, or an element of a list of Discord's objects.
func (d *documents) value() error {
	switch c, err := d.scanner.Peek(); {
	case err != nil:
		return err
	case c == '[':
		return d.scanner.Array(d.value)
	case c == '{':
		return d.object()
	}
	line := d.scanner.Line()
	if _, err := d.scanner.Value(); err != nil {
		return jsontext.ErrSyntax
	}
	d.use(line, apijson.Other, gjson.Result{})
	return d.run.Err()
}

// object gathers an object's members, but steps through those that are lists of
// messages, which may be of any size.
func (d *documents) object() error {
	s := d.scanner
	line, members, wrapper := s.Line(), []byte{'{'}, false
	whole := func() gjson.Result { return gjson.Parse(string(members) + "}") }
	var fault error
	err := s.Object(func(key gjson.Result) error {
		if c, _ := s.Peek(); c == '[' && apijson.IsList(key.Str) && apijson.ShapeOf(whole()) == apijson.Other {
			wrapper = true
			return d.list(whole())
		}
		value, err := s.Value()
		if _, bad := errors.AsType[*jsonscan.ValueError](err); bad || len(members) > jsonscan.MaxValue {
			fault = cmp.Or(fault, err, jsonscan.ErrTooLarge)
			return nil
		}
		if len(members) > 1 {
			members = append(members, ',')
		}
		members = append(append(append(members, key.Raw...), ':'), value...)
		return err
	})
	switch {
	case err != nil:
		return err
	case fault != nil:
		d.run.RejectLine(d.file, line, fault)
	case !wrapper:
		apijson.Walk(whole(), func(shape apijson.Shape, object gjson.Result) { d.use(line, shape, object) })
	}
	return d.run.Err()
}

// list reads a list that follows the members in header.
func (d *documents) list(header gjson.Result) error {
	if !exporter.Is(header) {
		return d.scanner.Array(d.value)
	}
	export, err := exporter.Begin(d.run, d.file, header)
	if err != nil {
		return err
	}
	d.known = true
	return d.scanner.Array(func() error { return d.run.Take(d.file, d.scanner, export.Message) })
}

func (d *documents) use(line int, shape apijson.Shape, object gjson.Result) {
	var err error
	switch shape {
	case apijson.Message:
		err = d.message(object.Raw)
	case apijson.Channel:
		err = d.channel(object.Raw)
	case apijson.Guild:
		d.run.Guild(d.from, message.IDOf(object.Get("id")), object.Raw)
	case apijson.Other:
		if !exporter.IsMessage(object) {
			d.strange, d.line = d.strange+1, cmp.Or(d.line, line)
			return
		}
		err = errHeadless
	}
	if d.known = true; err != nil {
		d.run.RejectLine(d.file, line, err)
	}
}

func (d *documents) message(raw string) error {
	m, err := message.Parse(raw)
	if err != nil {
		return err
	}
	if guild := d.run.Place(m.ChannelID, m.GuildID); guild != "" {
		d.run.Message(d.from, guild, m.ChannelID, raw)
	}
	return nil
}

func (d *documents) channel(raw string) error {
	c, err := channel.Parse(raw, "")
	if err != nil {
		return err
	}
	if c.Kind.IsDirect() {
		c.GuildID = snowflake.DirectMessages
		d.run.Guild(d.from, c.GuildID, "")
	}
	guild := cmp.Or(c.GuildID, d.run.GuildOf(c.ID), d.run.AssumeGuild)
	if guild == "" {
		return errors.New("a channel has no guild_id; name its guild with --assume-guild")
	}
	d.run.Channel(d.from, guild, c.ID, raw)
	return nil
}
