package main

import (
	"time"

	"guildpipe/lib/discordtest"
)

// addChat adds a conversation that has the word "foghorn" in many kinds of
// part, and once in a private channel.
func addChat(g *discordtest.Guild) {
	ada, kenji, noor := g.AddMember("ada"), g.AddMember("kenji"), g.AddMember("noor")
	general := g.Text("general")
	keepers := g.AddChannel(discordtest.ChannelSpec{Name: "head-keepers", Private: true})
	at := time.Now().Add(-3 * time.Hour)
	send := func(c *discordtest.Channel, spec discordtest.MessageSpec) *discordtest.Message {
		at = at.Add(17 * time.Minute)
		spec.At = at
		return c.Send(spec)
	}
	question := send(general, discordtest.MessageSpec{Author: ada, Content: "Did anyone else hear the foghorn stop at midnight?"})
	send(general, discordtest.MessageSpec{Author: kenji, Content: "Yes, the compressor belt snapped.", ReplyTo: question})
	send(general, discordtest.MessageSpec{Author: kenji, Content: "Here is the log.", Files: []discordtest.File{
		discordtest.TextFile("night-watch.txt", "23:58 pressure falling\n00:04 foghorn silent\n00:31 spare belt fitted\n"),
	}})
	send(keepers, discordtest.MessageSpec{Author: noor, Content: "Between us: a new foghorn would cost the whole year's budget."})
	send(general, discordtest.MessageSpec{Author: noor, Fields: `{"poll":{"question":{"text":"When do we test the foghorn?"},` +
		`"answers":[{"answer_id":1,"poll_media":{"text":"Friday"}},{"answer_id":2,"poll_media":{"text":"Sunday"}}]}}`})
}
