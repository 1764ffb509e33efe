package merged

import (
	"database/sql"
	"slices"

	"guildpipe/lib/archive/messages"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/stamp"
)

// action is why a row is being settled.
type action int

const (
	put      action = iota // the source lists it anew
	withdraw               // the source no longer lists it
	review                 // its message has changed
)

// change is the news about one key. Only a put has a row and listings.
type change struct {
	*Incoming
	action   action
	listings int64
}

func changesFor(keys []Key, a action) []change {
	changes := make([]change, len(keys))
	for i, key := range keys {
		changes[i] = change{Incoming: &Incoming{Key: key}, action: a}
	}
	return changes
}

// contest is everything known about one row.
type contest struct {
	change
	table    *publication.Table
	stored   *stored // nil if the archive has none
	owner    *owner  // for a mention of a contested message
	versions []*version
}

// read returns the archive's rows and ledger entries for keys, which are sorted. It may return others too.
func (m *Merger) read(t *publication.Table, keys []Key) (map[Key]*stored, map[Key][]*entry, error) {
	rows, err := readStored(m.tx, t, keys)
	if err != nil {
		return nil, nil, err
	}
	ledger, err := m.entries(t, keys)
	return rows, ledger, err
}

// settleAll applies changes, which are sorted and have distinct keys.
func (m *Merger) settleAll(t *publication.Table, changes []change) error {
	keys := make([]Key, len(changes))
	for i, c := range changes {
		keys[i] = c.Key
	}
	rows, ledger, err := m.read(t, keys)
	var owners map[int64]*owner
	if t == publication.Mentions && err == nil {
		owners, err = m.owners(keys)
	}
	entries := make([]entry, 0, len(changes))
	for i := 0; i < len(changes) && err == nil; i++ {
		c := contest{change: changes[i], table: t, stored: rows[keys[i]], owner: owners[keys[i].ID]}
		entries, err = m.settle(&c, ledger[c.Key], entries)
	}
	if err != nil {
		return err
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
	c.gather(before)
	m.applyChange(c)
	rivals := c.versions
	if c.owner != nil {
		rivals = slices.DeleteFunc(slices.Clone(rivals), func(v *version) bool { return c.owner.outdates(c.Key, v) })
	}
	o := decide(rivals, m.now)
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

// gather finds each party's version, and returns the source of the stored row.
// That is the one that the ledger says is shown, unless the archive has since
// collected the row: then it is 0.
func (c *contest) gather(entries []*entry) (shownBy int64) {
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
	// A merged row that no source shows is from a publication that discrawl applied.
	if s := c.stored; s != nil && (!s.origin.Merged() || shown == nil) &&
		(shown == nil || shown.shown.V != digest(s.row, s.origin) || c.owner != nil && c.owner.claims(c.Key)) {
		c.versions = append(c.versions, ownVersion(s.row, s.origin))
		return 0
	}
	// An own version with no stored row was deleted by the archive, unless it is a mention that waits.
	if own != nil && (c.stored != nil || c.table == publication.Mentions) {
		c.versions = append(c.versions, &own.version)
	}
	if shown == nil || c.stored == nil {
		return 0
	}
	if shown.row.Values == nil {
		shown.row = c.stored.row
	}
	return shown.source
}

func (m *Merger) applyChange(c *contest) {
	i := slices.IndexFunc(c.versions, func(v *version) bool { return v.source == m.source.id })
	switch {
	case c.action == review:
	case c.action == withdraw:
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
	events, ledger, err := m.read(publication.Events, []Key{{ID: row.ID("id").Int()}})
	for key, event := range events {
		supplied := slices.ContainsFunc(ledger[key], func(e *entry) bool { return e.shown.Valid })
		if event.row.Text("event_type") == string(messages.Deleted) && !supplied {
			return true, err
		}
	}
	return false, err
}
