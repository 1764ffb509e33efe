package tests

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"guildpipe/lib/importer/cachetest"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/snowflake"
)

func importDesktop(e *pipetest.Env, args ...string) pipetest.Result {
	e.T.Helper()
	return e.With("DISCORD_BOT_TOKEN", "").Pipe(pipetest.Ingest(append([]string{"crawl", "desktop"}, args...)...)...)
}

// importPage is a cached page with one message, the nth.
func importPage(n int, channel snowflake.ID, content, extra string) cachetest.Entry {
	return cachetest.Entry{
		Key:      cachetest.API("channels/" + string(channel) + "/messages?limit=50&around=" + string(importID(n))),
		Body:     "[" + importAPI(importID(n), channel, content, extra) + "]",
		Encoding: []string{"br", "gzip", "zstd", ""}[n%4],
	}
}

func TestTheDesktopCacheIsStoredAsReceipts(t *testing.T) {
	t.Parallel()
	foreign := importPage(9, "41", "another site's", "")
	foreign.Key = "1/0/https://discord.com.example/api/v9/channels/41/messages"
	refused := importPage(10, "41", "an error page", "")
	refused.Status = 403
	entries := []cachetest.Entry{
		{Key: cachetest.API("channels/41"), Body: `{"id":"41","type":0,"guild_id":"40","name":"oars","parent_id":null,"permission_overwrites":[{"id":"unkept"}]}`},
		{Key: cachetest.API("users/@me/guilds"), Body: `[{"id":"40","name":"Rowing Club","features":[]}]`},
		{Key: cachetest.API("users/@me/channels"), Body: `[{"id":"42","type":1,"recipients":[{"id":"88","username":"bow"}]}]`},
		{Key: cachetest.API("users/@me/billing/payments"), Body: "never decoded", Encoding: "unknown"},
		{Key: "1/0/https://discord.com/channels/40/44"},
		{Key: "1/0/https://discord.com/channels/@me/41"},
		{Key: cachetest.API("guilds/40/messages/search?content=x"), Body: `{"messages":[[` + importAPI(importID(7), "47", "by search", "") + `]]}`},
		importPage(1, "41", "by its channel", `,"embeds":[{"title":"unkept"}]`),
		importPage(2, "42", "in private", ""),
		importPage(3, "43", "by a reply", `,"message_reference":{"channel_id":"43","guild_id":"40","message_id":"5"}`),
		importPage(4, "44", "by a route", ""),
		importPage(5, "45", "https://discord.com/channels/40/45 is only pasted", ""),
		importPage(6, "46", "in two guilds", `,"guild_id":"40","message_reference":{"channel_id":"46","guild_id":"50"}`),
		foreign, refused,
	}
	for name, write := range map[string]func(testing.TB, string, ...cachetest.Entry){"simple": cachetest.WriteSimple, "blockfile": cachetest.WriteBlockfile} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := pipetest.New(t)
			write(t, e.Path("profile/Cache/Cache_Data"), entries...)
			importDesktop(e, "profile").OK().Says("skipped 2 messages in 2 channels whose guild is not known (45, 46)")

			e.Expect("40|by its channel\n@me|in private\n40|by a reply\n40|by a route\n40|by search", `SELECT guild_id, content FROM messages ORDER BY id`)
			e.Expect("5", `SELECT count(*) FROM messages WHERE text_version = 0 AND raw_json ->> 'source' = 'discord_desktop'
				AND raw_json ->> 'desktop_cache_note' IS NOT NULL AND raw_json ->> 'content' IS NULL`)
			e.Expect("Rowing Club|oars|text\nDiscord Direct Messages|bow|dm", `SELECT g.name, c.name, kind
				FROM channels c JOIN guilds g ON g.id = guild_id WHERE c.name != '' ORDER BY c.id`)
			e.Run("query", "search", "route").OK().Prints(string(importID(4)))
			e.Expect("0", `SELECT count(*) FROM (SELECT raw_json FROM messages UNION SELECT raw_json FROM channels) WHERE raw_json LIKE '%unkept%'`)
			if strings.Contains(e.Run("crawl", "desktop", "profile/Cache").OK().Stdout, cachetest.Cookie) {
				t.Error("a header left the cache")
			}

			before := strings.Join(e.Table("messages"), "\n")
			importDesktop(e, "profile/Cache/Cache_Data").OK()
			e.Run("repair", "text").OK()
			importSameRows(t, "a second import and text repair", strings.Join(e.Table("messages"), "\n"), before)

			e.Run("snapshot", "pub").OK()
			if strings.Contains(e.Run("sh", "-c", "project pub/tables/messages/*.gz").OK().Prints("by a route").Stdout, "in private") {
				t.Error("a direct message was published")
			}
		})
	}
}

