package messages

import (
	"cmp"
	"slices"
	"strings"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/search"
	"guildpipe/lib/text"
)

// Reprojection is new text for a stored message, with the costly work done.
type Reprojection struct {
	old           *Stored
	next          message.Row
	before, after string // search terms
}

// NewReprojection prepares to give a message a projection of source, its raw_json.
// It needs no Writer, so that it can run on another goroutine.
func NewReprojection(old *Stored, source jsontext.Value, p text.Projection) *Reprojection {
	r := &Reprojection{old: old, next: old.Row}
	r.next.SetText(p)
	// Most messages are one part, which has the same terms however it is attributed.
	if old.DeletedAt == "" && (p.Normalized != old.Normalized || strings.Contains(p.Normalized, "\n") || search.NeedsParts(p.Normalized)) {
		r.before, r.after = search.TermsWith(&old.Row, source), search.TermsWith(&r.next, source)
	}
	return r
}

// rowsPerReprojection spreads the fixed cost of a statement that fires triggers.
const rowsPerReprojection = 500

// Reproject is Update for many messages of which only the text changes. It
// writes no other column, which spares the table's indexes.
func (w *Writer) Reproject(list []*Reprojection) error {
	// In the file's order, each page is journaled by one statement only.
	slices.SortFunc(list, func(a, b *Reprojection) int { return cmp.Compare(a.old.rowid, b.old.rowid) })
	for chunk := range slices.Chunk(list, rowsPerReprojection) {
		const columns = 4
		args := make([]any, columns*rowsPerReprojection) // Rows left NULL match no message.
		for i, r := range chunk {
			if err := w.supersede(r.old, &r.next); err != nil {
				return err
			}
			w.reindex(r.old.ID, r.before, r.after)
			r.old.Row, w.touched[r.old.ID] = r.next, r.old
			copy(args[columns*i:], []any{(*string)(&r.next.ID), &r.next.Normalized, &r.next.Parts, &r.next.UpdatedAt})
		}
		if err := w.tx.Do(`UPDATE messages SET (normalized_content, text_parts_json, updated_at, text_version) = (column2, column3, column4, ?1)
			FROM (VALUES `+strings.Repeat(",(?,?,?,?)", rowsPerReprojection)[1:]+`) WHERE id = column1`,
			append([]any{text.Version}, args...)...); err != nil {
			return err
		}
	}
	return nil
}
