package find

import (
	"container/heap"
	"database/sql"
	"strconv"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// Both sizes start small and double, so that the first message comes at once.
const (
	maxKeysHeld = 1 << 18 // by all channels together
	maxBatch    = 1024    // rows fetched by one statement
)

// listed reads messages from the table alone. No index orders all of them by
// id, so it merges the channels, which an index does order.
func listed(tx *db.Tx, f *Filter, order Order) Rows {
	return func(yield func(*message.Row, error) bool) {
		m, err := newMerger(tx, f, order)
		for size := 16; err == nil && m.Len() > 0; size = min(2*size, maxBatch) {
			var batch string
			if batch, err = m.take(size); err != nil {
				break
			}
			for row, err := range scan(tx.Get(`SELECT `+messages.Columns+` FROM (SELECT value FROM json_each(?))
				CROSS JOIN messages m ON m.rowid = value`, batch), f.Admits) {
				if !yield(row, err) || err != nil {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// usedChannels returns every channel_id of the messages table, by one seek each.
func usedChannels(tx *db.Tx) ([]snowflake.ID, error) {
	return db.Column[snowflake.ID](tx.Get(`WITH RECURSIVE used(id) AS (
			SELECT min(channel_id) FROM messages
			UNION ALL
			SELECT (SELECT min(channel_id) FROM messages WHERE channel_id > used.id) FROM used WHERE id IS NOT NULL)
		SELECT id FROM used WHERE id IS NOT NULL`))
}

type key struct{ id, rowid int64 }

// A cursor holds the next few keys of one channel.
type cursor struct {
	channel snowflake.ID
	keys    []key
	asked   int // how many keys were last asked for
	spent   bool
}

// A merger is a heap of the cursors that have keys left.
type merger struct {
	tx      *db.Tx
	ids     snowflake.Range
	order   Order
	cursors []*cursor
}

func newMerger(tx *db.Tx, f *Filter, order Order) (m *merger, err error) {
	m = &merger{tx: tx, ids: f.IDs, order: order}
	channels := f.Channels
	if len(channels) == 0 {
		if channels, err = usedChannels(tx); err != nil {
			return nil, err
		}
	}
	for _, id := range channels {
		c := &cursor{channel: id}
		if err := m.fill(c, m.ids); err != nil {
			return nil, err
		}
		if len(c.keys) > 0 {
			m.cursors = append(m.cursors, c)
		}
	}
	heap.Init(m)
	return m, nil
}

func (m *merger) fill(c *cursor, ids snowflake.Range) error {
	c.asked = max(min(2*c.asked, maxKeysHeld/(m.Len()+1)), 4)
	c.keys = make([]key, 0, c.asked)
	var k key
	err := m.tx.Get(`SELECT CAST(id AS INTEGER), rowid FROM messages INDEXED BY guildpipe_messages_by_channel
		WHERE channel_id = ? AND CAST(id AS INTEGER) BETWEEN ? AND ? ORDER BY CAST(id AS INTEGER) `+string(m.order),
		string(c.channel), ids.Low, ids.High).Each(func(rows *sql.Rows) error {
		previous := k.id
		if err := rows.Scan(&k.id, &k.rowid); err != nil {
			return err
		}
		// Ids that are not numbers are equal here, and must come in one reading.
		if len(c.keys) >= c.asked && k.id != previous {
			return db.ErrStop
		}
		c.keys = append(c.keys, k)
		return nil
	})
	c.spent = len(c.keys) < c.asked
	return err
}

// take returns the rowids of the next n messages as a JSON array.
func (m *merger) take(n int) (string, error) {
	batch := []byte{'['}
	for ; n > 0 && m.Len() > 0; n-- {
		c := m.cursors[0]
		k := c.keys[0]
		batch = append(strconv.AppendInt(batch, k.rowid, 10), ',')
		if c.keys = c.keys[1:]; len(c.keys) == 0 && !c.spent {
			if err := m.refill(c, k.id); err != nil {
				return "", err
			}
		}
		if len(c.keys) == 0 {
			heap.Pop(m)
		} else {
			heap.Fix(m, 0)
		}
	}
	batch[len(batch)-1] = ']'
	return string(batch), nil
}

// refill reads the keys that follow the id last.
func (m *merger) refill(c *cursor, last int64) error {
	switch {
	case m.order == OldestFirst && last < m.ids.High:
		return m.fill(c, snowflake.Range{Low: last + 1, High: m.ids.High})
	case m.order == NewestFirst && last > m.ids.Low:
		return m.fill(c, snowflake.Range{Low: m.ids.Low, High: last - 1})
	}
	return nil
}

func (m *merger) Len() int      { return len(m.cursors) }
func (m *merger) Swap(i, j int) { m.cursors[i], m.cursors[j] = m.cursors[j], m.cursors[i] }
func (m *merger) Push(c any)    { m.cursors = append(m.cursors, c.(*cursor)) } //nolint:errcheck // The heap holds nothing else.

func (m *merger) Less(i, j int) bool {
	if m.order == NewestFirst {
		i, j = j, i
	}
	return m.cursors[i].keys[0].id < m.cursors[j].keys[0].id
}

func (m *merger) Pop() any {
	last := m.cursors[m.Len()-1]
	m.cursors = m.cursors[:m.Len()-1]
	return last
}
