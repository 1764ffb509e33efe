package discordtest

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"guildpipe/lib/snowflake"
)

// history makes the generated messages of one channel.
type history struct {
	*population
	channel *Channel
	private bool
	ids     []int64 // as generated: deletions do not change it
}

func (h *history) message(id int64) *Message {
	m, d := h.plain(id)
	switch roll := d.below(1000); {
	case roll < 150:
		if i, _ := slices.BinarySearch(h.ids, id); i > 0 {
			m.replyTo = h.ids[max(0, i-1-d.below(3))]
		}
	case roll < 230:
		m.embeds = h.embeds(&d)
	case roll < 290:
		m.files = []*file{{id: id + 1, File: File{Name: h.word(&d) + ".png", Type: "image/png", Body: "\x89PNG\r\n\x1a\n", Size: 9000 + d.below(900000)}}}
	case roll < 295:
		m.files = []*file{{id: id + 1, File: TextFile(h.word(&d)+".txt", h.text(&d, 60)+"\n"+h.text(&d, 60)+"\n")}}
	case roll < 305:
		h.forward(m, &d)
	case roll < 310:
		m.poll = h.pollField(&d, id)
	case roll < 315:
		m.content, m.mentions, m.roles, m.flags, m.components = "", nil, nil, componentsFlag, h.componentTree(&d)
	}
	return m
}

// plain makes the part of a message that refers to no other.
func (h *history) plain(id int64) (*Message, dice) {
	d := dice(h.seed ^ mix(uint64(id)))
	m := &Message{ID: snowflake.FromInt(id), Channel: h.channel, id: id, author: h.authors[d.skewed(len(h.authors))]}
	if h.private && d.below(4) == 0 {
		m.author = h.insider
	}
	m.content = h.text(&d, 3+d.below(12)+d.skewed(90))
	switch roll := d.below(100); {
	case roll < 10:
		m.mentions = []*Member{h.authors[d.skewed(len(h.authors))]}
		m.content = "<@" + string(m.mentions[0].ID) + "> " + m.content
	case roll < 11:
		m.roles = []*Role{h.role}
		m.content = "<@&" + string(h.role.ID) + "> " + m.content
	case roll < 16:
		m.content += " " + beyondASCII[d.below(len(beyondASCII))]
	case roll < 20:
		m.content += "\n" + h.sentence(&d, 8)
	}
	if d.below(25) == 0 {
		m.editedAt = snowflake.TimeOf(id).Add(time.Duration(1+d.below(600)) * time.Second)
	}
	if d.below(7) == 0 {
		count := strconv.Itoa(1 + d.skewed(30))
		m.reactions = `,"reactions":[{"emoji":{"id":null,"name":"👍"},"count":` + count +
			`,"count_details":{"burst":0,"normal":` + count + `},"burst_colors":[],"me_burst":false,"me":false}]`
	}
	return m, d
}

// text is a sentence that carries the canary if the channel is not public.
func (h *history) text(d *dice, words int) string {
	if h.private {
		return h.sentence(d, words) + " " + Canary
	}
	return h.sentence(d, words)
}

func (h *history) forward(m *Message, d *dice) {
	source := h.sources[d.below(len(h.sources))]
	i, _ := slices.BinarySearch(source.ids, m.id)
	if i == 0 {
		return
	}
	m.forwarded, _ = source.plain(source.ids[i-1])
	m.content, m.mentions, m.roles, m.editedAt, m.flags = "", nil, nil, time.Time{}, forwardFlag
}

// The generated words need no escapes, so %q gives JSON in what follows.

func (h *history) embeds(d *dice) string {
	return fmt.Sprintf(`[{"type":"rich","url":"https://example.com/%s","title":%q,"description":%q,"color":3447003,`+
		`"author":{"name":%q},"fields":[{"name":%q,"value":%q,"inline":true}],"footer":{"text":%q}}]`,
		h.word(d), h.text(d, 5), h.text(d, 30), h.word(d), h.word(d), h.text(d, 4), h.text(d, 3))
}

func (h *history) pollField(d *dice, id int64) string {
	return fmt.Sprintf(`,"poll":{"question":{"text":%q},"answers":[{"answer_id":1,"poll_media":{"text":%q}},`+
		`{"answer_id":2,"poll_media":{"text":%q}}],"expiry":%q,"allow_multiselect":false,"layout_type":1,`+
		`"results":{"answer_counts":[{"id":1,"count":%d,"me_voted":false}],"is_finalized":true}}`,
		h.text(d, 5), h.text(d, 2), h.text(d, 2), timestamp(snowflake.TimeOf(id).Add(24*time.Hour)), 1+d.below(40))
}

func (h *history) componentTree(d *dice) string {
	return fmt.Sprintf(`[{"type":17,"id":1,"accent_color":null,"spoiler":false,"components":[`+
		`{"type":9,"id":2,"components":[{"type":10,"id":3,"content":%q}],`+
		`"accessory":{"type":2,"id":4,"style":5,"label":%q,"url":"https://example.com/%s"}},`+
		`{"type":12,"id":5,"items":[{"media":{"id":"1","url":"https://example.com/a.png","proxy_url":"https://example.com/a.png"},`+
		`"description":%q,"spoiler":false}]}]}]`,
		h.text(d, 20), h.text(d, 2), h.word(d), h.text(d, 4))
}
