package merged

import (
	"database/sql"
	"slices"

	"guildpipe/lib/archive/messages"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/stamp"
)

// change is the source's news about one key: a row, or with no listings its withdrawal.
type change struct {
	*Incoming
	listings int64
}

func (c change) withdrawal() bool { return c.listings == 0 }

// contest is everything known about one row.
type contest struct {
	change
	table    *publication.Table
	stored   *stored // nil if the archive has none
	versions []*version
}

// settleAll applies changes, which are sorted and have distinct keys.
func (m *Merger) settleAll(t *publication.Table, changes []change) error {
	keys := make([]Key, len(changes))
	for i, c := range changes {
		keys[i] = c.Key
	}
	rows, err := readStored(m.tx, t, keys)
	if err != nil {
		return err
	}
	ledger, err := m.entries(t, keys)
	if err != nil {
		return err
	}
	if t == publication.Mentions {
		if err := m.dropOutdatedMentions(changes, rows); err != nil {
			return err
		}
	}
	entries := make([]entry, 0, len(changes))
	for _, c := range changes {
		if entries, err = m.settle(&contest{change: c, table: t, stored: rows[c.Key]}, ledger[c.Key], entries); err != nil {
			return err
		}
	}
	if err := m.insertEntries(t, entries); err != nil {
		return err
	}
	return m.flush(t)
}

// settle stores the winner of one contest, and appends the row's new ledger entries to next.
func (m *Merger) settle(c *contest, before []*entry, next []entry) ([]entry, error) {
	if len(before) > 0 {
		if err := m.deleteEntries(c.table, c.Key); err != nil {
			return nil, err
		}
	}
	if err := m.gather(c, before); err != nil {
		return nil, err
	}
	m.applyChange(c)
	o := decide(c.versions, m.now)
	if !hasOrigin(c.table) {
		o.origin = message.Collected // As readStored has it.
	}
	if c.stored != nil && deleted(c.stored.row) && (o.row.Values == nil || !deleted(o.row)) {
		if err := m.keepOwnDeletion(c, &o); err != nil {
			return nil, err
		}
	}
	return c.appendEntries(next, o), m.store(c, o)
}

// gather finds each party's version. The stored row is one of them: that of the
// source that the ledger says is shown, unless the archive has since collected the row.
func (m *Merger) gather(c *contest, entries []*entry) error {
	var shown, own *entry
	for _, e := range entries {
		if e.own() {
			own = e
			continue
		}
		if c.versions = append(c.versions, &e.version); e.shown.Valid {
			shown = e
		}
	}
	if c.stored == nil {
		return nil
	}
	collected := !c.stored.origin.Merged() && (shown == nil || shown.shown.V != digest(c.stored.row, c.stored.origin))
	if c.table == publication.Mentions {
		var err error
		if collected, err = m.mentionStays(c, collected); err != nil {
			return err
		}
	}
	if collected {
		c.versions = append(c.versions, ownVersion(c.stored.row, c.stored.origin))
		return nil
	}
	if own != nil {
		c.versions = append(c.versions, &own.version)
	}
	if shown != nil && shown.row.Values == nil {
		shown.row = c.stored.row
	}
	return nil
}

func (m *Merger) applyChange(c *contest) {
	i := slices.IndexFunc(c.versions, func(v *version) bool { return v.source == m.source.id })
	switch {
	case c.withdrawal():
		c.versions = slices.Delete(c.versions, i, i+1)
	case i < 0:
		c.versions = append(c.versions, &version{m.source.id, m.origins[m.source.id], c.listings, c.row})
	default:
		c.versions[i].row = c.row
		c.versions[i].listings += c.listings
	}
}

// appendEntries keeps on standby each version that is not the stored row and
// could become it. One that loses to the archive's own never can, since that is
// never withdrawn.
func (c *contest) appendEntries(entries []entry, o outcome) []entry {
	ownStands := o.by != nil && o.by.own()
	for _, v := range c.versions {
		e := entry{version: *v, key: c.Key}
		if v == o.by {
			e.shown = sql.Null[int64]{V: digest(o.row, o.origin), Valid: true}
		}
		if ownStands || v == o.by && slices.Equal(v.row.Values, o.row.Values) {
			e.row = publication.Row{}
		}
		if !ownStands || !v.own() {
			entries = append(entries, e)
		}
	}
	return entries
}

// keepOwnDeletion upholds a deletion that this archive saw for itself, which no
// source's update or withdrawal undoes.
func (m *Merger) keepOwnDeletion(c *contest, o *outcome) error {
	seen, err := m.sawDeletion(c.stored.row)
	switch {
	case err != nil || !seen:
		return err
	case o.row.Values != nil:
		o.row = with(o.row, c.stored.row, deletionColumns)
	case c.table == publication.Messages:
		return m.tx.Do(`INSERT OR IGNORE INTO guildpipe_early_deletions (message_id, deleted_at) VALUES (?, ?)`,
			c.stored.row.Text("id"), c.stored.row.Text("deleted_at"))
	}
	return nil
}

func (m *Merger) sawDeletion(row publication.Row) (bool, error) {
	if row.Table != publication.Messages {
		check, err := stateRow(row).Observed(m.tx)
		return check.At.Equal(stamp.Parse(row.Text("deleted_at"))), err
	}
	keys := []Key{{ID: row.ID("id").Int()}}
	events, err := readStored(m.tx, publication.Events, keys)
	if err != nil {
		return false, err
	}
	ledger, err := m.entries(publication.Events, keys)
	for key, event := range events {
		supplied := slices.ContainsFunc(ledger[key], func(e *entry) bool { return e.shown.Valid })
		if event.row.Text("event_type") == string(messages.Deleted) && !supplied {
			return true, err
		}
	}
	return false, err
}
