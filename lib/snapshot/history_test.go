package snapshot

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/text"
)

// history makes random changes of every kind that can bear on a publication.
// Each version of each message's content is a word found nowhere else.
type history struct {
	*world
	rand                      *rand.Rand
	channels, users, messages []string
	serial                    int
}

var word = regexp.MustCompile(`word\d+x`)

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{world: newWorld(t), rand: rand.New(rand.NewPCG(seed, 3))}
	h.channel("1", "", 4, open)
	h.channel("2", "", 4, closed)
	for id := 10; id < 15; id++ {
		h.channels = append(h.channels, strconv.Itoa(id))
		h.channel(strconv.Itoa(id), h.pick([]string{"", "1", "2"}), 0, h.pick([]string{open, open, open, closed}))
	}
	for id := 995; id < 1007; id++ {
		h.users = append(h.users, strconv.Itoa(id))
		h.member(strconv.Itoa(id))
	}
	for range 30 {
		h.newMessage()
	}
	return h
}

func (h *history) pick(from []string) string { return from[h.rand.IntN(len(from))] }

func (h *history) word() string {
	h.serial++
	return fmt.Sprintf("word%dx", h.serial)
}

// message prefers those that are quoted, whose changes reach furthest.
func (h *history) message() string {
	if h.rand.IntN(2) == 0 {
		return h.messages[h.rand.IntN(6)]
	}
	return h.pick(h.messages)
}

func (h *history) newMessage() {
	id := strconv.Itoa(99000 + h.rand.IntN(2000)) // Five digits or six, in no order.
	if slices.Contains(h.messages, id) {
		return
	}
	var more []string
	if h.rand.IntN(2) == 0 {
		more = append(more, `"mentions":[`+profile(h.pick(h.users))+`]`)
	}
	if h.rand.IntN(3) == 0 {
		more = append(more, `"attachments":[{"id":"5`+id+`","filename":"a.txt"}]`)
	}
	if len(h.messages) > 6 && h.rand.IntN(2) == 0 {
		more = append(more, h.quote())
	}
	h.post(id, h.pick(h.channels), h.pick(h.users), h.word(), more...)
	h.messages = append(h.messages, id)
}

func (h *history) quote() string {
	source := h.message()
	raw := h.value(`SELECT raw_json FROM messages WHERE id = ?`, source)
	reference := fmt.Sprintf(`"message_id":%q,"channel_id":%q}`, source, gjson.Get(raw, "channel_id").Str)
	switch {
	case raw == "":
		return fmt.Sprintf(`"message_reference":{"type":1,"message_id":%q,"channel_id":%q},"message_snapshots":[{"message":{"content":"unseen"}}]`,
			source, h.pick(h.channels))
	case h.rand.IntN(2) == 0:
		return `"message_reference":{` + reference + `,"referenced_message":` + raw
	}
	return `"message_reference":{"type":1,` + reference + `,"message_snapshots":[{"message":` + gjson.Get(raw, "{content,edited_timestamp}").Raw + `}]`
}

// toggle adds a row, or removes it if it is there.
func (h *history) toggle(table, where, values string, args ...any) {
	if h.value(`SELECT count(*) FROM `+table+` WHERE `+where, args...) == "0" {
		h.exec(`INSERT OR REPLACE INTO `+table+` VALUES (`+values+`)`, args...)
	} else {
		h.exec(`DELETE FROM `+table+` WHERE `+where, args...)
	}
}

