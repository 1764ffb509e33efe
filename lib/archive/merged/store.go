package merged

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/messages"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/search"
)

// store makes the archive hold an outcome.
func (m *Merger) store(c *contest, o outcome) error {
	count := m.counts[c.table]
	if c.table == publication.Messages {
		m.unindexed += len(c.terms) + 64
	}
	switch {
	case c.stored == nil && o.row.Values == nil:
		return nil
	case c.stored == nil:
		count.Added++
		return m.insert(c, o)
	case o.row.Values == nil:
		count.Withdrawn++
		return m.remove(c)
	case c.stored.origin == o.origin && slices.Equal(c.stored.row.Values, o.row.Values):
		return nil
	}
	count.Changed++
	if c.table == publication.Messages {
		return m.updateMessage(c, o)
	}
	return m.update(c, o)
}

func (m *Merger) insert(c *contest, o outcome) error {
	if c.table != publication.Messages {
		m.fresh = append(m.fresh, o.row)
		return m.noteCatalog(o)
	}
	row, terms := c.message, c.terms
	if !slices.Equal(o.row.Values, c.row.Values) {
		row = new(o.row.Message())
		terms = search.Terms(row)
	}
	_, err := m.messages.Insert(row, terms, o.origin)
	return err
}

// noteCatalog records what goes with a guild, channel or member row.
func (m *Merger) noteCatalog(o outcome) error {
	if !hasOrigin(o.row.Table) {
		return nil
	}
	if o.row.Table == publication.Channels {
		m.channelClocks[strings.Clone(o.row.Text("id"))] = strings.Clone(o.row.Text("updated_at"))
	}
	return stateRow(o.row).SetOrigin(m.tx, o.origin)
}

func (m *Merger) updateMessage(c *contest, o outcome) error {
	old, err := m.messages.Get(c.stored.row.ID("id"))
	if err != nil {
		return err
	}
	row := o.row.Message()
	if err := m.messages.Replace(old, &row, o.origin, c.action == withdraw || redacted(old, &row, o.origin)); err != nil {
		return err
	}
	if len(c.versions) > 1 || c.action == withdraw {
		m.reworded = append(m.reworded, c.Key)
	} else if !m.source.Withdraws {
		return m.dropEditedMentions(c.stored.row, o.row)
	}
	return nil
}

// redacted reports whether a source's next version of a message takes text back,
// rather than only editing it.
func redacted(old *messages.Stored, next *message.Row, origin message.Origin) bool {
	switch {
	case !old.Origin.Merged():
		return false
	case quotes(&old.Row) && !quotes(next):
		return true
	}
	// A public row that changes with no edit has lost a part, or its whole text.
	return origin == message.MergedPublic && (next.DeletedAt != "" || next.EditedAt == old.EditedAt)
}

func quotes(row *message.Row) bool {
	return gjson.Get(row.Raw, "referenced_message").IsObject() || gjson.Get(row.Raw, "message_snapshots.0").Exists()
}

func (m *Merger) update(c *contest, o outcome) error {
	if old := c.stored.row; c.table == publication.Attachments && c.action == put && old.Text("text_content") != o.row.Text("text_content") {
		of := &message.Row{ID: old.ID("message_id"), GuildID: old.ID("guild_id"), ChannelID: old.ID("channel_id")}
		if err := messages.RetainText(m.tx, of, old.ID("attachment_id"), old.Text("text_content"), old.Text("text_succeeded_at"), m.now); err != nil {
			return err
		}
	}
	names := sharedColumns(c.table)
	if err := m.tx.Do(`UPDATE `+c.table.Name+` SET `+strings.Join(names, " = ?, ")+` = ? WHERE rowid = ?`,
		append(appendShared(nil, o.row), c.stored.rowid)...); err != nil {
		return err
	}
	return m.noteCatalog(o)
}

func (m *Merger) remove(c *contest) error {
	row := c.stored.row
	if c.table == publication.Messages {
		return m.messages.Remove(&messages.Stored{Row: row.Message(), Origin: c.stored.origin})
	}
	if err := m.tx.Do(`DELETE FROM `+c.table.Name+` WHERE rowid = ?`, c.stored.rowid); err != nil {
		return err
	}
	if c.table == publication.Events || c.table == publication.Mentions {
		return nil
	}
	return stateRow(row).Forget(m.tx)
}

// indexBatch is about how many bytes of search terms wait in memory. The index
// writes a segment for each batch and must merge them later, so few are best.
const indexBatch = 6 << 20

// flush writes the rows that insert has buffered.
func (m *Merger) flush(t *publication.Table) error {
	if t == publication.Messages {
		flush := m.messages.FlushRows
		if m.unindexed > indexBatch {
			flush, m.unindexed = m.messages.Flush, 0
		}
		if err := flush(); err != nil {
			return err
		}
		return m.reviewMentions()
	}
	fresh := m.fresh
	m.fresh = nil
	return m.tx.Insert(`INSERT OR FAIL INTO `+t.Name+` (`+strings.Join(sharedColumns(t), ", ")+`)`, len(fresh),
		func(args []any, i int) []any { return appendShared(args, fresh[i]) })
}

// sharedColumns names the columns that a merge writes.
func sharedColumns(t *publication.Table) []string {
	var names []string
	for _, c := range t.Columns {
		if !local(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

// appendShared appends a row's values of sharedColumns.
func appendShared(args []any, row publication.Row) []any {
	for i, c := range row.Table.Columns {
		switch value := row.Values[i]; {
		case local(c):
		case value.Null:
			args = append(args, nil)
		case c.Type == publication.Integer:
			args = append(args, value.Int)
		default:
			args = append(args, value.Text)
		}
	}
	return args
}
