package permission

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/bwmarrin/discordgo"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"guildpipe/lib/snowflake"
)

const read = View | History

var bot = Member{ID: "7", Roles: []snowflake.ID{"2", "3"}}

func guildWith(everyone, first, second Bits) Guild {
	return ParseGuild(fmt.Sprintf(`{"id":"1","owner_id":"9","roles":[{"id":"1","permissions":"%d"},{"id":"2","permissions":"%d"},{"id":"3","permissions":"%d"}]}`,
		everyone, first, second))
}

func overwrite(id string, kind int, allow, deny Bits) string {
	return fmt.Sprintf(`{"id":%q,"type":%d,"allow":"%d","deny":"%d"}`, id, kind, allow, deny)
}

func channelWith(kind int, overwrites ...string) string {
	return fmt.Sprintf(`{"id":"5","type":%d,"permission_overwrites":[%s]}`, kind, strings.Join(overwrites, ","))
}

func TestEveryoneReads(t *testing.T) {
	open, hidden := channelWith(0), channelWith(0, overwrite("1", 0, 0, View))
	for name, c := range map[string]struct {
		everyone        Bits
		channel, parent string
		want            bool
	}{
		"open":                          {read, open, "", true},
		"no history":                    {View, open, "", false},
		"denied":                        {read, hidden, "", false},
		"allowed by overwrite":          {0, channelWith(0, overwrite("1", 0, read, read)), "", true},
		"another role's overwrite":      {0, channelWith(0, overwrite("2", 0, read, 0)), "", false},
		"a member with the guild's id":  {0, channelWith(0, overwrite("1", 1, read, 0)), "", false},
		"a category is not inherited":   {read, open, hidden, true},
		"administrator":                 {Administrator, hidden, "", true},
		"voice without connect":         {read, channelWith(2), "", false},
		"stage with connect":            {read | Connect, channelWith(13), "", true},
		"thread of an open channel":     {read, `{"type":11}`, open, true},
		"thread of a hidden channel":    {read, `{"type":10}`, hidden, false},
		"thread without its parent":     {Administrator, `{"type":11}`, "", false},
		"private thread":                {Administrator, `{"type":12}`, open, false},
		"no list of overwrites":         {read, `{"type":0}`, "", false},
		"no type":                       {read, `{"permission_overwrites":[]}`, "", false},
		"an overwrite that is not read": {read, `{"type":0,"permission_overwrites":[{"id":"1","type":0,"allow":"0","deny":"-1"}]}`, "", false},
		"obfuscated":                    {Administrator, `{"type":0,"flags":131072,"permission_overwrites":[]}`, "", false},
	} {
		if got := guildWith(c.everyone, 0, 0).EveryoneReads(c.channel, c.parent); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if ParseGuild(`{"id":"1"}`).EveryoneReads(open, "") {
		t.Error("a guild without roles proved a channel public")
	}
}

func TestOwnerReadsEverything(t *testing.T) {
	if !guildWith(0, 0, 0).Access(Member{ID: "9"}, channelWith(2, overwrite("9", 1, 0, read))).Reads() {
		t.Error("the owner was refused")
	}
}

func TestAccessAgreesWithDiscordgo(t *testing.T) {
	bits := rapid.Custom(func(t *rapid.T) (b Bits) {
		for _, bit := range []Bits{View, History, Connect} {
			b |= bit * Bits(rapid.IntRange(0, 1).Draw(t, "bit"))
		}
		return b
	})
	rapid.Check(t, func(t *rapid.T) {
		roles := rapid.SliceOfN(bits, 3, 3).Draw(t, "roles")
		theirs := &discordgo.Channel{ID: "5", GuildID: "1"}
		var ours []string
		for _, id := range rapid.Permutation([]string{"1", "2", "3", "4", "7", "8"}).Draw(t, "order")[:rapid.IntRange(0, 6).Draw(t, "n")] {
			kind, allow, deny := 0, bits.Draw(t, "allow"), bits.Draw(t, "deny")
			if id >= "7" {
				kind = 1
			}
			ours = append(ours, overwrite(id, kind, allow, deny))
			theirs.PermissionOverwrites = append(theirs.PermissionOverwrites,
				&discordgo.PermissionOverwrite{ID: id, Type: discordgo.PermissionOverwriteType(kind), Allow: int64(allow), Deny: int64(deny)})
		}
		state := discordgo.NewState()
		err := state.GuildAdd(&discordgo.Guild{
			ID: "1", OwnerID: "9", Channels: []*discordgo.Channel{theirs},
			Roles:   []*discordgo.Role{{ID: "1", Permissions: int64(roles[0])}, {ID: "2", Permissions: int64(roles[1])}, {ID: "3", Permissions: int64(roles[2])}},
			Members: []*discordgo.Member{{User: &discordgo.User{ID: "7"}, Roles: []string{"2", "3"}}},
		})
		if err != nil {
			t.Fatal(err)
		}
		want, err := state.UserChannelPermissions("7", "5")
		if got := guildWith(roles[0], roles[1], roles[2]).Access(bot, channelWith(0, ours...)); err != nil || !got.Known || got.Bits != Bits(want) {
			t.Fatalf("got %+v, want %d (%v)", got, want, err)
		}
	})
}

func TestFingerprintIgnoresOrderOnly(t *testing.T) {
	a, b := overwrite("1", 0, View, 0), overwrite("2", 0, 0, View)
	g := guildWith(read, 0, 0)
	base := g.Fingerprint(bot, channelWith(0, a, b))
	if g.Fingerprint(Member{ID: "7", Roles: []snowflake.ID{"3", "2"}}, channelWith(0, b, a)) != base {
		t.Error("order changed the fingerprint")
	}
	for _, other := range []string{g.Fingerprint(bot, channelWith(0, a)), g.Fingerprint(Member{ID: "7"}, channelWith(0, a, b)), guildWith(read, View, 0).Fingerprint(bot, channelWith(0, a, b))} {
		if other == base {
			t.Error("a change left the fingerprint as it was")
		}
	}
}

func FuzzParseBits(f *testing.F) {
	for _, seed := range []string{"0", "1024", "36893488147419104256", "", "-1", "1e3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, digits string) {
		got, ok := parseBits(gjson.Result{Type: gjson.String, Str: digits})
		if ok != (digits != "" && strings.Trim(digits, "0123456789") == "") {
			t.Fatalf("%q: accepted is %v", digits, ok)
		}
		if want, _ := new(big.Int).SetString(digits, 10); ok && want.And(want, new(big.Int).SetUint64(uint64(all))).Uint64() != uint64(got) {
			t.Fatalf("%q: got %d", digits, got)
		}
	})
}
