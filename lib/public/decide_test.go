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

// archived is a catalog whose channels can still be changed.
type archived struct {
	Catalog
	raw map[snowflake.ID]string
}

// sample has guild 1, category 2, channel 3 in that, thread 4 in that, and the private channel 5.
func sample() *archived {
	c := &archived{
		Catalog{Guilds: map[snowflake.ID]*Guild{}, Channels: map[snowflake.ID]*Channel{}, Withheld: map[snowflake.ID]bool{}},
		map[snowflake.ID]string{},
	}
	setGuild(c, `"roles":[{"id":"1","permissions":"`+readBits+`"}]`)
	addChannel(c, "2", "", 4)
	addChannel(c, "3", "2", 0)
	addChannel(c, "4", "3", 11)
	addChannel(c, "5", "", 0)
	setRaw(c, "5", "permission_overwrites", denyView)
	return c
}

func setGuild(c *archived, members string) {
	row := publication.Guilds.NewRow()
	row.SetText("id", "1")
	row.SetText("raw_json", `{"id":"1",`+members+`}`)
	c.Guilds["1"] = NewGuild(row, message.Collected)
}

func addChannel(c *archived, id, parent snowflake.ID, kind int64) {
	c.Channels[id] = &Channel{ID: id, GuildID: "1", ParentID: parent, Kind: channel.KindOf(kind), Allowed: true}
	c.raw[id] = fmt.Sprintf(`{"id":%q,"type":%d,"name":"name%[1]s","permission_overwrites":[]}`, id, kind)
}

func setRaw(c *archived, id snowflake.ID, name, value string) {
	c.raw[id] = jsontext.With(c.raw[id], name, value)
}

// catalog reads the channels as they now are.
func (c *archived) catalog() *Catalog {
	for id, ch := range c.Channels {
		c.Add(*ch, c.raw[id])
	}
	return &c.Catalog
}

// channels returns the published rows, of stored ones that have SECRET in every
// column that a public channel may not show, and in all of one so named.
func (c *archived) channels(filter publication.Filter) (lines string) {
	rules := NewRules(c.catalog(), filter)
	for id := range c.Channels {
		row := publication.Channels.NewRow()
		if row.SetText("name", "name"+string(id)); filter.PublicOnly {
			row.SetText("scope_policy", "SECRET")
			row.SetText("scope_updated_at", "SECRET")
			if strings.Contains(c.raw[id], `"name":"SECRET"`) {
				poison(row, "guild_id collection_scope")
			}
		}
		row.SetText("id", string(id))
		row.SetText("guild_id", "1")
		row.SetText("raw_json", c.raw[id])
		if row, ok := rules.Channel(row); ok {
			lines += encode(row)
		}
	}
	return lines
}

