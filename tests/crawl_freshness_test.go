package tests

import (
	"testing"

	"guildpipe/lib/discordtest"
)

func TestANarrowedRunMakesNoArchiveFresh(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.general.Post("hello")
	for _, flags := range [][]string{{"--catalog-only"}, {"--channel", string(r.general.ID)}} {
		r.Sync(flags...).OK()
		queryStatus(r.Env, "--max-age 1h", 3, "stale=true", "last_success=")
	}
	r.Sync("--guild", string(r.guild.ID), "--since", "1d").OK()
	queryStatus(r.Env, "--max-age 1h", 0, "stale=false")
}

func TestANarrowedTailMakesNoArchiveFresh(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.general.Post("hello")
	for _, flags := range [][]string{{"--catalog-only"}, {"--channel", string(r.general.ID)}} {
		r.start(flags...)
		queryStatus(r.Env, "--max-age 1h", 3, "stale=true", "worker.state=narrowed")
		r.tail.Stop()
		r.Tail(append(flags, "--for", "1s")...).Wait().OK()
		queryStatus(r.Env, "--max-age 1h", 3, "stale=true", "last_success=")
	}
	r.start("--guild", string(r.guild.ID), "--since", "1d")
	queryStatus(r.Env, "--max-age 1h", 0, "stale=false", "worker.state=live")
}
