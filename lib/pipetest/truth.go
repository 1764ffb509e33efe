package pipetest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/snowflake"
)

// AssertTruth fails the test unless the archive agrees with Discord, and then
// runs Verify. Channels in except, and all below them, may be incomplete or stale.
func (e *Env) AssertTruth(except ...*discordtest.Channel) {
	e.T.Helper()
	if differences := e.Differences(except...); len(differences) > 0 {
		e.T.Fatal(describe(differences))
	}
	e.Verify()
}

// AwaitTruth waits until the archive agrees with Discord.
func (e *Env) AwaitTruth(except ...*discordtest.Channel) {
	e.T.Helper()
	var differences []string
	defer func() {
		if len(differences) > 0 {
			e.T.Log(describe(differences))
		}
	}()
	e.Eventually("the archive equals the truth", func() bool {
		differences = e.Differences(except...)
		return len(differences) == 0
	})
}

// Verify fails the test unless `query verify` passes.
func (e *Env) Verify() {
	e.T.Helper()
	if slices.Contains(commands(e.T), "query") {
		e.Run("query", "verify").OK()
	}
}

func describe(differences []string) string {
	return fmt.Sprintf("the archive differs from Discord in %d ways:\n%s",
		len(differences), strings.Join(differences[:min(10, len(differences))], "\n"))
}

const storedMessages = `
SELECT id, guild_id, channel_id, content, edited_at, deleted_at IS NOT NULL, EXISTS (
  SELECT 1 FROM entity_checks WHERE table_name = 'messages' AND row_key = json_array(messages.id) AND outcome = 'missing')
FROM messages`

type storedMessage struct {
	discordtest.MessageTruth
	tombstone, missing bool
}

// Differences lists how the archive's messages depart from Discord's. Each
// message that the bot can read must be stored, current, and neither deleted
// nor missing. Any other must once have existed; it is marked deleted or
// missing if it is gone from a readable channel, and a tombstone only if gone.
func (e *Env) Differences(except ...*discordtest.Channel) []string {
	rows, err := e.TryRows(storedMessages)
	if err != nil {
		return []string{err.Error()}
	}
	stored := map[snowflake.ID]storedMessage{}
	for _, row := range rows {
		m := storedMessage{tombstone: row[5] == "1", missing: row[6] == "1"}
		m.ID, m.GuildID, m.ChannelID, m.Content = snowflake.ID(row[0]), snowflake.ID(row[1]), snowflake.ID(row[2]), row[3]
		m.EditedAt, _ = time.Parse(time.RFC3339Nano, row[4]) // NULL gives the zero time.
		stored[m.ID] = m
	}
	var differences []string
	for _, want := range e.Discord.Truth() {
		got, found := stored[want.ID]
		delete(stored, want.ID)
		if problem := compare(got, found, want); problem != "" && !e.under(want.ChannelID, except) {
			differences = append(differences, fmt.Sprintf("message %s in %s %s", want.ID, want.ChannelID, problem))
		}
	}
	for _, m := range stored {
		if problem := e.explain(m, except); problem != "" {
			differences = append(differences, fmt.Sprintf("message %s in %s %s", m.ID, m.ChannelID, problem))
		}
	}
	return differences
}

func compare(got storedMessage, found bool, want discordtest.MessageTruth) string {
	switch {
	case !found:
		return "is not stored"
	case got.tombstone || got.missing:
		return "exists, but is marked deleted or missing"
	case got.GuildID != want.GuildID || got.ChannelID != want.ChannelID:
		return fmt.Sprintf("is stored in channel %s of guild %s", got.ChannelID, got.GuildID)
	case got.Content != want.Content || !got.EditedAt.Equal(want.EditedAt):
		return fmt.Sprintf("is stored as %.80q edited %v, not %.80q edited %v", got.Content, got.EditedAt, want.Content, want.EditedAt)
	}
	return ""
}

// explain judges a stored message that the bot cannot read now.
func (e *Env) explain(m storedMessage, except []*discordtest.Channel) string {
	c := e.Discord.Channel(m.ChannelID)
	if c == nil {
		return "is in a channel that never existed"
	}
	switch exists, existed := c.Holds(m.ID); {
	case !existed:
		return "never existed"
	case exists && m.tombstone:
		return "exists, but is a tombstone"
	case !exists && !m.tombstone && !m.missing && c.Truth().Readable && !e.under(c.ID, except):
		return "was deleted, but is marked neither deleted nor missing"
	}
	return ""
}

func (e *Env) under(id snowflake.ID, ancestors []*discordtest.Channel) bool {
	for c := e.Discord.Channel(id); c != nil; c = e.Discord.Channel(c.Truth().ParentID) {
		if slices.Contains(ancestors, c) {
			return true
		}
	}
	return false
}
