package crawl

import (
	"fmt"
	"math"

	"guildpipe/lib/discord"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// page is what a source needs to know of a page of messages. Reading each
// message in full is left to the later stages.
type page struct {
	raw             string
	ids             []snowflake.ID // one for each message in raw; "" if it has none
	size            int            // as Discord sent it
	lowest, highest int64
	files           []message.Attachment // the eligible ones
	// unfit holds the messages left out of raw because no record could carry them.
	unfit map[snowflake.ID]error
}

// readPage reads the answer to a request for a channel's messages above after.
// It refuses one that cannot be that answer, since it would prove a false range.
func readPage(reply discord.Reply, channel snowflake.ID, after int64) (page, error) {
	p := page{raw: reply.Raw, lowest: math.MaxInt64}
	var kept []string
	ours := false
	for _, entry := range reply.Elements() {
		p.size++
		id := message.IDOf(entry.Get("id").Result())
		if n := id.Int(); n > 0 {
			p.lowest, p.highest = min(p.lowest, n), max(p.highest, n)
		}
		ours = ours || id != "" && isIn(entry, channel)
		if reply.Flawed {
			if err := discord.Fit(entry.Raw); err != nil {
				if p.unfit == nil {
					p.unfit = map[snowflake.ID]error{}
				}
				p.unfit[id] = err
				continue
			}
			kept = append(kept, entry.Raw)
		}
		p.ids = append(p.ids, id)
		p.files = append(p.files, message.EligibleFiles(entry)...)
	}
	switch _, nameless := p.unfit[""]; {
	case p.size > 0 && !ours:
		return p, &discord.BodyError{Problem: fmt.Sprintf("the page holds no message of channel %s", channel)}
	case p.lowest <= after:
		return p, errRepeats
	case nameless:
		return p, p.unfit[""]
	case reply.Flawed:
		p.raw = jsontext.Array(kept)
	}
	return p, nil
}

// isIn gives the benefit of the doubt to a message that names no channel, which
// load rejects on its own.
func isIn(entry jsontext.Value, channel snowflake.ID) bool {
	named := message.IDOf(entry.Get("channel_id").Result())
	return named == channel || named == ""
}
