package message

import "guildpipe/lib/text"

// SetText gives the row its projected text.
func (r *Row) SetText(p text.Projection) {
	r.Parts, r.Normalized, r.TextVersion = p.Parts, p.Normalized, text.Version
}

// LeaveUnprojected marks the row as waiting for text repair. Its own words can be found meanwhile.
func (r *Row) LeaveUnprojected() {
	r.Parts, r.Normalized, r.TextVersion = NoParts, text.Clean(r.Content), 0
}
