package tests

import (
	"testing"

	"guildpipe/lib/discordtest"
)

func TestAnOpenedChannelIsReadAgainEvenIfTheRunThatSawItWasNotWhole(t *testing.T) {
	for name, setOpen := range map[string]func(*discordtest.Channel, discordtest.Permission){
		"by an overwrite": func(c *discordtest.Channel, p discordtest.Permission) { c.SetPublic(p != 0) },
		"by a role":       func(c *discordtest.Channel, p discordtest.Permission) { c.Guild.Everyone.SetPermissions(p) },
	} {
		t.Run(name, func(t *testing.T) {
			e, g := crawlEnv(t, discordtest.Options{})
			g.BotRole.SetPermissions(discordtest.Read)
			staff := g.Text("staff")
			setOpen(staff, 0)
			purged := staff.Thread("inside").Send(discordtest.MessageSpec{Content: "private", At: crawlDaysAgo(9)})
			e.Sync().OK()
			purged.Delete()
			setOpen(staff, discordtest.Read)
			e.Sync("--catalog-only").OK()
			e.Sync().OK()
			e.Expect(`["`+string(purged.ID)+`"]`, `SELECT row_key FROM entity_checks WHERE outcome = 'missing'`)
		})
	}
}
