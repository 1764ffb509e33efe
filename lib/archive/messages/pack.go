package messages

import (
	"guildpipe/lib/archive/db"
	"guildpipe/lib/message"
)

// SQLite appends rows to a page until the next one does not fit, which leaves
// half a message unused on every page: 6% of the archive. A packer swaps nearby
// rows so that pages come out full. It only guesses at SQLite's layout (see
// "B-tree Pages" in its file format), and a wrong guess costs only that space.
//
// It cannot know how full the table's last page is, but SQLite's page breaks
// drift until they meet the packer's, and from then on stay with them.
type packer struct{ used int }

const (
	pageCapacity = db.PageSize - 8 // less the page's header
	lookahead    = 32
)

// cellSize is a slight overestimate of the bytes that a row takes on its page.
func cellSize(r *message.Row) int {
	const overhead = 2 + 2 + 4 + 18 + 4 + 2 // pointer, length, rowid, header, its long entries, integers
	return overhead + len(r.ID) + len(r.GuildID) + len(r.ChannelID) + len(r.AuthorID) + len(r.CreatedAt) + len(r.EditedAt) +
		len(r.DeletedAt) + len(r.Content) + len(r.Normalized) + len(r.ReplyTo) + len(r.Raw) + len(r.UpdatedAt) + len(r.Parts)
}

func (p *packer) pack(rows []keyed[*Stored]) {
	sizes := make([]int, len(rows))
	for i, row := range rows {
		sizes[i] = cellSize(&row.value.Row)
	}
	first := 0 // the first row of the page being filled
	for next := range rows {
		if p.used+sizes[next] > pageCapacity {
			free, gain, out, in := pageCapacity-p.used, 0, next, next
			for i := first; i < next; i++ {
				for j := next; j < min(next+lookahead, len(rows)); j++ {
					if more := sizes[j] - sizes[i]; gain < more && more <= free {
						gain, out, in = more, i, j
					}
				}
			}
			rows[out], rows[in], sizes[out], sizes[in] = rows[in], rows[out], sizes[in], sizes[out]
			p.used, first = 0, next
		}
		p.used += sizes[next]
	}
}
