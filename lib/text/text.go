// Package text derives a message's attributed parts and its searchable text.
//
// The result depends only on the message's JSON and on its attachments'
// extracted text. Quoted text comes from the payload, never from the archive.
package text

import (
	"errors"
	"slices"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/snowflake"
)

// Version is the text_version of this projection.
const Version = 2

// Kind says where in a message a part's text stands.
type Kind string

// The kinds of part. Only Authored is the message's body.
const (
	Authored             Kind = "authored"
	ComponentText        Kind = "component_text"
	ComponentLabel       Kind = "component_label"
	ComponentURL         Kind = "component_url"
	ComponentDescription Kind = "component_description"
	AttachmentFilename   Kind = "attachment_filename"
	AttachmentText       Kind = "attachment_text"
	EmbedAuthor          Kind = "embed_author"
	EmbedTitle           Kind = "embed_title"
	EmbedDescription     Kind = "embed_description"
	EmbedFieldName       Kind = "embed_field_name"
	EmbedFieldValue      Kind = "embed_field_value"
	EmbedFooter          Kind = "embed_footer"
	ReplyContext         Kind = "reply_context"
	ForwardContext       Kind = "forward_context"
	PollQuestion         Kind = "poll_question"
	PollAnswer           Kind = "poll_answer"
)

// Kinds lists every kind, in the order in which a message's parts come.
func Kinds() []Kind {
	return []Kind{
		Authored, ComponentText, ComponentLabel, ComponentURL, ComponentDescription,
		AttachmentFilename, AttachmentText,
		EmbedAuthor, EmbedTitle, EmbedDescription, EmbedFieldName, EmbedFieldValue, EmbedFooter,
		ReplyContext, ForwardContext, PollQuestion, PollAnswer,
	}
}

// Label returns what marks another message's words in normalized text, or "".
func (k Kind) Label() string {
	switch k {
	case ReplyContext:
		return "reply:"
	case ForwardContext:
		return "forward:"
	default:
		return ""
	}
}

// Part is one piece of a message's text, verbatim.
type Part struct {
	Kind         Kind
	Path         string // a JSON pointer into the message, or the column of an attachment's text
	Text         string
	AttachmentID snowflake.ID // of the attachment that the text belongs to
	MessageID    snowflake.ID // of the message that is quoted
}

// Projection holds the values of text_parts_json and normalized_content.
type Projection struct {
	Parts, Normalized string
}

// Project derives the text of raw, a message as Discord sends it. extracted
// holds the text of attachments by id, and may be nil.
func Project(raw string, extracted map[snowflake.ID]string) Projection {
	return ProjectValue(jsontext.Value{Raw: raw}, extracted)
}

// ProjectValue is Project for a message that may have been outlined.
func ProjectValue(object jsontext.Value, extracted map[snowflake.ID]string) Projection {
	var room [8]Part
	return Join(AppendParts(room[:0], object, extracted))
}

// Join encodes parts and derives their normalized text.
func Join(parts []Part) Projection {
	var room [2048]byte
	buf := append(room[:0], '[')
	for i := range parts {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = parts[i].appendJSON(buf)
	}
	buf = append(buf, ']')

	split := len(buf)
	for i := range parts {
		before := len(buf)
		if before > split {
			buf = append(buf, '\n')
		}
		buf = append(buf, parts[i].Kind.Label()...)
		start := len(buf)
		if buf = appendClean(buf, parts[i].Text); len(buf) == start {
			buf = buf[:before]
		}
	}
	both := string(buf)
	return Projection{Parts: both[:split], Normalized: both[split:]}
}

func (p *Part) appendJSON(dst []byte) []byte {
	dst = jsontext.AppendString(append(dst, `{"kind":`...), string(p.Kind))
	dst = jsontext.AppendString(append(dst, `,"path":`...), p.Path)
	dst = jsontext.AppendString(append(dst, `,"text":`...), p.Text)
	if p.AttachmentID != "" {
		dst = jsontext.AppendString(append(dst, `,"attachment_id":`...), string(p.AttachmentID))
	}
	if p.MessageID != "" {
		dst = jsontext.AppendString(append(dst, `,"message_id":`...), string(p.MessageID))
	}
	return append(dst, '}')
}

// ErrParts reports a text_parts_json that cannot be read.
var ErrParts = errors.New("text_parts_json is not a JSON array of parts")

// ParseParts reads a text_parts_json value. Kinds that it does not know are kept.
func ParseParts(encoded string) ([]Part, error) {
	list, err := jsontext.Outline(encoded, jsontext.MaxDepth, 2)
	if err != nil || !list.IsArray() {
		return nil, ErrParts
	}
	var parts []Part
	for _, entry := range list.Elements() {
		var p Part
		for key, value := range entry.Members() {
			switch key {
			case "kind":
				p.Kind = Kind(value.Text())
			case "path":
				p.Path = value.Text()
			case "text":
				p.Text = value.Text()
			case "attachment_id":
				p.AttachmentID = snowflake.ID(value.Text())
			case "message_id":
				p.MessageID = snowflake.ID(value.Text())
			}
		}
		if p.Kind == "" {
			return nil, ErrParts
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// Extracted returns the attachment text that parts hold, as Project takes it.
func Extracted(parts []Part) map[snowflake.ID]string {
	if !slices.ContainsFunc(parts, func(p Part) bool { return p.Kind == AttachmentText }) {
		return nil
	}
	extracted := map[snowflake.ID]string{}
	for _, p := range parts {
		if p.Kind == AttachmentText {
			extracted[p.AttachmentID] = p.Text
		}
	}
	return extracted
}
