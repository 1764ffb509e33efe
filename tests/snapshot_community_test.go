package tests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
)

// snapshotLongAgo is before what an ordinary sync reads again.
func snapshotLongAgo() time.Time { return time.Now().Add(-1000 * time.Hour) }

func TestWhatWasClearedBeforeAChannelOpenedIsNotPublished(t *testing.T) {
	t.Parallel()
	for name, setPublic := range map[string]func(*discordtest.Channel, bool){
		"by its overwrite": (*discordtest.Channel).SetPublic,
		"by the role": func(c *discordtest.Channel, public bool) {
			c.Guild.BotRole.SetPermissions(discordtest.Read)
			c.Guild.Everyone.SetPermissions(map[bool]discordtest.Permission{true: discordtest.Read}[public])
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, at := pipetest.New(t), snapshotLongAgo()
			staff := e.Discord.AddGuild("guild").Text("staff")
			setPublic(staff, false)
			say := func(in *discordtest.Channel, content string) *discordtest.Message {
				at = at.Add(time.Minute)
				return in.Send(discordtest.MessageSpec{Content: content, At: at})
			}
			thread := staff.AddThread(discordtest.ThreadSpec{Name: "plans", Archived: true, At: at})
			deleted, edited, inThread := say(staff, "zqdeleted"), say(staff, "zqedited"), say(thread, "zqthread")
			say(staff, "harmless")
			say(thread, "innocent")
			e.Sync().OK()

			deleted.Delete()
			inThread.Delete()
			edited.Edit("tidied")
			setPublic(staff, true)
			e.Sync("--catalog-only").OK()
			e.Run("snapshot", "--public-only", "pub").OK()
			snapshotHolds(e, "pub", nil, []string{"zq", "harmless", "plans"})
			if listed := e.Run("query", "channels").OK().Stdout; !strings.Contains(listed, "to be read again first") {
				t.Errorf("query channels does not say why:\n%s", listed)
			}

			e.Sync().OK()
			e.Run("snapshot", "--public-only", "pub").OK()
			snapshotHolds(e, "pub", []string{"harmless", "innocent", "tidied"}, []string{"zq"})

			e.Discord.ResetStats()
			if e.Sync().OK(); e.Discord.Stats().MessagesServed > 0 {
				t.Error("the next sync reads the history yet again")
			}
		})
	}
}

func TestPublicMessagesComeBackWithTheBotsAccess(t *testing.T) {
	t.Parallel()
	readable := func(c *discordtest.Channel) { c.SetReadable(true) }
	for name, access := range map[string]struct{ lose, regain func(*discordtest.Channel) }{
		"kicked":     {func(c *discordtest.Channel) { c.Guild.RemoveBot() }, func(c *discordtest.Channel) { c.Guild.Restore() }},
		"hidden":     {func(c *discordtest.Channel) { c.SetReadable(false) }, readable},
		"no history": {(*discordtest.Channel).DenyHistory, readable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := pipetest.NewWith(t, discordtest.Options{ThreadPage: 2})
			help := e.Discord.AddGuild("guild").Category("support").Text("help")
			help.Post("zqtop")
			help.Thread("active").Post("zqlive")
			words := []string{"zqtop", "zqlive"}
			for i := range 6 { // Most are too old to be listed again.
				at := snapshotLongAgo().Add(time.Duration(i) * time.Hour)
				words = append(words, fmt.Sprint("zqold", i))
				help.AddThread(discordtest.ThreadSpec{Name: "solved", Archived: true, At: at}).
					Send(discordtest.MessageSpec{Content: fmt.Sprint("zqold", i), At: at.Add(time.Minute)})
			}
			cleared := help.Send(discordtest.MessageSpec{Content: "zqcleared", At: snapshotLongAgo()})
			e.Sync().OK()
			access.lose(help)
			cleared.Delete()
			e.Sync()
			e.Run("snapshot", "--public-only", "pub").OK()
			snapshotHolds(e, "pub", nil, words)
			access.regain(help)
			e.Sync().OK()
			e.Run("snapshot", "--public-only", "pub").OK()
			snapshotHolds(e, "pub", words, []string{"zqcleared"})
		})
	}
}

func TestAForwardOfAForwardCarriesNothingOut(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	g := e.Discord.AddGuild("guild")
	staff, lounge, author := g.AddChannel(discordtest.ChannelSpec{Name: "staff", Private: true}), g.Text("lounge"), g.AddMember("ada")
	const embeds = `"embeds":[{"type":"rich","title":"zqcard"}]`
	first := staff.Send(discordtest.MessageSpec{Author: author, Fields: "{" + embeds + "}"}).Forward(lounge)
	lounge.PostRaw(fmt.Sprintf(`{"content":"","flags":16384,"message_reference":{"type":1,"message_id":"%s","channel_id":"%s"},`+
		`"message_snapshots":[{"message":{"type":0,"content":"",%s}}]}`, first.ID, lounge.ID, embeds))
	e.Sync().OK()
	e.Run("snapshot", "--public-only", "pub").OK()
	snapshotHolds(e, "pub", []string{string(first.ID)}, []string{"zqcard"})
	e.Run("admit", "policy", "withhold", string(author.ID)).OK()
	e.Run("snapshot", "full").OK()
	snapshotHolds(e, "full", []string{string(first.ID)}, []string{"zqcard"})
}
