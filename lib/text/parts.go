package text

import (
	"iter"
	"strconv"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/snowflake"
)

// Values that Discord defines.
const (
	flagComponentsV2 = 1 << 15

	componentRow       = 1
	componentButton    = 2
	componentSection   = 9
	componentText      = 10
	componentThumbnail = 11
	componentGallery   = 12
	componentContainer = 17
)

const attachmentTextPath = "message_attachments/text_content"

// AppendParts appends the parts of the message object to dst. A field of a shape
// that we do not expect gives no part, and is no error.
func AppendParts(dst []Part, object jsontext.Value, extracted map[snowflake.ID]string) []Part {
	var content, components, attachments, embeds, reference, referenced, snapshots, poll string
	var flags int64
	for key, value := range object.Members() {
		switch key {
		case "content":
			content = value.Text()
		case "flags":
			flags = value.Result().Int()
		case "components":
			components = filled(value)
		case "attachments":
			attachments = filled(value)
		case "embeds":
			embeds = filled(value)
		case "message_reference":
			reference = filled(value)
		case "referenced_message":
			referenced = filled(value)
		case "message_snapshots":
			snapshots = filled(value)
		case "poll":
			poll = filled(value)
		}
	}

	dst = add(dst, Part{Kind: Authored, Path: "/content", Text: content})
	if components != "" && flags&flagComponentsV2 != 0 {
		dst = appendComponents(dst, "", gjson.Parse(components))
	}
	if attachments != "" {
		dst = appendAttachments(dst, gjson.Parse(attachments), extracted)
	}
	if embeds != "" {
		dst = appendEmbeds(dst, gjson.Parse(embeds))
	}
	if referenced != "" || snapshots != "" {
		dst = appendContext(dst, reference, referenced, gjson.Parse(snapshots))
	}
	if poll != "" {
		dst = appendPoll(dst, gjson.Parse(poll))
	}
	return dst
}

func appendComponents(dst []Part, parent string, list gjson.Result) []Part {
	for i, component := range elements(list) {
		dst = appendComponent(dst, indexed(parent+"/components/", i), component)
	}
	return dst
}

func appendComponent(dst []Part, path string, c gjson.Result) []Part {
	switch c.Get("type").Int() {
	case componentText:
		dst = addAt(dst, ComponentText, path, "/content", c.Get("content"))
	case componentButton:
		dst = addAt(dst, ComponentLabel, path, "/label", c.Get("label"))
		dst = addAt(dst, ComponentURL, path, "/url", c.Get("url"))
	case componentThumbnail:
		dst = addAt(dst, ComponentDescription, path, "/description", c.Get("description"))
	case componentGallery:
		for i, item := range elements(c.Get("items")) {
			dst = addAt(dst, ComponentDescription, indexed(path+"/items/", i), "/description", item.Get("description"))
		}
	case componentRow, componentContainer:
		dst = appendComponents(dst, path, c.Get("components"))
	case componentSection:
		dst = appendComponents(dst, path, c.Get("components"))
		dst = appendComponent(dst, path+"/accessory", c.Get("accessory"))
	}
	return dst
}

// appendAttachments numbers only the entries that have an id, as version 2 of
// the projection always has; every other list keeps the indexes of its JSON.
func appendAttachments(dst []Part, list gjson.Result, extracted map[snowflake.ID]string) []Part {
	n := 0
	for _, attachment := range elements(list) {
		id := snowflake.ID(attachment.Get("id").Str)
		if id == "" {
			continue
		}
		path := indexed("/attachments/", n) + "/filename"
		dst = add(dst, Part{Kind: AttachmentFilename, Path: path, Text: attachment.Get("filename").Str, AttachmentID: id})
		dst = add(dst, Part{Kind: AttachmentText, Path: attachmentTextPath, Text: extracted[id], AttachmentID: id})
		n++
	}
	return dst
}

func appendEmbeds(dst []Part, list gjson.Result) []Part {
	for i, embed := range elements(list) {
		path := indexed("/embeds/", i)
		dst = addAt(dst, EmbedAuthor, path, "/author/name", embed.Get("author.name"))
		dst = addAt(dst, EmbedTitle, path, "/title", embed.Get("title"))
		dst = addAt(dst, EmbedDescription, path, "/description", embed.Get("description"))
		for j, field := range elements(embed.Get("fields")) {
			fieldPath := indexed(path+"/fields/", j)
			dst = addAt(dst, EmbedFieldName, fieldPath, "/name", field.Get("name"))
			dst = addAt(dst, EmbedFieldValue, fieldPath, "/value", field.Get("value"))
		}
		dst = addAt(dst, EmbedFooter, path, "/footer/text", embed.Get("footer.text"))
	}
	return dst
}

// IsForward reports whether a message_reference is that of a forward.
func IsForward(reference string) bool {
	const forward = 1
	return gjson.Get(reference, "type").Int() == forward
}

func appendContext(dst []Part, reference, referenced string, snapshots gjson.Result) []Part {
	kind := ReplyContext
	if IsForward(reference) {
		kind = ForwardContext
	}
	dst = add(dst, Part{
		Kind:      kind,
		Path:      "/referenced_message/content",
		Text:      gjson.Get(referenced, "content").Str,
		MessageID: snowflake.ID(gjson.Get(referenced, "id").Str),
	})
	if kind != ForwardContext {
		return dst
	}
	source := snowflake.ID(gjson.Get(reference, "message_id").Str)
	for i, snapshot := range elements(snapshots) {
		path := indexed("/message_snapshots/", i) + "/message/content"
		dst = add(dst, Part{Kind: kind, Path: path, Text: snapshot.Get("message.content").Str, MessageID: source})
	}
	return dst
}

func appendPoll(dst []Part, poll gjson.Result) []Part {
	dst = addAt(dst, PollQuestion, "/poll", "/question/text", poll.Get("question.text"))
	for i, answer := range elements(poll.Get("answers")) {
		dst = addAt(dst, PollAnswer, indexed("/poll/answers/", i), "/poll_media/text", answer.Get("poll_media.text"))
	}
	return dst
}

func add(dst []Part, p Part) []Part {
	if p.Text == "" {
		return dst
	}
	return append(dst, p)
}

func addAt(dst []Part, kind Kind, parent, field string, value gjson.Result) []Part {
	if value.Str == "" {
		return dst
	}
	return append(dst, Part{Kind: kind, Path: parent + field, Text: value.Str})
}

func indexed(prefix string, i int) string { return prefix + strconv.Itoa(i) }

// filled returns the JSON of an object or array, or "" if it is plainly empty.
func filled(value jsontext.Value) string {
	if !value.Filled() {
		return ""
	}
	return value.Raw
}

// elements yields an array's entries, and nothing for any other value.
func elements(list gjson.Result) iter.Seq2[int, gjson.Result] {
	return func(yield func(int, gjson.Result) bool) {
		if list.IsArray() {
			list.ForEach(func(index, value gjson.Result) bool { return yield(int(index.Num), value) })
		}
	}
}
