package public

import (
	"strings"
	"testing"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/text"
)

// bundle returns message 50 in channel 3, by user 7, with more members.
func bundle(members string) *Bundle {
	raw := jsontext.Overlay(`{"id":"50","channel_id":"3","author":{"id":"7","username":"al"},"content":"hello"}`, "{"+members+"}")
	m, _ := message.Parse(raw)
	projection := text.Project(raw, nil)
	m.GuildID, m.Parts, m.Normalized, m.TextVersion = "1", projection.Parts, projection.Normalized, text.Version
	return &Bundle{ID: m.ID, Message: &m.Row}
}

func dependent(table *publication.Table, columns ...string) publication.Row {
	row := table.NewRow()
	for columns = append([]string{"message_id", "50", "guild_id", "1", "channel_id", "3"}, columns...); len(columns) > 0; columns = columns[2:] {
		row.SetText(columns[0], columns[1])
	}
	return row
}

// cut returns all that is published of a bundle.
func cut(c *archived, filter publication.Filter, b *Bundle) string {
	NewRules(c.catalog(), filter).Cut(b)
	rows := encode(b.Events...) + encode(b.Attachments...) + encode(b.Mentions...)
	if b.Message != nil {
		rows += string(b.Message.AppendJSON(nil))
	}
	return rows
}

func TestOnlyListedFieldsArePublishedAtAnyDepth(t *testing.T) {
	const signed = `"https://cdn.example/a.txt?ex=SECRET&is=SECRET&hm=SECRET&"`
	b := bundle(`"content":"as written ?hm=kept","flags":32768,"newer_field":"SECRET","nonce":"SECRET","position":"SECRET","pinned":{"x":"SECRET"},
		"member":{"roles":["SECRET"]},"thread":{"name":"SECRET"},"mention_channels":[{"name":"SECRET"}],"poll":"SECRET",
		"author":{"id":"7","username":"al","clan":{"tag":"SECRET"},"avatar":[{"x":"SECRET"}]},
		"mentions":[{"id":"8","username":"bo","member":{"nick":"SECRET"}}],
		"interaction_metadata":{"id":"1","user":{"id":"8"},"triggering_interaction_metadata":{"name":"SECRET"}},
		"reactions":[{"count":2,"me":"SECRET","emoji":{"name":"ok","roles":["SECRET"]}}],
		"attachments":[{"id":"60","filename":"a.txt","url":` + signed + `,"proxy_url":` + signed + `,"clip_participants":[{"username":"SECRET"}]}],
		"embeds":[{"title":"Title","image":{"url":` + signed + `,"proxy_url":"https://x/%3Fhm%3DSECRET"},"footer":{"icon_url":` + signed + `}}],
		"components":[{"type":1,"components":[{"type":2,"label":"Go","custom_id":"SECRET","url":` + signed + `}]}]`)
	b.Events = []publication.Row{poison(dependent(publication.Events), "message_id guild_id channel_id")}
	b.Attachments = []publication.Row{
		dependent(publication.Attachments, "attachment_id", "60", "text_content", "notes", "url", signed[1:len(signed)-1],
			"media_path", "SECRET", "fetch_error", "SECRET", "text_error", "SECRET"),
		dependent(publication.Attachments, "attachment_id", "61", "text_content", "SECRET, since edited away"),
	}
	b.Mentions = []publication.Row{
		dependent(publication.Mentions, "target_type", "user", "target_id", "8", "target_name", "SECRET"),
		dependent(publication.Mentions, "target_type", "user", "target_id", "9", "target_name", "SECRET"),
	}
	b.Mentions[0].SetInt("event_id", 424242)
	expect(t, cut(sample(), publicOnly, b),
		[]string{"as written ?hm=kept", `"target_name":"bo"`, `a.txt\nnotes\nTitle`, `Go\nhttps://cdn.example/a.txt\n`, `\"count\":2`},
		[]string{"SECRET", "424242"})
}

