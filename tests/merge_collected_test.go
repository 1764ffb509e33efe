package tests

import (
	"strings"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

// mergePublish collects, and publishes what is public.
func mergePublish(publisher *pipetest.Env) (dir string) {
	publisher.T.Helper()
	publisher.Sync("--recheck", "all").OK()
	publisher.Run("snapshot", "--public-only", "pub").OK()
	return publisher.Path("pub")
}

func TestMergeCarriesWithdrawalsToTheReader(t *testing.T) {
	t.Parallel()
	type scene struct {
		publisher *pipetest.Env
		secret    *discordtest.Message
		author    *discordtest.Member
	}
	for name, withdraw := range map[string]func(scene){
		"channel turns private": func(s scene) { s.secret.Channel.SetPublic(false) },
		"message goes missing":  func(s scene) { s.secret.Delete() },
		"user is withheld":      func(s scene) { s.publisher.Run("admit", "policy", "withhold", string(s.author.ID)).OK() },
		"message is deleted": func(s scene) {
			tail := s.publisher.Tail()
			s.secret.Delete()
			s.publisher.Await("1", `SELECT count(deleted_at) FROM messages`)
			tail.Stop()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			publisher := pipetest.New(t)
			guild := publisher.Discord.AddGuild("Lab")
			author, lounge, general := guild.AddMember("ada"), guild.Text("lounge"), guild.Text("general")
			secret := lounge.Send(discordtest.MessageSpec{
				Content: "zebra crossing", Author: author, Files: []discordtest.File{discordtest.TextFile("zebra.txt", "zebra notes")},
			})
			secret.Reply("agreed")
			forward := secret.Forward(general)
			reader := publisher.Another()
			mergeLoadOwn(reader)
			reader.Run("merge", mergePublish(publisher)).OK().Quiet()
			reader.Expect("3", `SELECT count(*) FROM messages WHERE normalized_content LIKE '%zebra%'`)
			mergeAddVector(reader, string(secret.ID))
			mergeAddVector(reader, string(forward.ID))

			withdraw(scene{publisher, secret, author})
			reader.Run("merge", mergePublish(publisher)).OK().Quiet()
			mergeNowhere(reader, "zebra")
			reader.Expect("0", `SELECT count(*) FROM message_embeddings`)
			reader.Expect("2", `SELECT count(*) FROM messages WHERE id IN ('90', ?)`, forward.ID)
			publisher.Expect("zebra crossing", `SELECT content FROM messages WHERE id = ?`, secret.ID)
			reader.Verify()
		})
	}
}

func TestMergeLeavesWhatTheReaderCollectedToo(t *testing.T) {
	t.Parallel()
	for name, collectFirst := range map[string]bool{"collected first": true, "merged first": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			publisher := pipetest.New(t)
			guild := publisher.Discord.AddGuild("Lab")
			lounge := guild.Text("lounge")
			guild.Text("general").Post("stays")
			lounge.Send(discordtest.MessageSpec{
				Content: "zebra", Mentions: []*discordtest.Member{guild.AddMember("bo")},
				Files: []discordtest.File{discordtest.TextFile("a.txt", "notes"), {Name: "a.png", Type: "image/png", Body: "x"}},
			})
			reader, dir := publisher.Another(), mergePublish(publisher)
			if !collectFirst {
				reader.Run("merge", dir).OK()
			}
			reader.Sync().OK()
			own := mergeState(reader)
			reader.Run("merge", "--replace", dir).OK()
			mergeSame(reader, "public rows replaced collected ones", mergeState(reader), own)

			publisher.Run("admit", "policy", "withhold", string(lounge.ID)).OK()
			reader.Run("merge", mergePublish(publisher)).OK()
			mergeSame(reader, "withdrawal touched collected rows", mergeState(reader), own)
			reader.Run("merge", "--forget", dir).OK()
			mergeSame(reader, "--forget touched collected rows", mergeState(reader), own)
			reader.AssertTruth()
		})
	}
}

// mergeCollected returns a reader that has collected one message, and that message as a source's row.
func mergeCollected(t *testing.T) (*pipetest.Env, *discordtest.Message, mergeRow) {
	e := pipetest.New(t)
	own := e.Discord.AddGuild("Home").Text("general").Attach("mine", discordtest.TextFile("a.txt", "my notes"))
	e.Sync().OK()
	return e, own, mergeMessage(int(own.ID.Int()), string(own.Channel.ID), "zebra").with("guild_id", string(own.Channel.Guild.ID))
}