func TestEachRefusalHasItsReason(t *testing.T) {
	raw := func(id snowflake.ID, name, value string) func(*archived) {
		return func(c *archived) { setRaw(c, id, name, value) }
	}
	guild := func(members string) func(*archived) { return func(c *archived) { setGuild(c, members) } }
	for name, test := range map[string]struct {
		change func(*archived)
		want   Reason // of thread 4
	}{
		"as it is":                {func(*archived) {}, ""},
		"a private category":      {raw("2", "permission_overwrites", denyView), ""},
		"a private channel":       {raw("3", "permission_overwrites", denyView), NotEveryone},
		"no history":              {guild(`"roles":[{"id":"1","permissions":"1024"}]`), NotEveryone},
		"no @everyone role":       {guild(`"roles":[{"id":"9","permissions":"8"}]`), NoPermissions},
		"no overwrites":           {raw("3", "permission_overwrites", "null"), NoPermissions},
		"bad bits":                {raw("3", "permission_overwrites", `[{"id":"1","type":0,"allow":"x","deny":"0"}]`), NoPermissions},
		"an obfuscated stub":      {raw("3", "flags", "131072"), NoPermissions},
		"another kind in raw":     {raw("4", "type", "0"), NoPermissions},
		"private by kind":         {func(c *archived) { c.Channels["4"].Kind = channel.PrivateThread }, PrivateThread},
		"private by raw":          {raw("4", "type", "12"), PrivateThread},
		"private by flag":         {func(c *archived) { c.Channels["4"].PrivateThread = true }, PrivateThread},
		"deleted":                 {func(c *archived) { c.Channels["4"].Deleted = true }, Deleted},
		"category deleted":        {func(c *archived) { c.Channels["2"].Deleted = true }, ParentDeleted},
		"guild deleted":           {func(c *archived) { c.Guilds["1"].Row.SetText("deleted_at", "2024") }, GuildDeleted},
		"no guild":                {func(c *archived) { delete(c.Guilds, "1") }, GuildUnknown},
		"no category":             {func(c *archived) { delete(c.Channels, "2") }, BrokenAncestry},
		"no parent":               {func(c *archived) { c.Channels["4"].ParentID = "" }, BrokenAncestry},
		"two parents":             {func(c *archived) { c.Channels["4"].ThreadParentID = "5" }, BrokenAncestry},
		"a cycle":                 {func(c *archived) { c.Channels["2"].ParentID = "4" }, BrokenAncestry},
		"parent in another guild": {func(c *archived) { c.Channels["2"].GuildID = "9" }, BrokenAncestry},
		"undecided category":      {func(c *archived) { c.Channels["2"].Allowed = false }, OutOfScope},
		"excluded channel":        {func(c *archived) { c.Channels["3"].Allowed = false }, OutOfScope},
		"unavailable channel":     {func(c *archived) { c.Channels["3"].Unavailable = true }, Unavailable},
		"imported channel":        {func(c *archived) { c.Channels["3"].Origin = message.Imported }, NotFromAPI},
		"imported guild":          {func(c *archived) { c.Guilds["1"].Origin = message.Imported }, NotFromAPI},
		"merged":                  {func(c *archived) { c.Channels["4"].Origin = message.MergedPublic }, OnlyMerged},
		"age-restricted channel":  {raw("3", "nsfw", "true"), AgeRestricted},
		"age-restricted guild":    {guild(`"nsfw_level":3,"roles":[{"id":"1","permissions":"` + readBits + `"}]`), AgeRestricted},
		"withheld category":       {func(c *archived) { c.Withheld["2"] = true }, Withheld},
		"withheld guild":          {func(c *archived) { c.Withheld["1"] = true }, Withheld},
		"direct messages":         {func(c *archived) { c.Channels["4"].GuildID = "@me" }, DirectMessage},
		"not stored":              {func(c *archived) { delete(c.Channels, "4") }, NotStored},
	} {
		c := sample()
		test.change(c)
		if got := c.catalog().Decide("4", publicOnly); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestACategoryDoesNotOpenItsChannels(t *testing.T) {
	c := sample()
	setGuild(c, `"roles":[{"id":"1","permissions":"0"}]`)
	setRaw(c, "2", "permission_overwrites", `[{"id":"1","type":0,"allow":"`+readBits+`","deny":"0"}]`)
	if rules := NewRules(c.catalog(), publicOnly); rules.Reason("3") != NotEveryone || rules.Reason("2") != NoPublicChild || len(rules.Guilds()) > 0 {
		t.Errorf("the channel: %q; the category: %q", rules.Reason("3"), rules.Reason("2"))
	}
}

func TestTheFilterWidensAndNarrows(t *testing.T) {
	c := sample()
	setRaw(c, "3", "nsfw", "true")
	c.Channels["3"].Origin = message.MergedPublic
	wide := publication.Filter{PublicOnly: true, IncludeNSFW: true, IncludeMerged: true}
	if got := c.catalog().Decide("3", wide); got != "" {
		t.Errorf("with both flags: %q", got)
	}
	if c.Channels["3"].Origin = message.MergedFull; c.catalog().Decide("3", wide) != NotFromAPI {
		t.Error("a full publication proved a channel public")
	}
	if got := c.catalog().Decide("5", publication.Filter{Guilds: []snowflake.ID{"9"}}); got != OtherGuild {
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
	setRaw(c, "3", "permission_overwrites", `[{"id":"777","type":1,"allow":"1024","deny":"0"},{"id":"1","type":0,"allow":"0","deny":"2048"}]`)
	for _, name := range []string{"last_message_id", "message_count", "member", "newer_field"} {
		setRaw(c, "3", name, `"SECRET"`)
	}
	c.Channels["4"].StarterGone = true
	setRaw(c, "4", "owner_id", `"777"`)
	rules := NewRules(c.catalog(), publicOnly)

	member := publication.Members.NewRow()
	member.SetText("guild_id", "1")
	member.SetText("role_ids_json", `["SECRET"]`)
	member.SetText("raw_json", `{"nick":"Al","roles":["SECRET"],"communication_disabled_until":"SECRET","user":{"id":"7","email":"SECRET"}}`)
	if _, ok := rules.Member(member, message.Collected, false); ok {
		t.Error("a member who wrote nothing public is published")
	}
	member, _ = rules.Member(member, message.Collected, true)

	got := encode(rules.Guilds()...) + c.channels(publicOnly) + encode(member)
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
