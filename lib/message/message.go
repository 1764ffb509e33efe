// Package message reads Discord's message objects, and holds the rules about
// them that need no archive.
package message

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// Message is what the archive takes from a message object. Its strings share
// the memory of the JSON that it was parsed from.
type Message struct {
	// Row has no projection, no updated_at, and a guild only if the JSON names one.
	Row
	Attachments []Attachment
	Mentions    []Mention
	// Partial is set if author, timestamp or content is absent, as in some updates.
	Partial bool
}

// Mention is a user or role that a message names.
type Mention struct {
	Target Target
	ID     snowflake.ID
	Name   string
}

// Target is what a mention names.
type Target string

// The targets.
const (
	User Target = "user"
	Role Target = "role"
)

// Parse reads one message object from valid JSON. Only the identifying fields
// are required. On an error the Message still has the id, if there was one.
func Parse(raw string) (Message, error) { return ParseValue(jsontext.Value{Raw: raw}) }

// ParseValue is Parse for a message that may have been outlined.
func ParseValue(object jsontext.Value) (Message, error) {
	m := Message{Row: Row{Raw: object.Raw, Parts: NoParts}}
	if !object.IsObject() {
		return m, errors.New("a message is not a JSON object")
	}
	var author, content, created, edited, users, roles jsontext.Value
	for key, value := range object.Members() {
		switch key {
		case "id":
			m.ID = IDOf(value.Result())
		case "channel_id":
			m.ChannelID = IDOf(value.Result())
		case "guild_id":
			m.GuildID = IDOf(value.Result())
		case "author":
			author = value
		case "type":
			m.Type = value.Result().Int()
		case "timestamp":
			created = value
		case "edited_timestamp":
			edited = value
		case "content":
			content = value
		case "pinned":
			m.Pinned = value.Raw == "true"
		case "message_reference":
			m.ReplyTo = IDOf(value.Result().Get("message_id"))
		case "attachments":
			m.Attachments = attachmentsOf(value.Result())
		case "mentions":
			users = value
		case "mention_roles":
			roles = value
		}
	}
	m.AuthorID, m.Content, m.HasAttachments = IDOf(gjson.Get(author.Raw, "id")), content.Text(), len(m.Attachments) > 0
	m.Mentions = mentionsOf(users.Result(), roles.Result())
	m.Partial = author.Raw == "" || created.Raw == "" || content.Raw == ""
	m.CreatedAt, m.EditedAt = stamp.Format(stamp.Parse(created.Text())), stamp.Format(stamp.Parse(edited.Text()))
	switch {
	case m.ID == "":
		return m, errors.New("a message has no valid id")
	case m.ChannelID == "":
		return m, fmt.Errorf("message %s has no valid channel_id", m.ID)
	case !content.IsTextOrNull():
		return m, fmt.Errorf("the content of message %s is not text", m.ID)
	case m.EditedAt == "" && edited.Result().String() != "":
		return m, fmt.Errorf("the edited_timestamp of message %s is not an RFC 3339 time", m.ID)
	case m.CreatedAt == "": // The id holds the same instant, and is as much Discord's word.
		m.CreatedAt = stamp.Format(m.ID.Time())
	}
	return m, nil
}

// IDOf returns a JSON string or integer as an id, or "" if it is not one.
func IDOf(value gjson.Result) snowflake.ID {
	id := snowflake.ID(value.Str)
	if value.Type == gjson.Number {
		id = snowflake.ID(value.Raw)
	}
	if !id.Valid() {
		return ""
	}
	return id
}

func attachmentsOf(array gjson.Result) []Attachment {
	var list []Attachment
	for _, entry := range jsontext.Elements(array) {
		var a Attachment
		for key, value := range entry.All() {
			switch key.Str {
			case "id":
				a.ID = IDOf(value)
			case "filename":
				a.Filename = value.Str
			case "content_type":
				a.ContentType = value.Str
			case "url":
				a.URL = value.Str
			case "proxy_url":
				a.ProxyURL = value.Str
			case "size":
				a.Size = value.Int()
			}
		}
		if a.ID != "" {
			list = append(list, a)
		}
	}
	return list
}

func mentionsOf(users, roles gjson.Result) []Mention {
	var list []Mention
	add := func(m Mention) {
		if m.ID != "" && !slices.ContainsFunc(list, func(o Mention) bool { return o.ID == m.ID && o.Target == m.Target }) {
			list = append(list, m)
		}
	}
	for _, user := range jsontext.Elements(users) {
		add(Mention{User, IDOf(user.Get("id")), cmp.Or(user.Get("global_name").Str, user.Get("username").Str)})
	}
	for _, role := range jsontext.Elements(roles) {
		add(Mention{Target: Role, ID: IDOf(role)})
	}
	return list
}

// Unsign returns a URL without the parameters that Discord signs anew on each fetch.
func Unsign(url string) string {
	base, query, found := strings.Cut(url, "?")
	if !found || !strings.Contains(query, "hm=") {
		return url
	}
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return name == "" || name == "ex" || name == "is" || name == "hm"
	})
	if len(kept) == 0 {
		return base
	}
	return base + "?" + strings.Join(kept, "&")
}
