package snapshot

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

var full = publication.Filter{}

// filled returns a world whose messages are published in many shards.
func filled(t *testing.T, filter publication.Filter) *world {
	t.Helper()
	w := newWorld(t)
	w.channel("10", "", 0, open)
	w.member("7")
	w.fill("10", 0, 300)
	w.snapshot("pub", filter)
	if n := len(w.read("pub").Table("messages").Files); n < 8 {
		t.Fatalf("%d shards", n)
	}
	return w
}

func TestAnUpdateRewritesOnlyTheShardsAffected(t *testing.T) {
	t.Parallel()
	for _, filter := range []publication.Filter{full, publicOnly} {
		w := filled(t, filter)
		before := w.files("pub")
		if result := w.snapshot("pub", filter); result.Changed || result.Compared || changedFiles(before, w.files("pub")) != nil {
			t.Fatalf("with nothing new: %+v", result)
		}
		w.exec(`UPDATE messages SET pinned = 1 WHERE id = '999999999000000007'`)
		result := w.snapshot("pub", filter)
		want := []string{"manifest.json", "tables/messages/000000.jsonl.gz"}
		if got := changedFiles(before, w.files("pub")); result.Compared || result.Sequence != 2 || !slices.Equal(got, want) {
			t.Errorf("%+v changed %v", result, got)
		}
		before = w.files("pub")
		w.fill("10", 300, 3)
		if result := w.snapshot("pub", filter); result.Compared || len(changedFiles(before, w.files("pub"))) > 3 {
			t.Errorf("%+v changed %v", result, changedFiles(before, w.files("pub")))
		}
		w.sameAsFresh(filter)
	}
}

func TestPrivateActivityLeavesEveryByteAlone(t *testing.T) {
	t.Parallel()
	w := filled(t, publicOnly)
	before := w.files("pub")
	w.channel("11", "", 0, closed)
	w.member("8")
	w.post("999999999000000008", "11", "8", "secret", `"mentions":[`+profile("7")+`],"attachments":[{"id":"5","filename":"a"}]`)
	w.fill("11", 300, 50)
	for range 2 { // As an update, then compared in full.
		if w.snapshot("pub", publicOnly); changedFiles(before, w.files("pub")) != nil {
			t.Errorf("changed %v", changedFiles(before, w.files("pub")))
		}
		w.exec(`VACUUM`)
	}
}

func TestWithdrawalEmptiesShardsAndKeepsTheirPaths(t *testing.T) {
	t.Parallel()
	w := filled(t, publicOnly)
	before := w.read("pub")
	w.channel("10", "", 0, closed)
	result, after := w.snapshot("pub", publicOnly), w.read("pub")
	if result.Withdrawn != 300 || result.Messages != 0 || len(after.rows[publication.Members]) != 0 ||
		!slices.Equal(before.Table("messages").Files, after.Table("messages").Files) {
		t.Errorf("%+v\n%s", result, after.all())
	}
	for _, from := range after.Guildpipe.Ranges["messages"] {
		if w.value(`SELECT 1 FROM messages WHERE id = ?`, from) != "" {
			t.Errorf("the boundary %s names a withdrawn message", from)
		}
	}
}

func TestChangesThatNoLogSawAreFound(t *testing.T) {
	t.Parallel()
	for name, sabotage := range map[string]string{
		"the feed's trigger dropped": `DROP TRIGGER change_feed_messages_au; UPDATE messages SET content = 'new'`,
		"our trigger dropped":        `INSERT INTO guildpipe_message_origins SELECT id, 1 FROM messages LIMIT 9`,
		"an id that is none":         `UPDATE messages SET id = 'odd' WHERE id = '999999999000000007'`,
		"the log overflowed": `INSERT INTO guildpipe_message_origins SELECT id, 1 FROM messages LIMIT 9;
			INSERT INTO guildpipe_touched (seq, message_id) VALUES (60000, '1')`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := filled(t, publicOnly)
			if name == "our trigger dropped" {
				w.exec(`DROP TRIGGER guildpipe_touch_origin_i`)
				w.snapshot("pub", publicOnly)
			}
			w.exec(sabotage)
			if result := w.snapshot("pub", publicOnly); !result.Compared || !result.Changed {
				t.Errorf("%+v", result)
			}
			w.sameAsFresh(publicOnly)
		})
	}
}

