package textrepair

import (
	"database/sql"
	"strings"
	"sync"
	"time"

	"guildpipe/lib/archive/agenda"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/failure"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/text"
)

// batchBytes bounds the JSON that a batch of the pass holds.
const batchBytes = 2 << 20

// batch is messages on their way: read, projected with no lock held, and written.
type batch struct {
	span
	messages []*candidate          // those in scope and unprojected
	skipped  map[snowflake.ID]bool // the channels that were out of scope
	outcome
	projecting sync.WaitGroup
}

// outcome is what became of some messages.
type outcome struct {
	counts     Counts
	rejections []rejection
}

type rejection struct {
	id    snowflake.ID
	cause error
}

// candidate is a message that lacks its projection.
type candidate struct {
	stored    *messages.Stored
	extracted map[snowflake.ID]string

	// If neither is set, its JSON is not the provider's.
	reprojection *messages.Reprojection
	rejection    error
	changed      bool // its searchable text
	overtaken    bool // by a newer write
}

// readSpan reads the pass's next messages.
func (b *batch) readSpan(tx *db.Tx, a *agenda.Agenda, limit int) error {
	b.last, b.final = b.after, true
	var ids []snowflake.ID
	bytes := 0
	err := tx.Get(`SELECT id, channel_id, text_version, octet_length(raw_json) FROM messages WHERE id > ? AND id <= ? ORDER BY id`,
		string(b.after), string(b.highWater)).Each(func(rows *sql.Rows) error {
		if b.counts.Scanned == limit || bytes > batchBytes {
			b.final = false
			return db.ErrStop
		}
		var channel snowflake.ID
		var version, size int64
		if err := rows.Scan(db.Text(&b.last), db.Text(&channel), &version, &size); err != nil {
			return err
		}
		wanted, err := b.triage(a, channel, version)
		if wanted {
			ids, bytes = append(ids, b.last), bytes+int(size)
		}
		return err
	})
	if err != nil {
		return err
	}
	return b.load(tx, ids)
}

// readListed reads those of the listed messages that are unprojected.
func (b *batch) readListed(tx *db.Tx, a *agenda.Agenda, listed []snowflake.ID) error {
	var ids []snowflake.ID
	err := tx.Get(`SELECT id, channel_id FROM messages WHERE id IN (SELECT value FROM json_each(?)) AND text_version < ?`,
		jsontext.Strings(listed), text.Version).Each(func(rows *sql.Rows) error {
		var id, channel snowflake.ID
		if err := rows.Scan(&id, &channel); err != nil {
			return err
		}
		wanted, err := b.triage(a, channel, 0)
		if wanted {
			ids = append(ids, id)
		}
		return err
	})
	if err != nil {
		return err
	}
	return b.load(tx, ids)
}

// triage counts a message, and reports whether its row is worth reading.
func (b *batch) triage(a *agenda.Agenda, channel snowflake.ID, version int64) (wanted bool, err error) {
	b.counts.Scanned++
	allowed, err := a.Allows(channel)
	switch {
	case !allowed:
		b.counts.SkippedScope++
		b.skip(channel)
	case version >= text.Version:
		b.counts.Reused++
	default:
		wanted = true
	}
	return wanted, err
}

func (b *batch) skip(channel snowflake.ID) {
	if b.skipped == nil {
		b.skipped = map[snowflake.ID]bool{}
	}
	b.skipped[channel] = true
}

func (b *batch) load(tx *db.Tx, ids []snowflake.ID) error {
	found, err := messages.NewWriter(tx, time.Now()).Lookup(ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		m := &candidate{stored: found[id]}
		if m.stored == nil { // Its id is not stored as text.
			continue
		}
		if m.stored.HasAttachments || strings.Contains(m.stored.Raw, `"filename"`) {
			if m.extracted, err = messages.Extracted(tx, &m.stored.Row); err != nil {
				return err
			}
		}
		b.messages = append(b.messages, m)
	}
	return nil
}

func (b *batch) project() {
	for _, m := range b.messages {
		row := &m.stored.Row
		if message.FormatOf(row) != "" {
			continue
		}
		var source jsontext.Value
		if source, m.rejection = checkSource(row); m.rejection == nil {
			p := text.ProjectValue(source, m.extracted)
			m.reprojection, m.changed = messages.NewReprojection(m.stored, source, p), p.Normalized != row.Normalized
		}
	}
}

// yield gives way to what others have written since the batch was read. Their
// writes are on the agenda, so a message that still needs repair gets it later.
func (b *batch) yield(tx *db.Tx, a *agenda.Agenda) error {
	ids := make([]snowflake.ID, len(b.messages))
	for i, m := range b.messages {
		ids[i] = m.stored.ID
	}
	found, err := messages.NewWriter(tx, time.Now()).Lookup(ids)
	if err != nil {
		return err
	}
	for _, m := range b.messages {
		allowed, err := a.Allows(m.stored.ChannelID)
		if err != nil {
			return err
		}
		if !allowed {
			b.skip(m.stored.ChannelID)
		}
		now := found[m.stored.ID]
		if m.overtaken = !allowed || now == nil || now.Row != m.stored.Row; !m.overtaken {
			*m.stored = *now // It may have been seen again, unchanged.
		}
	}
	return nil
}

// writing runs fn, which writes batches, and then what their Writer has held back.
func writing(tx *db.Tx, a *agenda.Agenda, fn func(*messages.Writer) error) error {
	return a.Unseen(func() error {
		w := messages.NewWriter(tx, time.Now())
		if err := fn(w); err != nil {
			return err
		}
		return w.FlushSparingly()
	})
}

func (b *batch) write(tx *db.Tx, a *agenda.Agenda, w *messages.Writer) error {
	for channel := range b.skipped {
		if err := a.Postpone(channel); err != nil {
			return err
		}
	}
	now := time.Now()
	var list []*messages.Reprojection
	for _, m := range b.messages {
		switch {
		case m.overtaken:
			continue
		case m.rejection != nil:
			b.counts.Rejected++
			b.rejections = append(b.rejections, rejection{m.stored.ID, m.rejection})
			if err := ledger.Record(tx, failure.New(workOf(&m.stored.Row), m.rejection), now); err != nil {
				return err
			}
			continue
		case m.reprojection == nil:
			b.counts.SkippedReceipt++
			continue
		case m.changed:
			b.counts.Changed++
		default:
			b.counts.Reused++
		}
		list = append(list, m.reprojection)
	}
	if err := w.Reproject(list); err != nil {
		return err
	}
	return w.FlushRows()
}
