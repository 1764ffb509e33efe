package public

import (
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
)

// shape is an allow-list for a JSON object: the members that stay, each with
// the shape of its value. A nil shape allows only a scalar, so nothing that
// Discord adds, at any depth, is published until it is listed here. An array is
// allowed wherever its elements are.
type shape map[string]shape

// scalars returns a shape with those space-separated members.
func scalars(names string) shape {
	s := shape{}
	for name := range strings.FieldsSeq(names) {
		s[name] = nil
	}
	return s
}

// with adds those space-separated members, each of one shape.
func (s shape) with(names string, inner shape) shape {
	for name := range strings.FieldsSeq(names) {
		s[name] = inner
	}
	return s
}

// isProfile reports whether the shape is a user's.
func (s shape) isProfile() bool {
	_, ok := s["username"]
	return ok
}

var (
	profileFields = scalars("id username global_name discriminator avatar bot system")
	emojiFields   = scalars("id name animated")
	// Not proxy_url: for an outside image it holds the whole address again,
	// escaped, with any signature.
	mediaFields      = scalars("url width height content_type")
	attachmentFields = scalars("id filename title description content_type size url proxy_url width height duration_secs flags")
	stickerFields    = scalars("id name format_type")
	pollMediaFields  = scalars("text").with("emoji", emojiFields)

	embedFields = scalars("type title description url timestamp color").
			with("author", scalars("name url icon_url")).
			with("footer", scalars("text icon_url")).
			with("provider", scalars("name url")).
			with("fields", scalars("name value inline")).
			with("image thumbnail video", mediaFields)

	// Not custom_id or an option's value, where bots keep state that nobody sees.
	componentFields = func() shape {
		s := scalars("type id content label url style description placeholder disabled spoiler accent_color divider spacing name size")
		return s.with("emoji", emojiFields).with("media file", mediaFields).with("components accessory items options", s)
	}()

	// messageFields leaves out quotes, which have a rule of their own, and the
	// state of other objects (thread, member, mention_channels, resolved).
	// position would count a thread's deleted and withheld messages.
	messageFields = bodyFields("id channel_id guild_id pinned tts mention_everyone webhook_id application_id").
			with("author", profileFields).
			with("interaction interaction_metadata", scalars("id type name").with("user", profileFields)).
			with("reactions", scalars("count").with("emoji", emojiFields).with("count_details", scalars("burst normal"))).
			with("poll", pollFields)

	pollFields = scalars("expiry allow_multiselect layout_type").
			with("question", pollMediaFields).
			with("answers", scalars("answer_id").with("poll_media", pollMediaFields)).
			with("results", scalars("is_finalized").with("answer_counts", scalars("id count")))

	referenceFields = scalars("type message_id channel_id guild_id")
	// A reply shows only the words of its source, whose own row has the rest.
	repliedFields  = scalars("id channel_id type content timestamp edited_timestamp").with("author", profileFields)
	snapshotFields = shape{"message": bodyFields("")}

	// Not the counters or last_message_id, which reflect what is not published.
	channelFields = scalars("id guild_id parent_id type position nsfw flags rate_limit_per_user applied_tags").
			with("available_tags", scalars("id name emoji_id emoji_name")).
			with("thread_metadata", scalars("archived locked archive_timestamp auto_archive_duration create_timestamp"))
	overwriteFields = scalars("id type allow deny")
	guildFields     = scalars("id icon nsfw_level")
	roleFields      = scalars("id permissions")
	memberFields    = scalars("nick avatar joined_at").with("user", profileFields)
)

// bodyFields returns what a message and a forwarded copy share, and more scalars.
func bodyFields(more string) shape {
	return scalars("type content timestamp edited_timestamp flags mention_roles "+more).
		with("mentions", profileFields).
		with("attachments", attachmentFields).
		with("embeds", embedFields).
		with("components", componentFields).
		with("sticker_items", stickerFields)
}

// wellFormed returns raw as an object in valid UTF-8, or false if it is not one.
func wellFormed(raw string) (gjson.Result, bool) {
	if jsontext.Check(raw) != nil {
		if raw = strings.ToValidUTF8(raw, "\uFFFD"); jsontext.Check(raw) != nil {
			return gjson.Result{}, false
		}
	}
	object := gjson.Parse(raw)
	return object, object.IsObject()
}

// allowed returns what a shape allows of a stored object.
func (r *Rules) allowed(raw string, s shape) string {
	object, ok := wellFormed(raw)
	if !ok {
		return "{}"
	}
	return string(r.appendObject(nil, object, s))
}

func (r *Rules) appendObject(dst []byte, object gjson.Result, s shape) []byte {
	dst = append(dst, '{')
	object.ForEach(func(key, value gjson.Result) bool {
		if inner, ok := s[key.Str]; ok {
			dst = r.appendMember(dst, key.Str, value, inner)
		}
		return true
	})
	return append(dst, '}')
}

// appendMember adds to an open object whatever is allowed of one member.
func (r *Rules) appendMember(dst []byte, name string, value gjson.Result, s shape) []byte {
	with, kept := r.appendValue(appendName(dst, name), name, value, s)
	if !kept {
		return with[:len(dst)]
	}
	return with
}

// appendName begins a member of an open object. The name must need no escapes.
func appendName(dst []byte, name string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(append(append(dst, '"'), name...), '"', ':')
}

func (r *Rules) appendValue(dst []byte, name string, value gjson.Result, s shape) (_ []byte, kept bool) {
	switch {
	case value.Type == gjson.Null, value.Raw == "[]":
		return append(dst, value.Raw...), true
	case value.IsArray():
		return r.appendArray(dst, name, value, s), true
	case value.Type == gjson.JSON:
		if s == nil || r.withholding() && s.isProfile() && r.withholds(message.IDOf(value.Get("id"))) {
			return dst, false
		}
		return r.appendObject(dst, value, s), true
	case s != nil:
		return dst, false
	case value.Type == gjson.String && strings.HasSuffix(name, "url"):
		if unsigned := message.Unsign(value.Str); unsigned != value.Str {
			return jsontext.AppendString(dst, unsigned), true
		}
	}
	return append(dst, value.Raw...), true
}

func (r *Rules) appendArray(dst []byte, name string, array gjson.Result, s shape) []byte {
	dst = append(dst, '[')
	array.ForEach(func(_, element gjson.Result) bool {
		mark := len(dst)
		if dst[mark-1] != '[' {
			dst = append(dst, ',')
		}
		var kept bool
		if dst, kept = r.appendValue(dst, name, element, s); !kept {
			dst = dst[:mark]
		}
		return true
	})
	return append(dst, ']')
}
