package tests

import (
	"fmt"
	"testing"
	"time"

	"guildpipe/lib/pipetest"
)

// upkeepRevisit leaves the trace that discrawl does, with what else it wrote.
func upkeepRevisit(e *pipetest.Env, statements string) {
	e.T.Helper()
	e.Exec(`CREATE VIRTUAL TABLE message_fts USING fts5 (content); ` + statements)
}

func TestRowsThatDiscrawlMergesAfterATakeoverAreNotCountedAsCollected(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("Lab")
	general := g.Text("general")
	general.Post("kept")
	general.Post("overwritten")
	thread := general.Thread("old")
	thread.Post("archived")
	thread.SetArchived(true)
	for range 100 { // So that a routine sync does not list it again.
		general.Thread("empty").SetArchived(true)
	}
	time.Sleep(5 * time.Millisecond)
	general.Thread("newer").SetArchived(true)
	e.Sync().OK()
	published := func(folder string, flags ...string) string {
		reader := e.Another()
		e.Run("snapshot", append(flags, e.Path(folder))...).OK()
		reader.Run("merge", e.Path(folder)).OK()
		return reader.Value(`SELECT coalesce(group_concat(content, ' '), '') FROM (SELECT content FROM messages WHERE content != '' ORDER BY id)`)
	}
	expect := func(when, public, full string) {
		t.Helper()
		upkeepSame(t, when, []string{published("public", "--public-only"), published("full")}, []string{public, full})
		e.Verify()
	}
	const ours = "kept overwritten archived"
	expect("at first", ours, ours)

	for n, key := range []string{"share:last_import_at", "share:last_import_at", "share:last_merge_at"} {
		upkeepRevisit(e, fmt.Sprintf(`INSERT OR REPLACE INTO sync_state VALUES ('%s', '2025-01-0%dT00:00:00Z', '2025-01-01T00:00:00Z');
			CREATE TEMP TABLE theirs AS SELECT * FROM messages WHERE content = 'kept';
			UPDATE theirs SET id = id - %[2]d, content = 'shared', raw_json = json_set(raw_json, '$.id', CAST(id - %[2]d AS TEXT), '$.content', 'shared'), text_version = 0;
			INSERT INTO messages SELECT * FROM theirs;
			UPDATE messages SET content = 'theirs', raw_json = json_set(raw_json, '$.content', 'theirs'), text_version = 0 WHERE content = 'overwritten'`, key, n+1))
		if n > 0 { // Otherwise snapshot is the first to open the file.
			e.Run("load").OK()
			e.Run("repair", "text").OK()
		}
		expect("after a merge", "", "kept theirs archived")
		e.Sync("--recheck", "0").OK()
		if got := published("public", "--public-only"); got != ours {
			t.Fatalf("published after a sync: %q", got)
		}
	}

	upkeepRevisit(e, `INSERT INTO sync_state VALUES ('share:last_check_at', '2025-02-02T00:00:00Z', '2025-02-02T00:00:00Z')`)
	expect("after a visit with no merge", ours, ours)
}

func TestEveryFailureThatDiscrawlLeftIsSettled(t *testing.T) {
	t.Parallel()
	e, whole, partial := upkeepCollected(t)
	guild, user := e.Value(`SELECT id FROM guilds`), e.Value(`SELECT min(user_id) FROM members`)
	channel, message := string(whole.ID), e.Value(`SELECT min(id) FROM messages WHERE channel_id = ?`, whole.ID)
	e.Exec(`INSERT INTO channels (id, guild_id, parent_id, kind, name, raw_json, updated_at) VALUES
		('406', ?1, NULL, 'text', 'gone', '{"id":"406","type":0}', ?2), ('407', ?1, NULL, 'forum', 'gone', '{"id":"407","type":15}', ?2),
		('408', ?1, '404', 'thread_public', 'orphan', '{"id":"408","type":11}', ?2),
		('409', ?1, NULL, 'text', 'cached', '{"id":"409","source":"discord_desktop"}', ?2)`, guild, "2025-01-01T00:00:00Z")
	fail := func(rows ...[7]string) {
		for _, r := range rows {
			e.Exec(`INSERT INTO failure_ledger (operation, source, guild_id, channel_id, message_id, related_kind, related_id,
				error_class, error_message, first_seen_at, last_seen_at) VALUES (?, ?, ?, ?, ?, ?, ?, 'x', 'broke', ?8, ?8)`,
				r[0], r[1], r[2], r[3], r[4], r[5], r[6], "2025-01-01T00:00:00Z")
		}
	}
	const pending = `SELECT operation, guild_id, channel_id, related_id FROM failure_ledger WHERE resolved_at IS NULL AND source != ?`
	fail([7]string{"fetch_attachment", "media", guild, channel, message, "attachment_id", "9"},
		[7]string{"import_guild", "wiretap", guild}, [7]string{"import_channel", "wiretap", guild, channel},
		[7]string{"sync_messages", "discord", guild, channel},
		[7]string{"sync_messages", "discord", "", channel},
		[7]string{"sync_messages", "discord", "", string(partial.ID)},
		[7]string{"sync_messages", "discord", guild, "406"}, [7]string{"sync_messages", "discord", guild, "407"},
		[7]string{"sync_messages", "discord", guild, "408"}, [7]string{"sync_messages", "discord", guild, "409"},
		[7]string{"sync_messages", "discord", guild, "404"},
		[7]string{"sync_messages", "discord", "404", "405"},
		[7]string{"sync_messages", "discord", guild},
		[7]string{"tail_message", "discord", guild, channel, message, "message_event", "create"},
		[7]string{"tail_message", "discord", "", channel, message, "message_event", "update"},
		[7]string{"tail_message", "discord", guild, channel, "404", "message_event", "delete"},
		[7]string{"tail_metadata", "discord", guild, channel, "", "gateway_event", "CHANNEL_UPDATE:"},
		[7]string{"tail_metadata", "discord", guild, "", "", "gateway_event", "GUILD_CREATE:"},
		[7]string{"tail_metadata", "discord", guild, "", "", "gateway_event", "THREAD_LIST_SYNC:"},
		[7]string{"tail_metadata", "discord", guild, "", "", "gateway_event", "GUILD_MEMBER_UPDATE:" + user},
		[7]string{"derive_text", "local", guild, channel, message}, [7]string{"repair_text", "local"})
	e.Run("load").OK()
	e.Expect(channel+"\n406", `SELECT channel_id FROM failure_ledger WHERE operation = 'sync_messages' AND resolved_at IS NULL ORDER BY 1`)
	e.Sync().OK()
	e.Repair().OK()
	e.Expect("", pending, "local")
	e.Run("repair", "text").OK()
	e.Run("query", "status").OK()

	fail([7]string{"import_messages", "wiretap", guild, channel})
	upkeepRevisit(e, "")
	e.Run("load").OK()
	e.Run("query", "status").OK()
	e.Expect("fetch_attachment\nimport_channel\nimport_guild\nimport_messages",
		`SELECT operation FROM failure_ledger WHERE resolution_reason = 'unsupported_operation' AND error_message = 'broke' ORDER BY 1`)
}
