package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/importer/cachetest"
	"guildpipe/lib/snowflake"
)

func timeImports(w *world) error {
	var db string
	timeImport := func(name string, factor float64, messages int, source, path string) {
		w.time(name, w.timesIngestOf(factor, messages), func() command {
			db = w.scratch("imported.db")
			w.run(shell(db, "crawl --catalog-only"+ingestion))
			return shell(db, "crawl "+source+" ?"+ingestion, path)
		})
		w.expect(db, "messages", messages)
		w.ok(os.RemoveAll(path))
	}

	export := w.scratch("export.json")
	messages, size := w.writeExport(export)
	timeImport(fmt.Sprintf("crawl files, an export of %d MB", size/1_000_000), 2, messages, "files", export)

	saved := w.scratch("saved.ndjson")
	w.ok(os.Link(w.dump(), saved))
	timeImport("crawl files, saved API messages", 2, w.messages, "files", saved)

	profile := w.scratch("discord")
	messages = w.writeCache(filepath.Join(profile, "Cache", "Cache_Data"))
	timeImport(fmt.Sprintf("crawl desktop, %d messages", messages), 0, messages, "desktop", profile)
	return w.err
}

const exportHead = `{
  "guild": {"id": "700000000000000001", "name": "Exported", "iconUrl": ""},
  "channel": {"id": "700000000000000002", "type": "GuildTextChat", "categoryId": null, "category": null, "name": "general", "topic": null},
  "dateRange": {"after": null, "before": null},
  "exportedAt": "2026-01-01T00:00:00+00:00",
  "messages": [`

const exportMessage = `
    {
      "id": "%d",
      "type": "Default",
      "timestamp": %q,
      "timestampEdited": null,
      "callEndedTimestamp": null,
      "isPinned": false,
      "content": %s,
      "author": {
        "id": %s,
        "name": %s,
        "discriminator": "0000",
        "nickname": %[5]s,
        "color": "#3498DB",
        "isBot": false,
        "roles": [
          {
            "id": "700000000000000003",
            "name": "Member",
            "color": "#3498DB",
            "position": 1
          }
        ],
        "avatarUrl": "avatars/0123456789abcdef0123456789abcdef-5A3F1.png"
      },
      "attachments": [],
      "embeds": [],
      "stickers": [],
      "reactions": [],
      "mentions": [],
      "inlineEmojis": []
    }`

// writeExport writes the world's messages as one DiscordChatExporter file. For
// a large world, it writes as many as make a gigabyte.
func (w *world) writeExport(path string) (messages, size int) {
	more := func() bool { return messages < w.messages }
	if w.messages >= sizes["200k"].messages {
		more = func() bool { return size < 1_000_000_000 }
	}
	w.write(path, func(file io.Writer) {
		out, separator := bufio.NewWriter(file), exportHead
		for more() && w.err == nil {
			w.eachMessage(func(m gjson.Result) bool {
				at := time.Date(2022, 1, 1, 0, messages, 0, 0, time.UTC)
				n, err := fmt.Fprintf(out, separator+exportMessage, snowflake.Floor(at), at.Format("2006-01-02T15:04:05-07:00"),
					m.Get("content").Raw, m.Get("author.id").Raw, m.Get("author.username").Raw)
				messages, size, separator = messages+1, size+n, ","
				return w.ok(err) && more()
			})
		}
		_, _ = fmt.Fprintf(out, "\n  ],\n  \"messageCount\": %d\n}\n", messages) // Flush reports the error.
		w.ok(out.Flush())
	})
	return messages, size
}

// writeCache writes pages of messages as Chromium's Simple Cache would, up to
// what a well-used client holds.
func (w *world) writeCache(dir string) (messages int) {
	w.ok(os.MkdirAll(dir, 0o700))
	var page []string
	var channel string
	flush := func() {
		if len(page) > 0 {
			key := cachetest.API(fmt.Sprintf("channels/%s/messages?before=%d&limit=50", channel, messages))
			name, entry := cachetest.Entry{Key: key, Body: "[" + strings.Join(page, ",") + "]", At: time.Now()}.Simple()
			w.ok(os.WriteFile(filepath.Join(dir, name), entry, 0o600))
		}
		page = nil
	}
	w.eachMessage(func(m gjson.Result) bool {
		if id := m.Get("channel_id").Str; id != channel || len(page) == 50 {
			flush()
			channel = id
		}
		page, messages = append(page, m.Raw), messages+1
		return messages < 200_000
	})
	flush()
	return messages
}
