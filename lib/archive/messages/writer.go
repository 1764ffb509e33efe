package messages

import (
	"cmp"
	"slices"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/message"
	"guildpipe/lib/search"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// Writer writes messages within one transaction. It buffers new rows and index
// changes, because SQLite takes them several times faster in bulk and in id
// order. Call Flush before the commit, and every few thousand messages.
type Writer struct {
	tx  *db.Tx
	now time.Time

	touched     map[snowflake.ID]*Stored // written since the last Flush; nil if removed
	fresh       []keyed[*Stored]
	freshIn     map[snowflake.ID][]int64 // the keys in fresh, by channel
	index       []keyed[string]          // terms to add, or "" to remove
	attachments []*attachmentRow
	mentions    []mentionRow
	checks      []state.Check
	firstSeen   []keyed[int64] // Unix nanoseconds
	removed     []snowflake.ID
	packer      packer
	early       *bool // whether any early deletion is remembered, once known
	embedded    *bool // the same for vectors and their jobs
}

type keyed[T any] struct {
	key   int64
	value T
}

func sortByKey[T any](list []keyed[T]) {
	slices.SortStableFunc(list, func(a, b keyed[T]) int { return cmp.Compare(a.key, b.key) })
}

// NewWriter returns a Writer whose changes are dated now.
func NewWriter(tx *db.Tx, now time.Time) *Writer {
	return &Writer{tx: tx, now: now, touched: map[snowflake.ID]*Stored{}, freshIn: map[snowflake.ID][]int64{}}
}

// Insert adds a message that Lookup did not find. terms is search.Terms of the
// row, which the caller can make on another goroutine. An empty UpdatedAt means
// now. If the message's deletion arrived first, it is stored as a tombstone.
func (w *Writer) Insert(row *message.Row, terms string, origin message.Origin) (*Stored, error) {
	s := &Stored{Row: *row, Origin: origin, pending: true}
	if s.UpdatedAt == "" {
		s.UpdatedAt = stamp.Format(w.now)
	}
	deletedAt, err := w.deletedEarly(s.ID)
	s.DeletedAt = cmp.Or(deletedAt, s.DeletedAt)
	key := Key(s.ID)
	w.touched[s.ID], w.fresh = s, append(w.fresh, keyed[*Stored]{key, s})
	w.freshIn[s.ChannelID] = append(w.freshIn[s.ChannelID], key)
	if s.DeletedAt == "" {
		w.index = append(w.index, keyed[string]{key, terms})
	}
	return s, err
}

// Update replaces a stored message with row. An UpdatedAt that is empty or as it
// was advances. Vectors of text that changes or is deleted are retired.
func (w *Writer) Update(old *Stored, row *message.Row, origin message.Origin) error {
	next := *row
	if err := w.supersede(old, &next); err != nil {
		return err
	}
	w.reindex(old.ID, indexTerms(&old.Row), indexTerms(&next))
	if origin != old.Origin {
		if err := w.SetOrigin(old, origin); err != nil {
			return err
		}
	}
	old.Row, w.touched[old.ID] = next, old
	// The key is left out of the assignment, which spares its indexes.
	return w.tx.Do(`UPDATE messages SET (guild_id, channel_id, author_id, message_type, created_at, edited_at, deleted_at, content,
			normalized_content, reply_to_message_id, pinned, has_attachments, raw_json, updated_at, text_parts_json, text_version)
		= (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17) WHERE id = ?1`, appendValues(nil, &next)...)
}

// supersede dates a message's next version, and puts away what belongs to the old one.
func (w *Writer) supersede(old *Stored, next *message.Row) error {
	if err := w.settle(old); err != nil {
		return err
	}
	if next.UpdatedAt == "" || next.UpdatedAt == old.UpdatedAt {
		next.UpdatedAt = stamp.Format(w.now)
		if last := stamp.Parse(old.UpdatedAt); !w.now.After(last) {
			next.UpdatedAt = stamp.Format(last.Add(time.Nanosecond))
		}
	}
	if seen := old.seenAt(); old.obtained.IsZero() && !seen.IsZero() { // updated_at is about to stop being the fence.
		old.obtained, w.firstSeen = seen, append(w.firstSeen, keyed[int64]{Key(old.ID), int64(seen.Sub(time.Unix(0, 0)))}) // Sub saturates.
	}
	return w.retireVectors(&old.Row, next)
}

// SetOrigin changes where a message is known from, and nothing else.
func (w *Writer) SetOrigin(s *Stored, origin message.Origin) error {
	if err := w.settle(s); err != nil {
		return err
	}
	if s.Origin = origin; origin == message.Collected {
		return w.tx.Do(`DELETE FROM guildpipe_message_origins WHERE id = ?`, Key(s.ID))
	}
	return w.tx.Do(`INSERT OR REPLACE INTO guildpipe_message_origins (id, origin) VALUES (?, ?)`, Key(s.ID), origin)
}

// indexTerms returns what the search index holds for a row: nothing, for a tombstone.
func indexTerms(row *message.Row) string {
	if row.DeletedAt != "" {
		return ""
	}
	return search.Terms(row)
}

func (w *Writer) reindex(id snowflake.ID, before, after string) {
	if before == after {
		return
	}
	key := Key(id)
	if before != "" {
		w.index = append(w.index, keyed[string]{key: key})
	}
	if after != "" {
		w.index = append(w.index, keyed[string]{key, after})
	}
}

// sighted moves a message's fence forward, and clears a missing mark.
func (w *Writer) sighted(s *Stored, at time.Time, changed bool) {
	s.checkedAt, s.obtained, s.Missing = at, at, false
	w.touched[s.ID], w.checks = s, append(w.checks, s.row().Sighting(at, changed))
}

// settle makes sure that a message is in the table, so that SQL can reach it.
func (w *Writer) settle(s *Stored) error {
	if s.pending {
		return w.flushNew()
	}
	return nil
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	if err := w.FlushRows(); err != nil {
		return err
	}
	return w.flushIndex()
}

// FlushRows writes all but the search terms, which are small, and go in fastest
// by the tens of thousands.
func (w *Writer) FlushRows() error {
	if err := w.flushNew(); err != nil {
		return err
	}
	clear(w.touched)
	return w.flushChecks()
}

func (w *Writer) flushNew() error {
	if err := w.flushRemoved(); err != nil { // One of them may have come back.
		return err
	}
	fresh := w.fresh
	w.fresh = nil
	clear(w.freshIn)
	sortByKey(fresh)
	w.packer.pack(fresh)
	var foreign []keyed[*Stored]
	for _, s := range fresh {
		if s.value.pending = false; s.value.Origin != message.Collected {
			foreign = append(foreign, s)
		}
	}
	// OR FAIL spares a journal of the statement; its failure undoes the transaction anyway.
	if err := w.tx.Insert(`INSERT OR FAIL INTO messages (`+Columns+`)`, len(fresh), func(args []any, i int) []any {
		return appendValues(args, &fresh[i].value.Row)
	}); err != nil {
		return err
	}
	if err := w.tx.Insert(`INSERT OR REPLACE INTO guildpipe_message_origins (id, origin)`, len(foreign), func(args []any, i int) []any {
		return append(args, foreign[i].key, int64(foreign[i].value.Origin))
	}); err != nil {
		return err
	}
	if err := w.flushAttachments(); err != nil {
		return err
	}
	return w.flushMentions()
}

func (w *Writer) flushChecks() error {
	checks, firstSeen := w.checks, w.firstSeen
	w.checks, w.firstSeen = nil, nil
	sortByKey(firstSeen)
	if err := w.tx.Insert(`INSERT OR REPLACE INTO guildpipe_first_sightings (id, seen_at)`, len(firstSeen), func(args []any, i int) []any {
		return append(args, firstSeen[i].key, firstSeen[i].value)
	}); err != nil {
		return err
	}
	return state.SetChecks(w.tx, checks...)
}

// flushIndex comes last, and in id order: FTS5 writes out a segment whenever a
// rowid is not above the last, or another statement opens a savepoint.
func (w *Writer) flushIndex() error {
	changes := w.index
	w.index = nil
	sortByKey(changes)
	var added []keyed[string]
	for i, change := range changes {
		first := i == 0 || changes[i-1].key != change.key
		if first && change.value == "" {
			if err := w.tx.Do(`DELETE FROM guildpipe_search WHERE rowid = ?`, change.key); err != nil {
				return err
			}
		}
		if last := i == len(changes)-1 || changes[i+1].key != change.key; last && change.value != "" {
			added = append(added, change)
		}
	}
	for _, change := range added {
		if err := w.tx.Do(`INSERT INTO guildpipe_search (rowid, terms) VALUES (?, ?)`, change.key, change.value); err != nil {
			return err
		}
	}
	return nil
}
