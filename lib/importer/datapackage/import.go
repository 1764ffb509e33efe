package datapackage

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/importer"
	"guildpipe/lib/importer/apijson"
	"guildpipe/lib/importer/jsonscan"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

var channelTypes = map[string]int64{"GUILD_TEXT": 0, "DM": 1, "GUILD_VOICE": 2, "GROUP_DM": 3,
	"GUILD_ANNOUNCEMENT": 5, "ANNOUNCEMENT_THREAD": 10, "PUBLIC_THREAD": 11, "PRIVATE_THREAD": 12, "GUILD_STAGE_VOICE": 13}

func originOf(f importer.File) importer.Origin {
	return importer.Origin{Format: message.DataPackage, At: f.Modified}
}

type reader struct {
	run     *importer.Run
	builder apijson.Builder
	author  string                  // a user object, or null
	labels  map[snowflake.ID]string // of channels, for display
	guilds  map[snowflake.ID]bool   // already written
}

// Import writes the package's guilds, channels and messages.
func (p *Package) Import(run *importer.Run) {
	if len(p.channels) == 0 {
		run.Rejectf("%s: this data package has no messages; request it again with Messages ticked", p.root)
		return
	}
	r := &reader{run: run, author: "null", labels: map[snowflake.ID]string{}, guilds: map[snowflake.ID]bool{}}
	for _, f := range p.accounts {
		r.readAuthor(f)
	}
	if r.author == "null" {
		run.Log.Warnf("%s: the data package has no account folder with a user.json, so its messages have no author; give the whole package if you have it", p.root)
	}
	if p.index != nil {
		r.members(*p.index, func(string) bool { return true }, func(key string, label gjson.Result) { r.labels[snowflake.ID(key)] = label.Str })
	}
	for _, folder := range p.channels {
		if run.Err() == nil && run.Selected("", folder.id) {
			r.readFolder(folder)
		}
	}
}

// readAuthor takes the id and the name, and none of the private data beside them.
func (r *reader) readAuthor(f importer.File) {
	user := map[string]gjson.Result{}
	wanted := func(key string) bool { return key == "id" || key == "username" }
	r.members(f, wanted, func(key string, value gjson.Result) { user[key] = value })
	if id, b := message.IDOf(user["id"]), &r.builder; id != "" && user["username"].Str != "" {
		r.author = b.Build(func() {
			b.ID("id", id)
			b.Copy("username", user["username"])
		})
	}
}

// members reads the wanted members of a file that holds one object.
func (r *reader) members(f importer.File, wanted func(key string) bool, use func(key string, value gjson.Result)) {
	r.scan(f, func(s *jsonscan.Scanner) error {
		return s.Object(func(key gjson.Result) error {
			if !wanted(key.Str) {
				return s.Skip()
			}
			return r.run.Take(f, s, func(value string) error {
				use(key.Str, gjson.Parse(value))
				return nil
			})
		})
	})
}

// scan reads a file's documents, and rejects the rest of it at the first error.
func (r *reader) scan(f importer.File, document func(*jsonscan.Scanner) error) {
	r.read(f, func(text *bufio.Reader) (line int, err error) {
		s := jsonscan.New(text)
		if _, err := s.Peek(); errors.Is(err, io.EOF) {
			return 1, jsonscan.ErrCutOff
		}
		err = s.Documents(func() error { return document(s) })
		return s.Line(), err
	})
}

func (r *reader) read(f importer.File, read func(*bufio.Reader) (line int, err error)) {
	err := f.Read(func(text *bufio.Reader) error {
		if line, err := read(text); err != nil {
			r.run.RejectLine(f, line, err)
		}
		return nil
	})
	if err != nil {
		r.run.Rejectf("%s: %v", f.Path, err)
	}
}