func (h *history) change() {
	id, channel, user := h.message(), h.pick(h.channels), h.pick(h.users)
	dependent := h.pick([]string{"message_events", "message_attachments", "mention_events"})
	someRow := fmt.Sprintf(`rowid = (SELECT rowid FROM %s LIMIT 1 OFFSET %d)`, dependent, h.rand.IntN(8))
	changes := []func(){
		h.newMessage, h.newMessage, h.newMessage, h.newMessage,
		func() {
			h.exec(`UPDATE messages SET content = ?1, edited_at = ?2, raw_json = json_set(raw_json, '$.content', ?1, '$.edited_timestamp', ?2) WHERE id = ?3`,
				h.word(), fmt.Sprintf("2025-01-01T00:00:00.%09dZ", h.serial), id)
			h.exec(`DELETE FROM message_attachments WHERE message_id = ?`, id)
		},
		func() { // A redaction of the one column.
			h.exec(`UPDATE messages SET content = ? WHERE id = ?`, h.word(), id)
			h.exec(`UPDATE message_attachments SET text_content = '' WHERE message_id = ?`, id)
		},
		func() { h.exec(`UPDATE messages SET deleted_at = ? WHERE id = ?`, then, id) },
		func() {
			h.exec(`DELETE FROM messages WHERE id = ?`, id)
			h.exec(`INSERT OR IGNORE INTO guildpipe_early_deletions VALUES (?, ?)`, id, then)
		},
		func() { h.exec(`UPDATE messages SET channel_id = ? WHERE id = ?`, channel, id) },
		func() {
			h.exec(`INSERT INTO message_events VALUES (NULL, ?, ?, ?, 'update', ?, coalesce((SELECT raw_json FROM messages WHERE id = ?3), '{}'))`,
				guild, channel, id, then)
		},
		func() { h.exec(`DELETE FROM ` + dependent + ` WHERE ` + someRow) },
		func() { h.exec(`UPDATE `+dependent+` SET message_id = ? WHERE `+someRow, id) },
		func() {
			h.exec(`REPLACE INTO mention_events SELECT event_id, ?, guild_id, channel_id, author_id, target_type, target_id, target_name, event_at
				FROM mention_events LIMIT 1 OFFSET ?`, id, h.rand.IntN(8))
		},
		func() {
			h.exec(`REPLACE INTO entity_checks VALUES ('messages', json_array(?), 'observed', ?, NULL, ?)`,
				h.pick(h.messages[:3]), then, h.pick([]string{"missing", "unchanged"}))
		},
		func() {
			h.toggle("guildpipe_message_origins", "id = ?1", "?1, "+h.pick([]string{"1", "2", "3"}), h.pick(h.messages[3:8]))
		},
		func() {
			h.toggle("guildpipe_origins", "row_key = json_array('100', ?1)", "'members', json_array('100', ?1), 3", user)
		},
		func() { h.exec(`UPDATE members SET nick = ? WHERE user_id = ?`, strconv.Itoa(h.rand.Int()), user) },
		func() { h.exec(`DELETE FROM members WHERE user_id = ?`, user) },
		func() { h.member(user) },
		func() {
			h.channel(h.pick(h.channels[:5]), h.pick([]string{"", "1", "2"}), 0, h.pick([]string{open, open, closed}))
		},
		func() { h.channel(h.pick(h.channels[:5]), h.pick([]string{"", "1", "2"}), 0, open) },
		func() { h.channel(id, h.pick(h.channels[:5]), 11, "null"); h.channels = append(h.channels, id) },
		func() { h.exec(`DELETE FROM channels WHERE id = ?`, channel) },
		func() { h.exec(`UPDATE channels SET topic = ? WHERE id = ?`, strconv.Itoa(h.rand.Int()), channel) },
		func() {
			h.exec(`REPLACE INTO sync_state VALUES (?, ?, '')`, "channel:"+channel+":latest_message_id", id)
			h.exec(`UPDATE sync_state SET updated_at = ? WHERE scope GLOB ?`, id, "channel:"+h.pick(h.channels)+":*")
		},
		func() { h.exec(`UPDATE channels SET collection_scope = 'excluded' WHERE id = ?`, channel) },
		func() {
			h.toggle("sync_state", "scope = ?1", "?1, 'missing_access', ''", "channel:"+h.pick(h.channels[:2])+":unavailable")
		},
		func() {
			h.toggle("guildpipe_policy", "value = ?1", "'withhold', ?1", h.pick([]string{"2", "11", h.users[0], h.users[1], h.messages[0]}))
		},
	}
	changes[h.rand.IntN(len(changes))]()
}

