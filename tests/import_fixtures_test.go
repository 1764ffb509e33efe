package tests

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
	"guildpipe/lib/snowflake"
)

const (
	importGuild    snowflake.ID = "900000000000000001"
	importCategory snowflake.ID = "900000000000000002"
	importChannel  snowflake.ID = "900000000000000003"
	importUser     snowflake.ID = "900000000000000004"
)

// importID returns the id of the nth message of a fixture, a second apart.
func importID(n int) snowflake.ID { return snowflake.FromInt(1000000000000000001 + int64(n)*1000<<22) }

// importExport is a DiscordChatExporter file. Its zero fields have defaults.
type importExport struct {
	guild, channel, parent snowflake.ID
	kind, name, at         string
	messages               []string
}

func (x importExport) String() string {
	or := func(value, otherwise string) string {
		if value == "" {
			return otherwise
		}
		return value
	}
	compact := fmt.Sprintf(`{"guild":{"id":%q,"name":"Rowing Club","iconUrl":"https://cdn.example/g.png"},
		"channel":{"id":%q,"type":%q,"categoryId":%q,"category":"Boats","name":%q,"topic":null},
		"dateRange":{"after":null,"before":null},"exportedAt":%q,"messages":[%s],"messageCount":%d}`,
		or(string(x.guild), string(importGuild)), or(string(x.channel), string(importChannel)), or(x.kind, "GuildTextChat"),
		or(string(x.parent), string(importCategory)), or(x.name, "oars"), or(x.at, "2025-02-01T10:00:00.5+01:00"),
		strings.Join(x.messages, ","), len(x.messages))
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(compact), "", "  "); err != nil {
		panic(err)
	}
	return indented.String()
}

// importExported returns an export's message. The members of extra replace the usual ones.
func importExported(id snowflake.ID, content, extra string) string {
	fields := map[string]json.RawMessage{}
	usual := fmt.Sprintf(`{"id":%q,"type":"Default","timestamp":%q,"timestampEdited":null,"isPinned":false,"content":%s,
		"author":{"id":%q,"name":"cox","discriminator":"0000","nickname":"The Cox","isBot":false,"roles":[]},
		"attachments":[],"embeds":[],"stickers":[],"reactions":[],"mentions":[]}`,
		id, id.Time().Format("2006-01-02T15:04:05.999-07:00"), asJSON(content), importUser)
	for _, object := range []string{usual, "{" + extra + "}"} {
		if err := json.Unmarshal([]byte(object), &fields); err != nil {
			panic(err)
		}
	}
	text, _ := json.Marshal(fields)
	return string(text)
}

// importRange returns the exported messages first to last.
func importRange(first, last int) []string {
	var messages []string
	for n := first; n <= last; n++ {
		messages = append(messages, importExported(importID(n), fmt.Sprintf("stroke %d é", n), ""))
	}
	return messages
}

// importAPI returns a message as a history page has it, with further members.
func importAPI(id, channel snowflake.ID, content, extra string) string {
	return fmt.Sprintf(`{"id":%q,"channel_id":%q,"type":0,"content":%s,"timestamp":%q,"author":{"id":%q,"username":"cox"}%s}`,
		id, channel, asJSON(content), id.Time().Format("2006-01-02T15:04:05.000000-07:00"), importUser, extra)
}

func importZip(t *testing.T, files map[string]string) string {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := w.Create(name)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = entry.Write([]byte(files[name])) // Close reports the error.
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// importFiles runs crawl files through the whole pipeline, with no token.
func importFiles(e *pipetest.Env, args ...string) pipetest.Result {
	e.T.Helper()
	return e.With("DISCORD_BOT_TOKEN", "").Pipe(pipetest.Ingest(append([]string{"crawl", "files"}, args...)...)...)
}

// importRows returns what an archive holds, less the local clocks.
func importRows(e *pipetest.Env) string {
	e.T.Helper()
	var tables []string
	for _, query := range []string{
		`SELECT id, name, raw_json FROM guilds ORDER BY id`,
		`SELECT id, guild_id, parent_id, kind, name, topic, collection_scope FROM channels ORDER BY id`,
		`SELECT id, guild_id, channel_id, author_id, message_type, created_at, edited_at, deleted_at, content, normalized_content,
			reply_to_message_id, pinned, has_attachments, text_parts_json, text_version, raw_json FROM messages ORDER BY id`,
		`SELECT attachment_id, message_id, filename, size, text_content FROM message_attachments ORDER BY 1`,
		`SELECT message_id, target_type, target_id, target_name FROM mention_events ORDER BY 1, 2, 3`,
	} {
		tables = append(tables, e.Value(query))
	}
	return strings.Join(tables, "\n\n")
}

func importSameRows(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s gave other rows:\n%s\n\nwant:\n%s", what, got, want)
	}
}

// importCutAt returns what comes before mark.
func importCutAt(text, mark string) string {
	before, _, _ := strings.Cut(text, mark)
	return before
}
