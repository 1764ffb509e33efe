package merged

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/stamp"
)

// version is one party's copy of a row: a source's, or the archive's own.
type version struct {
	source   int64 // 0 or below for the archive's own: minus its origin
	origin   message.Origin
	listings int64
	row      publication.Row // It has no Values once it can never win.
}

func ownVersion(row publication.Row, origin message.Origin) *version {
	return &version{source: -int64(origin), origin: origin, listings: 1, row: row}
}

func (v *version) own() bool { return v.source <= 0 }

// outcome is what the archive should store for a row.
type outcome struct {
	row    publication.Row // no Values if nobody supplies it
	origin message.Origin
	// by is whose withdrawal would change the row.
	by *version
}

// Columns by what they describe. A table may have only some of a list.
var (
	placeColumns    = []string{"guild_id", "channel_id", "message_id"}
	deletionColumns = []string{"deleted_at", "deletion_source", "deletion_reason"}
	mediaColumns    = []string{"media_path", "content_sha256", "content_size", "fetched_at", "fetch_status", "fetch_error"}
)

// clockSkew is how far ahead of ours a source's clock may run.
const clockSkew = 5 * time.Minute

// decide picks the row to store. The order of versions does not matter.
func decide(versions []*version, now time.Time) outcome {
	var own, best, tombstone *version
	if i := slices.IndexFunc(versions, (*version).own); i >= 0 {
		own = versions[i]
	}
	for _, v := range versions {
		if v.row.Values == nil || own != nil && !samePlace(own.row, v.row) {
			continue
		}
		if best == nil || rank(v, best) > 0 {
			best = v
		}
		if deleted(v.row) && (tombstone == nil || rank(v, tombstone) > 0) {
			tombstone = v
		}
	}
	if best == nil {
		return outcome{}
	}
	if own != nil && best != own && sameMessage(own.row, best.row) {
		best = own
	}
	o := outcome{row: best.row, origin: best.origin, by: best}
	if own != nil && best != own {
		o.row, o.origin = over(own, best.row)
	}
	if tombstone != nil && !deleted(o.row) {
		o.row, o.by = with(o.row, tombstone.row, deletionColumns), tombstone
	}
	if !o.by.own() {
		o.row = notAfter(o.row, now)
	}
	return o
}

// notAfter brings a source's future times back to now. Stored times fence later
// observations, so one in the future would stop the row from being collected.
func notAfter(row publication.Row, now time.Time) publication.Row {
	for _, column := range [...]string{"updated_at", "deleted_at"} {
		if stamp.Parse(text(row, column)).After(now.Add(clockSkew)) {
			row.Values = slices.Clone(row.Values)
			row.SetText(column, stamp.Format(now))
		}
	}
	return row
}

// rank is above 0 if a wins over b.
func rank(a, b *version) int {
	later := func(column string) int {
		return stamp.Parse(text(a.row, column)).Compare(stamp.Parse(text(b.row, column)))
	}
	prefer := func(quality func(*version) bool) int {
		switch has := quality(a); {
		case has == quality(b):
			return 0
		case has:
			return 1
		}
		return -1
	}
	if order := cmp.Or(
		prefer(whole),
		prefer(func(v *version) bool { return deleted(v.row) }),
		// A failed or skipped extraction never takes the place of a good one.
		prefer(func(v *version) bool { return text(v.row, "text_content") != "" }),
		later("edited_at"), later("updated_at"), prefer((*version).own),
	); order != 0 {
		return order
	}
	return bytes.Compare(a.row.AppendJSON(nil), b.row.AppendJSON(nil))
}

// whole is false for a public-only row, and for a tombstone without a body that
// a full publication passes on. Neither replaces a row that has more.
func whole(v *version) bool {
	bodiless := v.row.Table == publication.Messages && deleted(v.row) && v.row.Text("author_id") == "" && v.row.Text("content") == ""
	return v.own() || v.origin != message.MergedPublic && !bodiless
}

// samePlace keeps a source from moving one of the archive's own rows, which
// could carry it out of a private channel.
func samePlace(own, other publication.Row) bool {
	return !slices.ContainsFunc(placeColumns, func(column string) bool {
		return text(own, column) != "" && text(own, column) != text(other, column)
	})
}

// sameMessage reports whether two collectors saw the same thing, at different times.
func sameMessage(a, b publication.Row) bool {
	return a.Table == publication.Messages && deleted(a) == deleted(b) && sameWords(a, b) &&
		a.Int("pinned") == b.Int("pinned") && message.Same(a.Text("raw_json"), b.Text("raw_json"))
}

func sameWords(a, b publication.Row) bool {
	return agree(a, b, "content", "normalized_content", "author_id") &&
		stamp.Parse(a.Text("edited_at")).Equal(stamp.Parse(b.Text("edited_at")))
}

// over returns a source's row as it replaces the archive's own. The row was
// not only merged, so it keeps an origin of the archive's. But it stays
// Collected only if what that proves, the words or who may read them, is as
// Discord gave it.
func over(own *version, row publication.Row) (publication.Row, message.Origin) {
	sameRaw := func(path string) bool {
		return jsontext.Equal(gjson.Get(own.row.Text("raw_json"), path).Raw, gjson.Get(row.Text("raw_json"), path).Raw)
	}
	proven := true
	switch row.Table {
	case publication.Guilds:
		proven = sameRaw("roles")
	case publication.Channels:
		proven = agree(own.row, row, "parent_id", "thread_parent_id", "kind", "is_nsfw", "is_private_thread") &&
			sameRaw("permission_overwrites")
	case publication.Messages:
		proven = sameWords(own.row, row)
	case publication.Attachments:
		if own.row.Text("media_path") != "" {
			row = with(row, own.row, mediaColumns)
		}
	}
	if !proven && own.origin == message.Collected {
		return row, message.Imported
	}
	return row, own.origin
}

// text returns a column's text, or "" if the table has no such column.
func text(row publication.Row, column string) string {
	if i := row.Table.Index(column); i >= 0 {
		return row.Values[i].Text
	}
	return ""
}

func deleted(row publication.Row) bool { return text(row, "deleted_at") != "" }

func agree(a, b publication.Row, columns ...string) bool {
	return !slices.ContainsFunc(columns, func(column string) bool {
		i := a.Table.Index(column)
		return a.Values[i].Text != b.Values[i].Text || a.Values[i].Int != b.Values[i].Int
	})
}

// with returns a copy of row that has some of another row's columns.
func with(row, from publication.Row, columns []string) publication.Row {
	row.Values = slices.Clone(row.Values)
	for _, column := range columns {
		if i := row.Table.Index(column); i >= 0 {
			row.Values[i] = from.Values[i]
		}
	}
	return row
}
