package message

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"guildpipe/lib/jsontext"
)

const sample = `{"id":"50","channel_id":"5","type":19,"content":"hi","timestamp":"2024-01-02T03:04:05.120000+01:00","edited_timestamp":null,` +
	`"author":{"id":"7","username":"ann"},"mentions":[{"id":"8","username":"bo"},{"id":"9","username":"cy"}],"mention_roles":["3","3"],` +
	`"attachments":[null,{"id":"60","filename":"a.txt","url":"https://cdn.test/a.txt?ex=1&is=2&hm=3&"}],"embeds":[],"pinned":false,` +
	`"message_reference":{"message_id":"49"},"referenced_message":{"id":"49","content":"before"}}`

func TestParseNeedsOnlyTheIdentifyingFields(t *testing.T) {
	m, err := Parse(sample)
	if err != nil || m.CreatedAt != "2024-01-02T02:04:05.120000000Z" || m.EditedAt != "" || m.ReplyTo != "49" || m.AuthorID != "7" ||
		len(m.Attachments) != 1 || len(m.Mentions) != 3 || m.Partial {
		t.Errorf("got %+v, %v", m, err)
	}
	if m, err := Parse(`{"id":"50","channel_id":"5","author":null,"attachments":null,"mentions":7}`); err != nil || !m.Partial {
		t.Errorf("got %+v, %v", m, err)
	}
	for _, bad := range []string{`7`, `{"channel_id":"5"}`, `{"id":"x","channel_id":"5"}`, `{"id":"50"}`,
		`{"id":"50","channel_id":"5","content":{}}`, `{"id":"50","channel_id":"5","edited_timestamp":"soon"}`} {
		if _, err := Parse(bad); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestSameIgnoresOnlyWhatDiscordRegenerates(t *testing.T) {
	for change, want := range map[string]bool{
		`{"guild_id":"1","member":{"nick":"x"},"nonce":"9","tts":true}`:                                        true,
		`{"author":{"id":"7","username":"renamed","avatar":"new"}}`:                                            true,
		`{"mentions":[{"id":"9","username":"x","member":{}},{"id":"8"}]}`:                                      true,
		`{"referenced_message":null,"thread":{"id":"50"},"components":[],"flags":0}`:                           true,
		`{"attachments":[null,{"url":"https://cdn.test/a.txt?ex=4&is=5&hm=6&","filename":"a.txt","id":"60"}]}`: true,
		`{"attachments":[]}`:                       false,
		`{"author":{"id":"70","username":"ann"}}`:  false,
		`{"content":"hi "}`:                        false,
		`{"pinned":true}`:                          false,
		`{"embeds":[{"title":"late"}]}`:            false,
		`{"reactions":[{"count":1}]}`:              false,
		`{"a_field_from_the_future":{"text":"x"}}`: false,
	} {
		if other := jsontext.Overlay(sample, change); Same(sample, other) != want || Same(other, sample) != want {
			t.Errorf("%s: want %v", change, want)
		}
	}
}

func TestRowSurvivesItsEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row := rapid.Make[Row]().Draw(t, "row")
		row.ID, row.ChannelID, row.Parts = "1", "2", "["+row.Parts
		if got, err := ParseRow(string(row.AppendJSON(nil))); err != nil || got != row {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestOnlyAnExactReceiptIsOne(t *testing.T) {
	m, _ := Parse(sample)
	m.GuildID = "1"
	receipt := m.Receipt()
	if strings.Contains(receipt, "hi") || strings.Contains(receipt, "before") {
		t.Errorf("the receipt holds content: %s", receipt)
	}
	for raw, want := range map[string]bool{
		receipt: true, jsontext.Without(receipt, "author", "type"): true, sample: false,
		jsontext.With(receipt, "content", `""`): false, jsontext.With(receipt, "guild_id", `"2"`): false,
		strings.Replace(receipt, "{", `{"id":"50",`, 1): false,
	} {
		if m.Raw = raw; IsReceipt(&m.Row) != want {
			t.Errorf("%s: want %v", raw, want)
		}
	}
}
