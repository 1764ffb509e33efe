package tests

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"guildpipe/lib/discordtest"
)

var modelWord = regexp.MustCompile(`zq\d+qz`)

// settle makes a plain run on the quiet guild, and holds everything to the model.
func (m *model) settle() {
	var flags []string
	if m.deep {
		flags = []string{"--recheck", "all"}
	}
	// An hour passes, which is how long a single unexplained refusal is believed.
	m.Exec(`UPDATE sync_state SET updated_at = strftime('%Y-%m-%dT%H:%M:%fZ', updated_at, '-1 hour') WHERE scope LIKE '%unavailable'`)
	if m.misled { // Only a repair can lift a mark whose lookup was cut short.
		m.reap(m.Repair())
	}
	m.notef("the last sync")
	m.Sync(flags...).OK()
	var excluded []*discordtest.Channel
	for _, c := range m.channels {
		if !m.allowed(c) && c.Type != discordtest.Category {
			excluded = append(excluded, c.Channel)
		}
	}
	m.AssertTruth(excluded...)
	if m.Int(`SELECT (SELECT count(*) FROM failure_ledger WHERE resolved_at IS NULL) +
		(SELECT count(*) FROM message_attachments WHERE text_status = 'failed')`) > 0 {
		m.notef("the last repair")
		m.reap(m.Repair("--now")) // The files of messages that are out of reach fail again.
		m.Expect("", `SELECT * FROM failure_ledger WHERE resolved_at IS NULL`)
	}
	m.checkArchive()

	m.Pipe(m.snapshot()).OK()
	m.reader.Run("merge", m.Path("site")).OK()
	m.reader.Verify()
	m.checkReader(m.checkWords(m.mayBePublished))
}

func (m *model) collected(message *modelMessage) bool {
	return message.live() && message.Channel.Truth().Readable && m.allowed(message.channel)
}

// checkArchive looks at what AssertTruth does not.
func (m *model) checkArchive() {
	stored := m.Strings(`SELECT m.id, pinned, coalesce(text_content, ''), instr(normalized_content, coalesce(text_content, '')) > 0 OR text_version = 0
		FROM messages m LEFT JOIN message_attachments a ON a.message_id = m.id`)
	for _, message := range m.messages {
		want := fmt.Sprintf("%s|%d|%s|1", message.ID, map[bool]int{true: 1}[message.pinned], message.fileText)
		i := slices.IndexFunc(stored, func(row string) bool { return strings.HasPrefix(row, string(message.ID)) })
		switch {
		case i >= 0 && !message.channel.everAllowed:
			m.T.Errorf("message %s is stored, though its channel never was in scope", message.ID)
		case m.collected(message) && stored[i] != want:
			m.T.Errorf("id, pin, file text and its projection are %s, want %s", stored[i], want)
		}
	}
	m.Expect("", `SELECT message_id FROM message_events GROUP BY message_id, event_type, event_at, payload_json HAVING count(*) > 1`)
}

func (m *model) withheld(message *modelMessage) bool {
	return m.under("withhold", message.Channel) || m.policy[[2]string{"withhold", string(message.author)}]
}

func (m *model) open(c *modelChannel) bool {
	return c.Truth().Public && m.allowed(c) && !m.under("withhold", c.Channel)
}

// checkReader requires all that should be published, as it is now.
func (m *model) checkReader(published map[string]bool) {
	stored := m.reader.Strings(`SELECT id, content FROM messages WHERE deleted_at IS NULL`)
	for _, message := range m.messages {
		due := m.collected(message) && !m.withheld(message) && (!m.publicOnly || m.open(message.channel))
		if due && (!published[message.text] || !slices.Contains(stored, string(message.ID)+"|"+message.text)) {
			m.T.Errorf("the publication or the reader lacks message %s, %s", message.ID, message.text)
		}
	}
}

// mayBePublished judges a word that the publication holds once all is known.
func (m *model) mayBePublished(word string, owner modelOwner) bool {
	message := owner.message
	if !m.publicOnly { // A forward's source is known by its message only if that is stored.
		return message == nil || !m.withheld(message) || m.Int(`SELECT count(*) FROM messages WHERE id = ?`, message.ID) == 0
	}
	if open := m.open(owner.channel); !open || message == nil {
		return open
	}
	if m.collected(message) && !m.withheld(message) && (word == message.text || word == message.fileText) {
		return true
	}
	// A forward outlives its source, and the archive may never have seen that.
	return m.Int(`SELECT count(*) FROM messages WHERE id = ?`, message.ID) == 0
}

// checkWords searches every byte of the publication, and the reader's rows. It
// returns the words of the publication.
func (m *model) checkWords(allowed func(string, modelOwner) bool) map[string]bool {
	places, published := map[string]string{}, map[string]bool{}
	for _, table := range []string{"messages", "channels", "message_attachments", "message_events", "guilds", "members"} {
		rows, _ := m.reader.TryRows(`SELECT * FROM ` + table) // The reader may have no archive yet.
		places["the reader's "+table] = fmt.Sprint(rows)
	}
	err := filepath.WalkDir(m.Path("site"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			places[path], err = modelUnpack(path)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.T.Fatal(err)
	}
	for place, text := range places {
		for _, word := range slices.Compact(slices.Sorted(slices.Values(modelWord.FindAllString(text, -1)))) {
			published[word] = published[word] || filepath.IsAbs(place)
			if owner := m.words[word]; !allowed(word, owner) {
				m.T.Errorf("%s holds %s, of %+v", place, word, owner.channel.Truth())
			}
		}
	}
	return published
}

// modelUnpack returns as much of a file as can be read: a kill may have cut it.
func modelUnpack(path string) (string, error) {
	content, err := os.ReadFile(path)
	if unzipped, notGzip := gzip.NewReader(bytes.NewReader(content)); notGzip == nil {
		content, _ = io.ReadAll(unzipped)
	}
	return string(content), err
}