func TestTheDesktopCacheYieldsToTheCatalogAndTheAPI(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	guild := e.Discord.AddGuild("Lab")
	room := guild.Category("Rooms").Text("general")
	live := room.Post("as Discord has it")
	e.Sync().OK()

	stale := importPage(1, room.ID, "first cached", "")
	newer := importPage(1, room.ID, "cached after an edit", `,"edited_timestamp":"2024-06-02T00:00:00+00:00"`)
	newer.Key, newer.At = newer.Key+"&again", time.Date(2024, 6, 3, 0, 0, 0, 0, time.UTC)
	cachetest.WriteSimple(t, e.Path(".config/discord/Cache/Cache_Data"), stale, newer,
		cachetest.Entry{Key: cachetest.API("channels/" + string(room.ID)), Body: `{"id":"` + string(room.ID) + `","type":5,"guild_id":"7","name":"x","parent_id":"8"}`},
		cachetest.Entry{Key: cachetest.API("channels/" + string(room.ID) + "/messages"), Body: "[" + importAPI(live.ID, room.ID, "as cached", "") + "]"})
	channels := strings.Join(e.Table("channels"), "\n")

	importDesktop(e.With("XDG_CONFIG_HOME", ""), e.Path(".config/discord")).OK().Quiet()
	e.Expect("cached after an edit\nas Discord has it", `SELECT content FROM messages WHERE guild_id = ? ORDER BY id`, guild.ID)
	importSameRows(t, "the cache", strings.Join(e.Table("channels"), "\n"), channels)
}

func TestDesktopFindsTheProfileAndNeverOpensLocalStorage(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t).With("XDG_CONFIG_HOME", "")
	e.Run("crawl", "desktop").Exit(1).Says("crawl desktop DIR")

	const profile = ".var/app/com.discordapp.Discord/config/discord/"
	cachetest.WriteSimple(t, e.Path(profile+"Cache/Cache_Data"), importPage(1, "41", "kept", `,"guild_id":"40"`))
	cachetest.WriteSimple(t, e.Path(profile+"Local Storage"), importPage(2, "41", "must not be seen", ""))
	// Opening a pipe that has no writer would block for ever.
	token := e.Path(profile + "Local Storage/000003.log")
	if err := syscall.Mkfifo(token, 0o600); err != nil {
		t.Fatal(err)
	}
	importDesktop(e).OK().Quiet()
	e.Expect("kept", `SELECT content FROM messages`)

	if err := os.Symlink(token, e.Path(profile+"Cache/Cache_Data/00000000000000aa_0")); err != nil {
		t.Fatal(err)
	}
	e.Run("crawl", "desktop").Exit(3).Says("not a regular file")
	e.Run("crawl", "desktop", ".var").Exit(1).Says("holds no Simple or blockfile cache")
}

func TestDamagedCacheEntriesAreCountedAndTheRestKept(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	partial := importPage(2, "41", "half downloaded", "")
	partial.Truncated = true
	cachetest.WriteSimple(t, e.Path("cache"), importPage(1, "41", "kept", ""), partial,
		cachetest.Entry{Key: cachetest.API("channels/41/messages"), Body: "<html>"})
	name, content := importPage(3, "41", "half written", "").Simple()
	e.WriteFile("cache/"+name, string(content[:len(content)-5]))
	importDesktop(e, "cache", "--assume-guild", "40").Exit(3).Says("skipped 3 of its entries")
	e.Expect("40|kept", `SELECT guild_id, content FROM messages`)
}
