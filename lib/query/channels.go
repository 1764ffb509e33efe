package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/export"
	"guildpipe/lib/archive/find"
	"guildpipe/lib/archive/report"
	"guildpipe/lib/channel"
	"guildpipe/lib/display"
	"guildpipe/lib/public"
	"guildpipe/lib/publication"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// A channelLine is all that is said about one channel.
type channelLine struct {
	*catalog.Channel
	guild    string
	depth    int
	whyScope string
	private  public.Reason
	history  report.History
	messages int64
}

// Channels writes each channel's scope, visibility and coverage, in the order
// of Discord's sidebar. Of the selection only guilds and channels count.
func (r *Reader) Channels(ctx context.Context, s Selection, threads bool) error {
	return r.DB.Read(ctx, func(tx *db.Tx) error {
		f, err := s.filter(tx)
		if err != nil {
			return err
		}
		lines, err := readChannels(tx)
		if err != nil {
			return err
		}
		lines = slices.DeleteFunc(lines, func(l *channelLine) bool {
			return !f.Guilds.Admits(l.GuildID) || !f.Channels.Admits(l.ID) || !threads && l.Kind.IsThread()
		})
		if r.Out.Format == display.Table {
			return r.channelTable(lines)
		}
		return r.channelRows(lines)
	})
}

func readChannels(tx *db.Tx) ([]*channelLine, error) {
	channels, errChannels := catalog.Channels(tx)
	visibility, errVisibility := export.Catalog(tx)
	histories, errHistories := report.Histories(tx)
	counts, errCounts := report.MessageCounts(tx)
	if err := cmp.Or(errChannels, errVisibility, errHistories, errCounts); err != nil {
		return nil, err
	}
	rule, names := catalog.NewScope(tx), find.NewNames(tx)
	lines := make(map[snowflake.ID]*channelLine, len(channels))
	for _, c := range channels {
		verdict, err := rule.Decide(c.ID)
		if err != nil {
			return nil, err
		}
		lines[c.ID] = &channelLine{
			Channel: c, guild: names.Guild(c.GuildID), whyScope: verdict.Why, messages: counts[c.ID],
			private: visibility.Decide(c.ID, publication.Filter{PublicOnly: true}),
		}
	}
	for _, h := range histories {
		lines[h.ID].history = h
	}
	return asTree(lines), names.Err()
}

// asTree puts each channel after its parent. One whose ancestry is broken is a root.
func asTree(lines map[snowflake.ID]*channelLine) []*channelLine {
	rank := func(l *channelLine) (category, position int64) {
		if l.Kind == channel.Category {
			category = 1
		}
		if l.Position != nil {
			position = *l.Position
		}
		return category, position
	}
	all := slices.SortedFunc(maps.Values(lines), func(a, b *channelLine) int {
		aCategory, aPosition := rank(a)
		bCategory, bPosition := rank(b)
		return cmp.Or(strings.Compare(a.guild, b.guild), cmp.Compare(a.GuildID, b.GuildID),
			cmp.Compare(aCategory, bCategory), cmp.Compare(aPosition, bPosition), snowflake.Compare(a.ID, b.ID))
	})
	children := map[snowflake.ID][]*channelLine{}
	for _, l := range all {
		children[l.ParentID] = append(children[l.ParentID], l)
	}
	var tree []*channelLine
	placed := map[snowflake.ID]bool{}
	var place func(l *channelLine, depth int)
	place = func(l *channelLine, depth int) {
		if placed[l.ID] {
			return
		}
		placed[l.ID], l.depth, tree = true, depth, append(tree, l)
		for _, child := range children[l.ID] {
			place(child, depth+1)
		}
	}
	for _, l := range all {
		if lines[l.ParentID] == nil {
			place(l, 0)
		}
	}
	for _, l := range all { // Those in a cycle.
		place(l, 0)
	}
	return tree
}

func (r *Reader) channelRows(lines []*channelLine) error {
	rows := r.Out.Rows("id", "guild_id", "guild", "parent_id", "kind", "name", "deleted_at", "scope", "scope_reason",
		"public", "public_reason", "messages", "coverage", "covered_through", "oldest_read_at", "unavailable", "thread_list_unavailable")
	for _, l := range lines {
		var through, readAt string
		if l.history.Through > 0 {
			through = stamp.Format(snowflake.TimeOf(l.history.Through))
		}
		if l.history.ReadAt.Unix() > 0 {
			readAt = stamp.Format(l.history.ReadAt)
		}
		err := rows.Write(display.Text(l.ID), display.Text(l.GuildID), display.Optional(l.guild), display.Optional(l.ParentID),
			display.Text(l.Kind), display.Text(l.Name), display.Optional(stamp.Format(l.DeletedAt)),
			display.Text(l.Scope), display.Optional(l.whyScope), display.Bool(l.private == ""), display.Optional(l.private),
			display.Int(l.messages), display.Optional(l.history.Coverage), display.Optional(through), display.Optional(readAt),
			display.Optional(l.history.Refusal), display.Optional(l.history.ThreadRefusal))
		if err != nil {
			return err
		}
	}
	return rows.Close()
}

// channelTable shows ids and kinds only where there is room for them.
func (r *Reader) channelTable(lines []*channelLine) error {
	columns := []string{"channel", "messages", "collection", "public", "kind", "id"}
	if width := r.Out.Screen.Width; width > 0 && width < widest {
		columns = columns[:4]
	}
	rows := r.Out.Rows(columns...)
	several := len(lines) > 0 && lines[0].GuildID != lines[len(lines)-1].GuildID
	for i, l := range lines {
		depth := l.depth
		if several {
			depth++
		}
		if several && (i == 0 || lines[i-1].GuildID != l.GuildID) {
			heading := []display.Value{display.Text(cmp.Or(l.guild, string(l.GuildID))), 4: display.Text("guild"), display.Text(l.GuildID)}
			if err := rows.Write(heading[:len(columns)]...); err != nil {
				return err
			}
		}
		if err := rows.Write(l.cells(depth)[:len(columns)]...); err != nil {
			return err
		}
	}
	return rows.Close()
}

func (l *channelLine) cells(depth int) []display.Value {
	name, visibility, messages := cmp.Or(l.Name, string(l.ID)), "yes", display.Int(l.messages)
	switch {
	case l.Kind.IsThread():
		name = "› " + name
	case l.Kind != channel.Category:
		name = "#" + name
	}
	if l.private == public.OutOfScope {
		visibility = "no: " + cmp.Or(l.whyScope, string(l.private))
	} else if l.private != "" {
		visibility = "no: " + string(l.private)
	}
	if !l.Kind.HoldsMessages() {
		messages = display.Value{}
	}
	collection := string(l.history.Coverage)
	if l.Scope != scope.Allowed {
		collection = string(l.Scope)
	} else if l.history.Coverage == report.Unread {
		collection = "not read"
	}
	return []display.Value{display.Text(strings.Repeat(indent, depth) + name), messages,
		display.Text(collection), display.Text(visibility), display.Text(l.Kind), display.Text(l.ID)}
}