func (r *reader) readFolder(folder *folder) {
	var guild, stated snowflake.ID
	if f := folder.channel; f != nil {
		r.scan(*f, func(s *jsonscan.Scanner) error {
			return r.run.Take(*f, s, func(value string) (err error) {
				stated = message.IDOf(gjson.Get(value, "id"))
				guild, err = r.channel(originOf(*f), folder.id, gjson.Parse(value))
				return err
			})
		})
	}
	for _, f := range folder.messages {
		if stated != "" && stated != folder.id {
			r.run.Rejectf("%s: skipped, since its channel is in doubt; if it is %s, name its folder c%[2]s", f.Path, stated)
			continue
		}
		use := func(original string) error { return r.message(originOf(f), guild, folder.id, original) }
		if baseOf(f.Path) == "messages.csv" {
			r.read(f, func(text *bufio.Reader) (int, error) { return r.readCSV(f, text, use) })
			continue
		}
		r.scan(f, func(s *jsonscan.Scanner) error {
			return s.Array(func() error { return r.run.Take(f, s, use) })
		})
	}
}

// channel imports channel.json and returns the channel's guild. A channel with
// no guild is a DM only if its type says so: a guild that was left has none too.
func (r *reader) channel(from importer.Origin, id snowflake.ID, object gjson.Result) (snowflake.ID, error) {
	if message.IDOf(object.Get("id")) != id {
		return "", errors.New("the channel's id is not that of its folder")
	}
	b := &r.builder
	number, known := apijson.TypeNumber(object.Get("type"), channelTypes)
	stated, name := message.IDOf(object.Get("guild.id")), object.Get("name").Str
	if known && channel.KindOf(number).IsDirect() {
		stated, name = snowflake.DirectMessages, cmp.Or(name, r.labels[id])
	}
	guild := cmp.Or(r.run.GuildOf(id), stated, r.run.AssumeGuild)
	if guild == "" {
		return "", nil
	}
	if guild == stated && !r.guilds[guild] {
		r.guilds[guild] = true
		r.run.Guild(from, guild, b.Marked(from.Format, object.Get("guild").Raw, func() {
			b.ID("id", guild)
			b.Copy("name", object.Get("guild.name"))
		}))
	}
	r.run.Channel(from, guild, id, b.Marked(from.Format, object.Raw, func() {
		b.ID("id", id)
		if known {
			b.Int("type", number)
		}
		b.Optional("name", name)
	}))
	return guild, nil
}

func (r *reader) message(from importer.Origin, guild, channel snowflake.ID, original string) error {
	var typed, content, attachments gjson.Result
	for key, value := range gjson.Parse(original).All() {
		switch {
		case strings.EqualFold(key.Str, "ID"):
			typed = value
		case strings.EqualFold(key.Str, "Contents"):
			content = value
		case strings.EqualFold(key.Str, "Attachments"):
			attachments = value
		}
	}
	id := message.IDOf(typed)
	switch {
	case id == "" && strings.Contains(strings.ToLower(typed.Raw), "e+"):
		return fmt.Errorf("the ID %s has lost digits, as in a spreadsheet; import the file as Discord sent it", typed.Raw)
	case id == "":
		return errors.New("a message has no valid ID")
	case !content.Exists() || (content.Type != gjson.String && content.Type != gjson.Null):
		return fmt.Errorf("message %s has no text in Contents", id)
	}
	if guild = r.run.Place(channel, guild); guild == "" {
		return nil
	}
	b := &r.builder
	r.run.Message(from, guild, channel, b.Marked(from.Format, original, func() {
		b.ID("id", id)
		b.ID("channel_id", channel)
		b.Text("timestamp", id.Time().Format(time.RFC3339Nano)) // Timestamp is the same instant, in whole seconds.
		b.Raw("author", r.author)
		b.Text("content", content.Str)
		b.Raw("attachments", attachmentsOf(attachments.Str))
	}))
	return nil
}

// attachmentsOf reads URLs that end in /{attachment id}/{filename}.
func attachmentsOf(urls string) string {
	var list []string
	var b apijson.Builder
	for address := range strings.FieldsSeq(urls) {
		parsed, err := url.Parse(address)
		if err != nil {
			continue
		}
		if id := snowflake.ID(path.Base(path.Dir(parsed.Path))); id.Valid() {
			list = append(list, b.Build(func() {
				b.ID("id", id)
				b.Text("filename", path.Base(parsed.Path))
				b.Text("url", address)
			}))
		}
	}
	return jsontext.Array(list)
}