func TestAnUpdateHasTheRowsOfAFreshSnapshot(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		filter := publication.Filter{PublicOnly: seed%3 != 0, IncludeMerged: seed == 4}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			const steps = 25
			h, updates := newHistory(t, seed), 0
			h.snapshot("pub", filter)
			for range steps {
				for range 1 + h.rand.IntN(4) {
					h.change()
				}
				before := h.read("pub")
				if !h.snapshot("pub", filter).Compared {
					updates++
				}
				after := h.sameAsFresh(filter)
				h.checkLasting(before, after)
				h.checkWithheld(after)
				if filter.PublicOnly {
					h.checkPublic(after)
				}
			}
			if updates < steps*2/3 {
				t.Errorf("only %d of %d runs were updates", updates, steps)
			}
			files := h.files("pub")
			h.exec(`UPDATE guildpipe_folders SET memo = '{}'`)
			if result := h.snapshot("pub", filter); !result.Compared || changedFiles(files, h.files("pub")) != nil {
				t.Errorf("a full comparison (%+v) changed %v", result, changedFiles(files, h.files("pub")))
			}
		})
	}
}

func (h *history) checkLasting(before, after published) {
	for _, table := range before.Tables {
		for i, path := range table.Files {
			j := slices.Index(after.Table(table.Name).Files, path)
			if j < 0 || after.Guildpipe.Ranges[table.Name][j] != before.Guildpipe.Ranges[table.Name][i] {
				h.t.Fatalf("%s is gone or begins elsewhere", path)
			}
		}
	}
}

func (h *history) checkWithheld(p published) {
	for _, user := range h.users {
		if h.value(`SELECT 1 FROM guildpipe_policy WHERE value = ?`, user) != "" && strings.Contains(p.all(), "user"+user+"x") {
			h.t.Fatalf("the profile of withheld user %s is published", user)
		}
	}
}

// checkPublic requires that every word is the current one of a message that
// could be published, that parts follow from the raw JSON, and that members are
// exactly those seen.
func (h *history) checkPublic(p published) {
	channels, seen := map[string]bool{}, map[string]bool{}
	for _, line := range p.rows[publication.Channels] {
		channels[gjson.Get(line, "id").Str] = true
	}
	for _, w := range slices.Compact(slices.Sorted(slices.Values(word.FindAllString(p.all(), -1)))) {
		channel := h.value(`SELECT channel_id FROM messages WHERE content = ? AND deleted_at IS NULL
			AND json_array(id) NOT IN (SELECT row_key FROM entity_checks WHERE outcome = 'missing')
			AND NOT EXISTS (SELECT 1 FROM guildpipe_policy WHERE value IN (id, author_id))`, w)
		if !channels[channel] {
			h.t.Fatalf("%s is published, and its message is not", w)
		}
	}
	for _, line := range p.rows[publication.Messages] {
		row, err := message.ParseRow(line)
		h.must(err)
		parts, err := text.ParseParts(row.Parts)
		h.must(err)
		if again := text.Project(row.Raw, text.Extracted(parts)); again.Parts != row.Parts || again.Normalized != row.Normalized {
			h.t.Fatalf("%s projects as %+v", line, again)
		}
		seen[string(row.AuthorID)] = true
	}
	for _, line := range p.rows[publication.Mentions] {
		seen[gjson.Get(line, "target_id").Str] = true
	}
	for _, line := range p.rows[publication.Members] {
		if !seen[gjson.Get(line, "user_id").Str] {
			h.t.Fatalf("%s wrote nothing public and is not mentioned", line)
		}
	}
}
