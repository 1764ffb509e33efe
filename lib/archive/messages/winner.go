package messages

import (
	"cmp"
	"slices"

	"guildpipe/lib/message"
	"guildpipe/lib/stamp"
)

// sights reports whether o is the API's word on a stored message. Of one that
// is not as the API gave it, that takes the whole message, seen after the last time.
func sights(old *Stored, o *Observation) bool {
	return o.Origin == message.Collected &&
		(old.Origin == message.Collected || (o.Via != ViaUpdate || !o.Partial) && o.At.After(old.seenAt()))
}

// wins reports whether next, which o brought, replaces the stored version.
// It never undoes a tombstone: the caller keeps deleted_at.
func wins(old *Stored, next *message.Message, o *Observation) bool {
	edit := stamp.Parse(next.EditedAt).Compare(stamp.Parse(old.EditedAt))
	switch {
	case o.Origin == message.Collected && old.Origin != message.Collected:
		// The API's word replaces any other, unless a full publication has a later edit.
		return sights(old, o) && (old.Origin != message.MergedFull || edit >= 0)
	case old.DeletedAt != "" || next.DeletedAt != "":
		return false
	case o.Via == ViaBare:
		return edit > 0
	case o.Origin == message.Imported:
		return old.Origin == message.Imported && cmp.Or(edit, compareImports(&next.Row, &old.Row)) > 0
	case edit != 0:
		return edit > 0
	case o.Via == ViaCreate || !o.At.After(old.seenAt()):
		return false // However late it is received, a creation is the first version.
	case next.Content == "" && old.Content != "":
		return false // Discord blanks content for a bot that lacks the intent.
	}
	return !message.Same(old.Raw, next.Raw)
}

// compareImports orders two imports of the same edit of a message, so that the
// order of importing does not matter: the more faithful format, then the fuller object.
func compareImports(a, b *message.Row) int {
	byFidelity := []message.Format{message.DataPackage, message.ChatExporter, message.Desktop, ""}
	return cmp.Or(
		cmp.Compare(slices.Index(byFidelity, message.FormatOf(a)), slices.Index(byFidelity, message.FormatOf(b))),
		cmp.Compare(len(a.Raw), len(b.Raw)),
		cmp.Compare(a.Raw, b.Raw),
	)
}
