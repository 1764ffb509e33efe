package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
)

// Known reports whether this version of the format defines the kind.
func (k Kind) Known() bool {
	switch k {
	case Begin, Guild, Channel, Members, Page, Message, Attachment, Event, Failure, Outcome, Checkpoint, End:
		return true
	case Bare:
	}
	return false
}

// messageLevels reaches the members of the messages of a page.
const messageLevels = 3

// Decode reads one line. Of a record whose kind is unknown, only Kind and Line
// are set. The record shares the line's memory.
func Decode(line string) (*Record, error) { return decode(line, messageLevels) }

// decode outlines so many levels of the line.
func decode(line string, levels int) (*Record, error) {
	value, err := jsontext.Outline(line, jsontext.MaxDepth, levels)
	if err != nil {
		return nil, err
	}
	if len(line) > 1<<20 && max(gjson.Get(line, "#").Int(), gjson.Get(line, "raw.#").Int()) > maxValues {
		return nil, errors.New("more than 100,000 values in one array; write them one a line, or in a file named *.json")
	}
	kind := value.Get("record").Result()
	switch {
	case value.IsArray() || value.IsObject() && !kind.Exists():
		return &Record{Raw: line, Line: line, raw: value}, nil
	case kind.Str == "":
		return nil, errors.New("neither a record nor a message")
	}
	r := &Record{Kind: Kind(kind.Str), Line: line}
	if !r.Kind.Known() {
		return r, nil
	}
	// The large fields stay as text; only the rest is decoded.
	header := append(make([]byte, 0, 256), '{')
	for key, field := range value.Members() {
		switch key {
		case "raw":
			r.Raw, r.raw = field.Raw, field
		case "refetched":
			r.Refetched = field.Raw
		case "text":
			r.Text, r.text = field.Raw, field
		default:
			header = append(append(append(jsontext.AppendString(header, key), ':'), field.Raw...), ',')
		}
	}
	header[len(header)-1] = '}'
	if err := json.Unmarshal(header, r); err != nil {
		return nil, fmt.Errorf("%s record: %w", kind.Str, err)
	}
	if r.Kind == Event && r.Event.ConcernsMessages() {
		r.ChannelID = cmp.Or(r.ChannelID, message.IDOf(gjson.Get(r.Raw, "channel_id")))
	}
	if r.Kind == Event && r.GuildID == "" {
		r.GuildID = message.IDOf(gjson.Get(r.Raw, "guild_id"))
	}
	if lacks := r.lacks(); lacks != "" {
		return nil, fmt.Errorf("%s record lacks %s", r.Kind, lacks)
	}
	return r, nil
}

// maxValues bounds the messages or members of one line, each of which costs far
// more memory than its shortest text.
const maxValues = 100_000

// lacks names a field that the record's kind needs and that is absent or unusable.
func (r *Record) lacks() string {
	isArray := r.Raw != "" && r.Raw[0] == '['
	isObject := r.Raw != "" && r.Raw[0] == '{'
	inChannel := r.Kind == Page || r.Kind == Message || r.Kind == Attachment
	switch {
	case r.Kind == Begin || r.Kind == End:
	case r.At.IsZero():
		return "at"
	case (r.Kind == Page || r.Kind == Members) && !isArray:
		return "an array in raw"
	case (r.Kind == Guild || r.Kind == Channel || r.Kind == Message) && !isObject:
		return "an object in raw"
	case inChannel && !r.ChannelID.Valid():
		return "a valid channel_id"
	case r.Kind == Members && r.GuildID == "":
		return "guild_id"
	case r.Kind == Attachment && r.MessageID == "":
		return "message_id"
	case r.Covers != nil && (r.Covers.Low < 0 || r.Covers.Low > r.Covers.High):
		return "a range in covers"
	case r.Kind == Event && r.Event == "":
		return "event"
	case r.Kind == Failure && (r.Failure == nil || r.Failure.Work.Operation == ""):
		return "failure"
	case r.Kind == Outcome && r.Outcome == nil:
		return "outcome"
	case r.Kind == Checkpoint && (r.Checkpoint == nil || r.Checkpoint.Key == ""):
		return "checkpoint"
	}
	for _, attempt := range r.Attachments {
		if !attempt.Status.Attempted() || attempt.At.IsZero() {
			return "a status and a time for attachment " + string(attempt.AttachmentID)
		}
	}
	return ""
}

// AppendJSON appends the record's fields as one line, with its line break.
func (r *Record) AppendJSON(dst []byte) ([]byte, error) {
	utc := *r
	utc.At = r.At.UTC()
	header, err := json.Marshal(&utc)
	if err != nil {
		return dst, err
	}
	dst = append(dst, header[:len(header)-1]...)
	for _, field := range [...][2]string{{`,"raw":`, r.Raw}, {`,"refetched":`, r.Refetched}, {`,"text":`, r.Text}} {
		if field[1] != "" {
			dst = append(append(dst, field[0]...), jsontext.OneLine(field[1])...)
		}
	}
	return append(dst, '}', '\n'), nil
}
