package public

import (
	"fmt"
	"strings"
	"testing"

	"guildpipe/lib/channel"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

const (
	readBits = "66560" // view and history
	denyView = `[{"id":"1","type":0,"allow":"0","deny":"1024"}]`
)

var (
	publicOnly = publication.Filter{PublicOnly: true}
	full       = publication.Filter{}
)

// sample has guild 1, category 2, channel 3 in that, thread 4 in that, and the private channel 5.
func sample() *Catalog {
	c := &Catalog{Guilds: map[snowflake.ID]*Guild{}, Channels: map[snowflake.ID]*Channel{}, Withheld: map[snowflake.ID]bool{}}
	setGuild(c, `"roles":[{"id":"1","permissions":"`+readBits+`"}]`)
	addChannel(c, "2", "", 4)
	addChannel(c, "3", "2", 0)
	addChannel(c, "4", "3", 11)
	addChannel(c, "5", "", 0)
	setRaw(c, "5", "permission_overwrites", denyView)
	return c
}

func setGuild(c *Catalog, members string) {
	row := publication.Guilds.NewRow()
	row.SetText("id", "1")
	row.SetText("raw_json", `{"id":"1",`+members+`}`)
	c.Guilds["1"] = NewGuild(row, message.Collected)
}

func addChannel(c *Catalog, id, parent snowflake.ID, kind int64) {
	row := publication.Channels.NewRow()
	for column, value := range map[string]string{
		"id": string(id), "guild_id": "1", "parent_id": string(parent), "kind": string(channel.KindOf(kind)),
		"name": "name" + string(id), "collection_scope": "allowed",
		"raw_json": fmt.Sprintf(`{"id":%q,"type":%d,"name":"name%[1]s","permission_overwrites":[]}`, id, kind),
	} {
		row.SetText(column, value)
	}
	c.Channels[id] = &Channel{Row: row}
}

func setRaw(c *Catalog, id snowflake.ID, name, value string) {
	c.Channels[id].Row.SetText("raw_json", jsontext.With(c.Channels[id].raw(), name, value))
}

func TestEachRefusalHasItsReason(t *testing.T) {
	column := func(id snowflake.ID, name, value string) func(*Catalog) {
		return func(c *Catalog) { c.Channels[id].Row.SetText(name, value) }
	}
	raw := func(id snowflake.ID, name, value string) func(*Catalog) {
		return func(c *Catalog) { setRaw(c, id, name, value) }
	}
	guild := func(members string) func(*Catalog) { return func(c *Catalog) { setGuild(c, members) } }
	for name, test := range map[string]struct {
		change func(*Catalog)
		want   Reason // of thread 4
	}{
		"as it is":                {func(*Catalog) {}, ""},
		"a private category":      {raw("2", "permission_overwrites", denyView), ""},
		"a private channel":       {raw("3", "permission_overwrites", denyView), NotEveryone},
		"no history":              {guild(`"roles":[{"id":"1","permissions":"1024"}]`), NotEveryone},
		"no @everyone role":       {guild(`"roles":[{"id":"9","permissions":"8"}]`), NoPermissions},
		"no overwrites":           {raw("3", "permission_overwrites", "null"), NoPermissions},
		"bad bits":                {raw("3", "permission_overwrites", `[{"id":"1","type":0,"allow":"x","deny":"0"}]`), NoPermissions},
		"an obfuscated stub":      {raw("3", "flags", "131072"), NoPermissions},
		"another kind in raw":     {raw("4", "type", "0"), NoPermissions},
		"private by kind":         {column("4", "kind", "thread_private"), PrivateThread},
		"private by raw":          {raw("4", "type", "12"), PrivateThread},
		"private by flag":         {func(c *Catalog) { c.Channels["4"].Row.SetInt("is_private_thread", 1) }, PrivateThread},
		"deleted":                 {column("4", "deleted_at", "2024"), Deleted},
		"category deleted":        {column("2", "deleted_at", "2024"), ParentDeleted},
		"guild deleted":           {func(c *Catalog) { c.Guilds["1"].Row.SetText("deleted_at", "2024") }, GuildDeleted},
		"no guild":                {func(c *Catalog) { delete(c.Guilds, "1") }, GuildUnknown},
		"no category":             {func(c *Catalog) { delete(c.Channels, "2") }, BrokenAncestry},
		"no parent":               {column("4", "parent_id", ""), BrokenAncestry},
		"two parents":             {column("4", "thread_parent_id", "5"), BrokenAncestry},
		"a cycle":                 {column("2", "parent_id", "4"), BrokenAncestry},
		"parent in another guild": {column("2", "guild_id", "9"), BrokenAncestry},
		"undecided category":      {column("2", "collection_scope", "unknown"), OutOfScope},
		"excluded channel":        {column("3", "collection_scope", "excluded"), OutOfScope},
		"unavailable channel":     {func(c *Catalog) { c.Channels["3"].Unavailable = true }, Unavailable},
		"imported channel":        {func(c *Catalog) { c.Channels["3"].Origin = message.Imported }, NotFromAPI},
		"imported guild":          {func(c *Catalog) { c.Guilds["1"].Origin = message.Imported }, NotFromAPI},
		"merged":                  {func(c *Catalog) { c.Channels["4"].Origin = message.MergedPublic }, OnlyMerged},
		"age-restricted channel":  {raw("3", "nsfw", "true"), AgeRestricted},
		"age-restricted guild":    {guild(`"nsfw_level":3,"roles":[{"id":"1","permissions":"` + readBits + `"}]`), AgeRestricted},
		"withheld category":       {func(c *Catalog) { c.Withheld["2"] = true }, Withheld},
		"withheld guild":          {func(c *Catalog) { c.Withheld["1"] = true }, Withheld},
		"direct messages":         {column("4", "guild_id", "@me"), DirectMessage},
		"not stored":              {func(c *Catalog) { delete(c.Channels, "4") }, NotStored},
	} {
		c := sample()
		test.change(c)
		if got := c.Decide("4", publicOnly); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestACategoryDoesNotOpenItsChannels(t *testing.T) {
	c := sample()
	setGuild(c, `"roles":[{"id":"1","permissions":"0"}]`)
	setRaw(c, "2", "permission_overwrites", `[{"id":"1","type":0,"allow":"`+readBits+`","deny":"0"}]`)
	if rules := NewRules(c, publicOnly); rules.Reason("3") != NotEveryone || rules.Reason("2") != NoPublicChild || len(rules.Guilds()) > 0 {
		t.Errorf("the channel: %q; the category: %q", rules.Reason("3"), rules.Reason("2"))
	}
}

func TestTheFilterWidensAndNarrows(t *testing.T) {
	c := sample()
	setRaw(c, "3", "nsfw", "true")
	c.Channels["3"].Origin = message.MergedPublic
	wide := publication.Filter{PublicOnly: true, IncludeNSFW: true, IncludeMerged: true}
	if got := c.Decide("3", wide); got != "" {
		t.Errorf("with both flags: %q", got)
	}
	if c.Channels["3"].Origin = message.MergedFull; c.Decide("3", wide) != NotFromAPI {
		t.Error("a full publication proved a channel public")
	}
	if got := c.Decide("5", publication.Filter{Guilds: []snowflake.ID{"9"}}); got != OtherGuild {
		t.Errorf("in another guild: %q", got)
	}
}

func encode(rows ...publication.Row) string {
	var lines []byte
	for _, row := range rows {
		lines = append(row.AppendJSON(lines), '\n')
	}
	return string(lines)
}

// poison fills every text column that is not named.
func poison(row publication.Row, except string) publication.Row {
	for _, column := range row.Table.Columns {
		if column.Type == publication.Text && !strings.Contains(" "+except+" ", " "+column.Name+" ") {
			row.SetText(column.Name, "SECRET")
		}
	}
	return row
}

func TestMetadataIsCutToWhatIsPublic(t *testing.T) {
	c := sample()
	setGuild(c, `"owner_id":"SECRET","rules_channel_id":"SECRET","roles":[{"id":"1","name":"SECRET","permissions":"`+readBits+`"},{"id":"9","name":"SECRET"}]`)
	setRaw(c, "2", "permission_overwrites", denyView)
	setRaw(c, "2", "name", `"SECRET"`)
	poison(c.Channels["2"].Row, "id guild_id parent_id thread_parent_id kind raw_json collection_scope deleted_at")
	setRaw(c, "3", "permission_overwrites", `[{"id":"777","type":1,"allow":"1024","deny":"0"},{"id":"1","type":0,"allow":"0","deny":"2048"}]`)
	for _, name := range []string{"last_message_id", "message_count", "member", "newer_field"} {
		setRaw(c, "3", name, `"SECRET"`)
	}
	c.Channels["3"].Row.SetText("scope_policy", "SECRET")
	c.Channels["4"].Starter = Source{Deleted: true}
	setRaw(c, "4", "owner_id", `"777"`)
	rules := NewRules(c, publicOnly)

	member := publication.Members.NewRow()
	member.SetText("guild_id", "1")
	member.SetText("role_ids_json", `["SECRET"]`)
	member.SetText("raw_json", `{"nick":"Al","roles":["SECRET"],"communication_disabled_until":"SECRET","user":{"id":"7","email":"SECRET"}}`)
	if _, ok := rules.Member(member, message.Collected, false); ok {
		t.Error("a member who wrote nothing public is published")
	}
	member, _ = rules.Member(member, message.Collected, true)

	got := encode(rules.Guilds()...) + encode(rules.Channels()...) + encode(member)
	expect(t, got, []string{`"id":"2"`, "name3", `"id":"4"`, "2048", readBits, "Al"}, []string{"SECRET", "777", "name4", "name5", `"id":"5"`})
}

func expect(t *testing.T, got string, present, absent []string) {
	t.Helper()
	for _, want := range present {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not in %s", want, got)
		}
	}
	for _, unwanted := range absent {
		if strings.Contains(got, unwanted) {
			t.Errorf("%s is in %s", unwanted, got)
		}
	}
}