func TestMergeLendsAPublicTombstoneToACollectedRow(t *testing.T) {
	t.Parallel()
	e, own, row := mergeCollected(t)
	before := mergeState(e)
	const rest = `SELECT content, raw_json, author_id, updated_at FROM messages`
	was := e.Value(rest)
	s := mergeNewSource(e, "pub").set("messages", mergeTombstone(row))
	s.public = true
	s.send()
	e.Expect(was, rest)
	e.Expect(mergeTime(9), `SELECT deleted_at FROM messages`)
	mergeFinds(e, "mine")
	e.Run("merge", "--forget", s.dir).OK()
	mergeSame(e, "--forget left the source's tombstone", mergeState(e), before)

	// Once the reader has seen the deletion for itself, no withdrawal revives the message.
	s.send()
	tail := e.Tail()
	own.Delete()
	e.Await("1", `SELECT count(*) FROM message_events WHERE event_type = 'delete'`)
	tail.Stop()
	e.Run("merge", "--forget", s.dir).OK()
	e.Expect("mine|1", `SELECT content, deleted_at IS NOT NULL FROM messages`)
}

func TestMergeLetsAFullEditStandInForACollectedRow(t *testing.T) {
	t.Parallel()
	e, own, row := mergeCollected(t)
	before := mergeState(e)
	file := mergeFile(row, string(own.AttachmentID(0)), "").with("updated_at", "2999-01-01T00:00:00Z", "text_status", "failed")
	s := mergeNewSource(e, "pub").set("messages", row.with("edited_at", mergeTime(2))).set("message_attachments", file)
	s.send()
	mergeFinds(e, "zebra", string(own.ID))
	e.Expect("my notes|succeeded", `SELECT text_content, text_status FROM message_attachments`)

	// The row was collected, so a full snapshot has it; but its words are not proven public.
	for flag, want := range map[string]string{"--public-only=false": "zebra", "--public-only": ""} {
		next := e.Another()
		e.Run("snapshot", flag, "--guild", string(own.Channel.Guild.ID), next.Path("out")).OK()
		next.Run("merge", "out").OK()
		next.Expect(want, `SELECT content FROM messages`)
	}
	e.Run("merge", "--forget", s.dir).OK()
	mergeSame(e, "the reader's own version did not come back", mergeState(e), before)
	mergeNowhere(e, "zebra")
	e.AssertTruth()
}

func TestMergeKeepsARowThatDiscrawlMergedMarkedAsMerged(t *testing.T) {
	t.Parallel()
	e, own, row := mergeCollected(t)
	e.Exec(`INSERT INTO guildpipe_message_origins VALUES (?, 3)`, own.ID.Int()) // As after taking over a subscriber's file.
	s := mergeNewSource(e, "pub").set("messages", row.with("edited_at", mergeTime(2)))
	s.send()
	e.Expect("zebra|3", `SELECT content, origin FROM messages, guildpipe_message_origins`)
	s.set("messages").send()
	e.Expect("mine|3", `SELECT content, origin FROM messages, guildpipe_message_origins`)
}

func TestMergeCannotMoveExposeOrFreezeCollectedRows(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	guild := e.Discord.AddGuild("Home")
	open, staff := guild.Text("general"), guild.AddChannel(discordtest.ChannelSpec{Name: "staff", Private: true})
	hidden := staff.Post("zebra")
	e.Sync().OK()
	const future = "2999-01-01T00:00:00Z"
	inGuild := []any{"guild_id", string(guild.ID), "updated_at", future}
	mergeNewSource(e, "pub").
		set("messages", mergeMessage(int(hidden.ID.Int()), string(open.ID), "moved").with(inGuild...).with("edited_at", future)).
		set("channels",
			mergeChannel(string(staff.ID), "", "text").with(inGuild...).with("raw_json", `{"permission_overwrites":[]}`),
			mergeChannel(string(open.ID), "", "text").with(inGuild...).with("deleted_at", future)).send()
	e.Expect("zebra|"+string(staff.ID), `SELECT content, channel_id FROM messages`)
	e.Run("snapshot", "--public-only", "--guild", string(guild.ID), "out").OK()
	next := e.Another()
	next.Run("merge", e.Path("out")).OK()
	mergeNowhere(next, "zebra")

	open.Post("still collecting")
	e.Sync().OK()
	e.AssertTruth()
	if names := e.Value(`SELECT name FROM channels ORDER BY name`); strings.Contains(names, "room") {
		t.Errorf("the crawl did not restore the channels: %s", names)
	}
}

func TestALateStreamDoesNotReopenAChannelThatAMergeClosed(t *testing.T) {
	t.Parallel()
	reader := pipetest.New(t)
	general := reader.Discord.AddGuild("Lab").Text("general")
	general.Post("zebra")
	late := reader.Run("crawl").OK().Stdout
	reader.Sync().OK()
	general.SetPublic(false)
	publisher := reader.Another()
	publisher.Sync().OK()
	publisher.Run("snapshot", "pub").OK()
	reader.Run("merge", publisher.Path("pub")).OK()
	const overwrites = `SELECT raw_json -> 'permission_overwrites' FROM channels`
	reader.Load(late).OK()
	reader.Expect(publisher.Value(overwrites), overwrites)
}