func TestTheNextRunHealsATornFolder(t *testing.T) {
	t.Parallel()
	const last = "tables/messages/000003.jsonl.gz"
	write := func(name, data string) func(*world) {
		return func(w *world) {
			w.must(os.MkdirAll(filepath.Dir(filepath.Join(w.dir, "pub", name)), 0o700))
			w.must(os.WriteFile(filepath.Join(w.dir, "pub", name), []byte(data), 0o600))
		}
	}
	remove := func(name string) func(*world) {
		return func(w *world) { w.must(os.RemoveAll(filepath.Join(w.dir, "pub", name))) }
	}
	for name, tear := range map[string]func(*world){
		"short shard":      write(last, "x"),
		"missing shard":    remove(last),
		"no tables":        remove("tables"),
		"no manifest":      remove("manifest.json"),
		"half a manifest":  write("manifest.json", `{"version":`),
		"stray shard":      write("tables/messages/000999.jsonl.gz", "old"),
		"stray generation": write("tables/.generations/0/messages/000000.jsonl.gz", "old"),
		"stale staging":    write(stagingDir+"/tables-messages-000000.jsonl.gz", "old"),
		"shards ahead of the manifest": func(w *world) {
			manifest := w.files("pub")["manifest.json"]
			w.fill("10", 300, 60)
			w.snapshot("pub", publicOnly)
			write("manifest.json", manifest)(w)
		},
		"rot that keeps size and time": func(w *world) {
			path := filepath.Join(w.dir, "pub", last)
			info, err := os.Stat(path)
			w.must(err)
			write(last, strings.Repeat("x", int(info.Size())))(w)
			w.must(os.Chtimes(path, info.ModTime(), info.ModTime()))
			w.exec(`UPDATE messages SET pinned = 1`)
		},
		"a link for a table": func(w *world) {
			w.must(os.Rename(filepath.Join(w.dir, "pub/tables/messages"), filepath.Join(w.dir, "outside")))
			w.must(os.Symlink("../../outside", filepath.Join(w.dir, "pub/tables/messages")))
			w.fill("10", 300, 1)
			outside := w.files("outside")
			w.t.Cleanup(func() {
				if now := w.files("outside"); len(now) != len(outside) || changedFiles(outside, now) != nil {
					w.t.Error("files outside the folder changed")
				}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := filled(t, publicOnly)
			before := w.read("pub").Guildpipe
			tear(w)
			w.snapshot("pub", publicOnly)
			if after := w.sameAsFresh(publicOnly).Guildpipe; after.Publisher != before.Publisher || after.Sequence < before.Sequence {
				t.Errorf("%s at %d became %s at %d", before.Publisher, before.Sequence, after.Publisher, after.Sequence)
			}
		})
	}
}

func TestAFailedRunLeavesThePublicationAsItWas(t *testing.T) {
	t.Parallel()
	w := filled(t, full)
	before := w.files("pub")
	w.exec(`UPDATE messages SET pinned = 1`)
	for sabotage, says := range map[string]string{
		`content = x'00'`: "messages.content is not text",
		`content = '', message_type = 9007199254740992`: "messages.message_type is not an integer below 2^53",
	} {
		w.exec(`UPDATE messages SET content = '', message_type = 0 WHERE rowid = 300; UPDATE messages SET ` + sabotage + ` WHERE rowid = 300`)
		if _, err := Run(t.Context(), w.options("pub", full)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", sabotage, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, w.options("pub", full)); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	if changed := changedFiles(before, w.files("pub")); changed != nil {
		t.Errorf("changed %v", changed)
	}
}

func TestAFullPublicationKeepsOddRows(t *testing.T) {
	t.Parallel()
	w := filled(t, full)
	w.exec(`UPDATE messages SET id = '18446744073709551615' WHERE rowid = 1; UPDATE messages SET id = 'é' WHERE rowid = 2;
		UPDATE messages SET content = CAST(x'61ff0062' AS TEXT) WHERE rowid = 3;
		INSERT INTO message_events VALUES (NULL, '100', '10', '5', 'delete', '', '{}')`)
	w.snapshot("pub", full)
	p := w.sameAsFresh(full)
	if len(p.rows[publication.Messages]) != 300 || len(p.rows[publication.Events]) != 1 || !strings.Contains(p.all(), `"a\ufffd\u0000b"`) {
		t.Errorf("%d messages, %d events", len(p.rows[publication.Messages]), len(p.rows[publication.Events]))
	}
}

func TestOneWriterForAFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	other, err := lockFolder(filepath.Join(w.dir, "pub"))
	w.must(err)
	if _, err := Run(t.Context(), w.options("pub", full)); err == nil || !strings.Contains(err.Error(), "another snapshot") {
		t.Errorf("while locked: %v", err)
	}
	w.must(other.close())
	w.snapshot("pub", full)
}

func TestAPublisherIDOutlastsItsFolder(t *testing.T) {
	t.Parallel()
	w := filled(t, publicOnly)
	first := w.read("pub").Guildpipe
	w.must(os.RemoveAll(filepath.Join(w.dir, "pub")))
	w.snapshot("elsewhere", publicOnly)
	w.snapshot("backup", full)
	if again := w.read("elsewhere").Guildpipe; again.Publisher != first.Publisher || again.Sequence <= first.Sequence {
		t.Errorf("%+v, then %+v", first, again)
	}
	if w.read("backup").Guildpipe.Publisher == first.Publisher {
		t.Error("a reader of both publications would take them for one source")
	}
	w.snapshot("backup", full)
	if n := w.value(`SELECT count(*) FROM guildpipe_folders`); n != "2" {
		t.Errorf("%s folders are remembered", n)
	}
}

func FuzzBetween(f *testing.F) {
	f.Add("999", "1007")
	f.Add("1234", "1299")
	f.Add("é", "17")
	f.Fuzz(func(t *testing.T, a, b string) {
		last, next := snowflake.ID(a), snowflake.ID(b)
		if snowflake.Compare(last, next) >= 0 {
			t.Skip()
		}
		if got := between(last, next); snowflake.Compare(last, got) >= 0 || snowflake.Compare(got, next) > 0 {
			t.Errorf("between(%q, %q) = %q", last, next, got)
		}
	})
}

func TestAQuoteFollowsTheChannelOfASourceThatWasNeverStored(t *testing.T) {
	t.Parallel()
	w := filled(t, publicOnly)
	w.post("50", "10", "7", "", `"message_reference":{"type":1,"message_id":"40","channel_id":"11"},"message_snapshots":[{"message":{"content":"quoted"}}]`)
	w.snapshot("pub", publicOnly)
	for _, overwrites := range []string{open, closed, open} {
		w.channel("11", "", 0, overwrites)
		result := w.snapshot("pub", publicOnly)
		if quoted := strings.Contains(w.read("pub").all(), "quoted"); result.Compared || quoted != (overwrites == open) {
			t.Errorf("with overwrites %s: quoted is %v after %+v", overwrites, quoted, result)
		}
	}
}
