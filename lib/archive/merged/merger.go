package merged

import (
	"context"
	"slices"
	"time"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/stamp"
)

// Count is what a merge did to one table.
type Count struct {
	Table                     string
	Added, Changed, Withdrawn int64
}

func (c Count) changed() bool { return c.Added+c.Changed+c.Withdrawn > 0 }

// Merger applies one source's changes within one transaction. For each table,
// in the order of publication.Tables, call Put and Unlist, and then Finish.
type Merger struct {
	tx        *db.Tx
	now       time.Time
	source    *Source
	origins   map[int64]message.Origin // of each source's rows
	messages  *messages.Writer
	counts    map[*publication.Table]*Count
	fresh     []publication.Row // to insert into any table but messages
	reworded  []Key             // contested messages whose mentions are to be reviewed
	unindexed int               // see indexBatch
	// channelClocks holds the updated_at of each channel written, by id.
	channelClocks map[string]string
}

// Write runs fn in a transaction that is set up for a Merger. Withdrawn rows are
// overwritten, not left in the file's free pages. Rows arrive in key order, so
// a small cache serves.
func Write(ctx context.Context, d *db.DB, fn func(*db.Tx) error) error {
	if err := d.Pragma(ctx, `PRAGMA secure_delete = ON; PRAGMA cache_size = -12288`); err != nil {
		return err
	}
	return d.Write(ctx, fn)
}

// Begin records the source as it now is.
func Begin(tx *db.Tx, source *Source, now time.Time) (*Merger, error) {
	m := &Merger{
		tx: tx, now: now, source: source, origins: map[int64]message.Origin{}, messages: messages.NewWriter(tx, now),
		counts: map[*publication.Table]*Count{}, channelClocks: map[string]string{},
	}
	for _, t := range publication.Tables {
		m.counts[t] = &Count{Table: t.Name}
	}
	known, err := Sources(tx)
	if err != nil {
		return nil, err
	}
	source.MergedAt = stamp.Format(now)
	if err := source.save(tx); err != nil {
		return nil, err
	}
	for _, s := range append(known, *source) {
		if m.origins[s.id] = message.MergedFull; s.PublicOnly {
			m.origins[s.id] = message.MergedPublic
		}
	}
	return m, nil
}

// Counts returns the tables that have changed.
func (m *Merger) Counts() []Count {
	var changed []Count
	for _, t := range publication.Tables {
		if c := *m.counts[t]; c.changed() {
			changed = append(changed, c)
		}
	}
	return changed
}

// Put takes lines that are new in the source. Of two with one key, the later stands.
func (m *Merger) Put(t *publication.Table, batch []Incoming) error {
	slices.SortStableFunc(batch, func(a, b Incoming) int { return a.compare(b.Key) })
	changes := make([]change, 0, len(batch))
	for i := range batch {
		if last := len(changes) - 1; last >= 0 && changes[last].Key == batch[i].Key {
			changes[last] = change{&batch[i], put, changes[last].listings + 1}
		} else {
			changes = append(changes, change{&batch[i], put, 1})
		}
		if err := m.fillGuild(batch[i].row); err != nil {
			return err
		}
	}
	return m.settleAll(t, changes)
}

// fillGuild gives a message's guild to a row of it that has none, and no known channel.
func (m *Merger) fillGuild(row publication.Row) error {
	if hasOrigin(row.Table) || row.Text("guild_id") != "" {
		return nil
	}
	var guild string
	_, err := m.tx.Get(`SELECT guild_id FROM messages WHERE id = ?`, row.Text("message_id")).Scan(&guild)
	row.SetText("guild_id", guild)
	return err
}

// Finish withdraws the rows of a table that the source no longer lists.
func (m *Merger) Finish(t *publication.Table) error {
	for {
		keys, err := m.unlisted(t)
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			break
		}
		if err := m.settleAll(t, changesFor(keys, withdraw)); err != nil {
			return err
		}
	}
	switch {
	case t == publication.Messages:
		return m.messages.Flush()
	case t == publication.Channels && m.counts[t].changed():
		return m.decideScope()
	}
	return nil
}

// decideScope applies the archive's own policy to the channels. Deciding a row
// that has just arrived is no change to it, so its clock stays the source's.
func (m *Merger) decideScope() error {
	if err := catalog.Redecide(m.tx, m.now); err != nil {
		return err
	}
	for id, at := range m.channelClocks {
		if err := m.tx.Do(`UPDATE channels SET updated_at = ?1 WHERE id = ?2 AND updated_at != ?1`, at, id); err != nil {
			return err
		}
	}
	return nil
}

// Forget withdraws every row of the source, and the record of it.
func (m *Merger) Forget() error {
	if err := m.UnlistAll(); err != nil {
		return err
	}
	for _, t := range publication.Tables {
		if err := m.Finish(t); err != nil {
			return err
		}
	}
	return m.tx.Do(`DELETE FROM guildpipe_sources WHERE id = ?`, m.source.id)
}
