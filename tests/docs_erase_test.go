package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/embedtest"
	"guildpipe/lib/pipetest"
)

// docsBytesHold reports whether a word is anywhere in the archive's files, free pages and log included.
func docsBytesHold(e *pipetest.Env, word string) bool {
	files, _ := filepath.Glob(e.DB + "*")
	var all strings.Builder
	for _, file := range files {
		all.WriteString(e.ReadFile(file))
	}
	return strings.Contains(all.String(), word)
}

func TestTheEraseRecipeLeavesNoWordAndARecheckBringsNoneBack(t *testing.T) {
	t.Parallel()
	// The index keeps only the part of a word that differs from the one before it.
	const word, inIndex = "qzzyxwombat", "zyxwombat"
	m := docsNewMachine(t)
	endpoint := embedtest.New(8)
	t.Cleanup(endpoint.Close)
	e := m.With("GUILDPIPE_EMBED_URL", endpoint.URL).With("GUILDPIPE_EMBED_MODEL", "m")
	g := e.Discord.AddGuild("Club")
	user, room, unstored := g.AddMember("leaver"), g.Text("room"), g.Text("unstored")
	say := func(c *discordtest.Channel, files ...discordtest.File) *discordtest.Message {
		return c.Send(discordtest.MessageSpec{Author: user, Content: "I say " + word, Files: files})
	}
	old, attached := say(room), say(room, discordtest.TextFile(word+".txt", word+" in a file"))
	reply := old.Reply("an answer of my own")
	old.Forward(room).Forward(room).Reply("about that forward")
	room.PostRaw(`{"type":46,"content":"","message_reference":{"message_id":"` + string(old.ID) + `"},"embeds":[{"title":"` + word + `"}]}`)
	gone := say(unstored)
	gone.Reply("to what the archive lacks")
	e.Sync().OK()
	e.Exec(`DELETE FROM messages WHERE id = ?`, gone.ID)
	e.Run("repair", "embeddings").OK()

	attached.SetFileBody(0, word+" again")
	e.Sync("--channel", string(room.ID), "--recheck", "all").OK()
	tail := e.Tail("--channel", string(room.ID))
	old.Edit(word + ", edited")
	live := say(room)
	live.Reply("a live answer")
	live.Delete()
	e.Await("1", `SELECT count(*) FROM messages WHERE id = ? AND deleted_at IS NOT NULL`, live.ID)
	tail.Stop()
	e.Run("repair", "embeddings").OK()
	e.Exec(`INSERT OR IGNORE INTO guildpipe_message_origins VALUES (?, 1)`, attached.ID) // as if imported
	for _, table := range []string{"message_events", "message_attachments", "attachment_text_history", "message_embedding_history"} {
		if !strings.Contains(strings.Join(e.Table(table), ""), word) {
			t.Fatalf("%s holds nothing to erase", table)
		}
	}

	examples, _ := docsExamples(t, "docs/terms.md")
	m.run(strings.ReplaceAll(examples[1], "USER_ID", string(user.ID))).Prints("0|0|0")
	e.Expect("0", `SELECT count(*) FROM members WHERE user_id = ?`, user.ID)
	e.Expect("0", `SELECT count(*) FROM message_embeddings WHERE message_id IN (?, ?)`, old.ID, reply.ID)
	if docsBytesHold(e, inIndex) {
		t.Fatal("the word is still in the file")
	}
	e.Run("query", "search", "answer", "own").OK().Prints(string(reply.ID))

	e.Sync("--channel", string(room.ID), "--recheck", "all").OK()
	e.Repair().OK()
	e.Run("repair", "embeddings").OK()
	e.Verify()
	if docsBytesHold(e, inIndex) {
		t.Errorf("a recheck brought the word back, into %v", e.Strings(`SELECT raw_json FROM messages WHERE raw_json LIKE ?`, "%"+word+"%"))
	}
	e.Expect("1", `SELECT count(*) FROM message_embeddings WHERE message_id = ?`, reply.ID)
}
