package tests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// These tests write streams by hand, for guild 1, so that they can date them.

func loadAt(minute int) time.Time { return time.Date(2026, 1, 1, 0, minute, 0, 0, time.UTC) }

func loadRun(t *testing.T, records ...*stream.Record) string {
	t.Helper()
	for _, r := range records {
		r.GuildID = "1"
	}
	return wholeRun(stream.FromCrawl, records...)
}

func loadChannel(minute int, id snowflake.ID, kind int, parent string) *stream.Record {
	raw := fmt.Sprintf(`{"id":"%s","type":%d,"name":"c%[1]s","parent_id":%[3]q}`, id, kind, parent)
	return &stream.Record{Kind: stream.Channel, At: loadAt(minute), ChannelID: id, Raw: raw}
}

// loadMessage returns a message of channel 5, with fields laid over it.
func loadMessage(id int, content, fields string) string {
	return jsontext.Overlay(fmt.Sprintf(`{"id":"%d","channel_id":"5","author":{"id":"7","username":"ann"},"content":%q,`+
		`"timestamp":"2025-01-01T00:00:00+00:00","edited_timestamp":null}`, id, content), "{"+fields+"}")
}

// loadPage returns a page that covers ids 0 to 199 of channel 5.
func loadPage(minute int, messages ...string) *stream.Record {
	return &stream.Record{Kind: stream.Page, At: loadAt(minute), ChannelID: "5", Covers: &snowflake.Range{High: 199}, Raw: jsontext.Array(messages)}
}

func loadEvent(minute int, event stream.EventType, raw string) *stream.Record {
	return &stream.Record{Kind: stream.Event, At: loadAt(minute), Event: event, Raw: raw}
}

// loadState returns all that an archive holds.
func loadState(e *pipetest.Env) string {
	var all []string
	for _, table := range e.Tables() {
		all = append(append(all, table), e.Table(table)...)
	}
	return strings.Join(all, "\n")
}

const loadCovered = `SELECT low, high FROM guildpipe_coverage ORDER BY low`