func TestMessagesThatAreNotProvenStayOut(t *testing.T) {
	for name, change := range map[string]func(*archived, *Bundle){
		"missing":            func(_ *archived, b *Bundle) { b.Missing = true },
		"imported":           func(_ *archived, b *Bundle) { b.Origin = message.Imported },
		"merged":             func(_ *archived, b *Bundle) { b.Origin = message.MergedPublic },
		"private":            func(_ *archived, b *Bundle) { *b = *bundle(`"channel_id":"5"`) },
		"unknown channel":    func(_ *archived, b *Bundle) { *b = *bundle(`"channel_id":"6"`) },
		"moved by SQL":       func(_ *archived, b *Bundle) { b.Message.Raw = bundle(`"channel_id":"5"`).Message.Raw },
		"not JSON":           func(_ *archived, b *Bundle) { b.Message.Raw = b.Message.Raw[:len(b.Message.Raw)-1] },
		"ephemeral":          func(_ *archived, b *Bundle) { *b = *bundle(`"flags":64`) },
		"an export":          func(_ *archived, b *Bundle) { *b = *bundle(`"source":"discord_chat_exporter"`) },
		"a Desktop receipt":  func(_ *archived, b *Bundle) { b.Message.Raw = (&message.Message{Row: *b.Message}).Receipt() },
		"withheld":           func(c *archived, _ *Bundle) { c.Withheld["50"] = true },
		"withheld tombstone": func(c *archived, b *Bundle) { c.Withheld["7"], b.Message.DeletedAt = true, "2024" },
		"a hidden thread's name": func(c *archived, b *Bundle) {
			c.Channels["4"].Deleted = true
			*b = *bundle(`"type":18,"message_reference":{"channel_id":"4"}`)
		},
	} {
		c, b := sample(), bundle("")
		b.Mentions = []publication.Row{dependent(publication.Mentions)}
		change(c, b)
		if got := cut(c, publicOnly, b); got != "" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestADeletedMessageIsABlankTombstone(t *testing.T) {
	b := bundle(`"author":{"id":"777"},"attachments":[{"id":"60","filename":"hello"}],"message_reference":{"message_id":"777","channel_id":"3"}`)
	b.Message.DeletedAt, b.Message.EditedAt = "2024", "2023"
	b.Attachments = []publication.Row{dependent(publication.Attachments, "attachment_id", "60", "text_content", "hello")}
	expect(t, cut(sample(), publicOnly, b), []string{`"deleted_at":"2024"`, `"id":"50"`}, []string{"hello", "777", "2023"})
}

// quotes are the ways in which message 50 can repeat message 40 of thread 4.
var quotes = map[string]string{
	"reply": `"message_reference":{"message_id":"40","channel_id":"4"},"referenced_message":{"id":"40","channel_id":"4",
		"author":{"id":"8"},"content":"QUOTED","message_snapshots":[{"message":{"content":"NESTED"}}]}`,
	"forward": `"message_reference":{"type":1,"message_id":"40","channel_id":"4"},
		"message_snapshots":[{"message":{"content":"QUOTED","embeds":[{"title":"QUOTED"}]}}]`,
	"poll result": `"type":46,"message_reference":{"message_id":"40","channel_id":"4"},"embeds":[{"title":"QUOTED"}]`,
}

func TestAQuoteStaysOnlyWhileItsSourceIsPublic(t *testing.T) {
	for name, test := range map[string]struct {
		change           func(*archived, *Source)
		words, reference bool
	}{
		"as it is":         {func(*archived, *Source) {}, true, true},
		"never stored":     {func(_ *archived, s *Source) { *s = Source{} }, true, true},
		"deleted":          {func(_ *archived, s *Source) { s.Deleted = true }, false, true},
		"deleted unseen":   {func(_ *archived, s *Source) { *s = Source{Deleted: true} }, false, true},
		"edited":           {func(_ *archived, s *Source) { s.EditedAt = "2024-01-01T00:00:00Z" }, false, true},
		"redacted":         {func(_ *archived, s *Source) { s.Content = "" }, false, true},
		"missing":          {func(_ *archived, s *Source) { s.Missing = true }, false, false},
		"stored elsewhere": {func(_ *archived, s *Source) { s.ChannelID = "5" }, false, false},
		"private":          {func(c *archived, s *Source) { *s = Source{}; setRaw(c, "4", "type", "12") }, false, false},
		"unknown channel":  {func(c *archived, s *Source) { *s = Source{}; delete(c.Channels, "4") }, false, false},
		"withheld":         {func(c *archived, _ *Source) { c.Withheld["40"] = true }, false, false},
		"withheld author":  {func(c *archived, _ *Source) { c.Withheld["8"] = true }, false, false},
	} {
		for kind, members := range quotes {
			if kind == "poll result" && (name == "edited" || name == "redacted") {
				continue // A poll cannot be edited.
			}
			c, b := sample(), bundle(members)
			b.Source = Source{Stored: true, ChannelID: "4", AuthorID: "8", Content: "QUOTED"}
			test.change(c, &b.Source)
			got := cut(c, publicOnly, b)
			if !strings.Contains(got, "hello") || strings.Contains(got, "NESTED") || strings.Contains(got, "QUOTED") != test.words ||
				strings.Contains(b.Message.Normalized, "QUOTED") != test.words || strings.Contains(got, "40") != test.reference {
				t.Errorf("%s, %s: %s", kind, name, got)
			}
		}
	}
}

func TestWithholdingHoldsInAFullPublication(t *testing.T) {
	const profile = `{"id":"8","username":"SECRET"}`
	for kind, members := range quotes {
		for _, withheld := range []snowflake.ID{"4", "8", "40"} {
			c, b := sample(), bundle(members+`,"newer_field":"kept"`)
			c.Withheld[withheld] = true
			b.Source = Source{Stored: true, ChannelID: "4", AuthorID: "8", Content: "QUOTED"}
			b.Events = []publication.Row{dependent(publication.Events, "payload_json", b.Message.Raw, "event_type", "update")}
			t.Run(kind+" "+string(withheld), func(t *testing.T) {
				expect(t, cut(c, full, b), []string{"hello", "kept", "update"}, []string{"QUOTED", "NESTED"})
			})
		}
	}
	for _, filter := range []publication.Filter{full, publicOnly} {
		c := sample()
		c.Withheld["8"] = true
		c.Channels["4"].StarterAuthor = "8"
		b := bundle(`"content":"hi <@8>","mentions":[` + profile + `,{"id":"9","username":"cy"}],"interaction":{"user":` + profile + `},
			"resolved":{"members":{"8":{"nick":"SECRET"}}},"thread":{"id":"4","type":11,"name":"name4"}`)
		b.Mentions = []publication.Row{dependent(publication.Mentions, "target_type", "user", "target_id", "8", "target_name", "SECRET")}
		b.Events = []publication.Row{dependent(publication.Events, "payload_json", `{"author":`+profile+`}`)}
		got := cut(c, filter, b) + c.channels(filter)
		expect(t, got, []string{`hi \u003c@8\u003e`, "cy", "name3"}, []string{"SECRET", "name4"})
	}
}

func TestAFullPublicationKeepsTheBytesOfWhatIsNotWithheld(t *testing.T) {
	c, b := sample(), bundle(`"channel_id":"5", "odd" : [ 1.0, "\u0041" ]`)
	c.Withheld["8"], b.Message.DeletedAt = true, "2024"
	if want := string(b.Message.AppendJSON(nil)); cut(c, full, b) != want {
		t.Errorf("got %+v", b.Message)
	}
}

func FuzzCut(f *testing.F) {
	for _, members := range quotes {
		f.Add(members)
	}
	f.Add(`"mentions":[[{"id":"8"}],null,3],"embeds":[{"url":"x?hm=1"}],"content":"\ud800"`)
	c := sample()
	c.Withheld["9"] = true
	f.Fuzz(func(t *testing.T, members string) {
		for _, filter := range []publication.Filter{full, publicOnly} {
			b := bundle("")
			b.Message.Raw = strings.TrimSuffix(b.Message.Raw, "}") + "," + members + "}"
			if cut(c, filter, b); b.Message == nil {
				continue
			}
			m := b.Message
			if err := jsontext.Check(strings.ToValidUTF8(m.Raw, "?")); err != nil {
				t.Fatalf("%s: %v", m.Raw, err)
			}
			if filter.PublicOnly && text.Project(m.Raw, nil) != (text.Projection{Parts: m.Parts, Normalized: m.Normalized}) {
				t.Fatalf("%s does not project as %s", m.Raw, m.Parts)
			}
		}
	})
}
