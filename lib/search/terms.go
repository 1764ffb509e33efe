package search

import (
	"slices"
	"strings"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/text"
)

// Unattributed is the kind of searchable text of unknown origin, which only a
// message that was never projected can have.
const Unattributed text.Kind = "unattributed"

// quoteKinds are those whose text has a label in normalized_content.
var quoteKinds = [...]text.Kind{text.ReplyContext, text.ForwardContext}

// clean is text.Clean, but puts a separator around ™: NFKC would make "TM" part of the word before it.
func clean(s, separator string) string {
	return text.Clean(strings.ReplaceAll(s, "™", separator+"™"+separator))
}

// Terms returns what the index holds for a message: its tokens, then its
// facets. It depends on the text, on raw_json, and on the pinned, author,
// channel and guild columns.
func Terms(row *message.Row) string { return TermsWith(row, jsontext.Value{Raw: row.Raw}) }

// TermsWith is Terms for a row whose raw_json is object, which may have been outlined.
func TermsWith(row *message.Row, object jsontext.Value) string {
	t := tokenizer{out: make([]byte, 0, len(row.Normalized)+len(row.Normalized)/4+64)}
	add := func(part string) {
		if len(t.out) > 0 {
			t.whole(partBreak, 0, 0)
		}
		t.scan(part)
	}
	if row.TextVersion < text.Version || NeedsParts(row.Normalized) {
		for _, part := range Parts(row) {
			add(part.Text)
		}
	} else {
		for line := range strings.SplitSeq(row.Normalized, "\n") {
			add(line)
		}
	}
	return string(appendFacets(t.out, row, object))
}

// NeedsParts reports whether normalized text leaves its terms in doubt. Only the
// parts tell a label from an author who wrote "reply:", and ™ from "TM".
func NeedsParts(normalized string) bool {
	labelled := func(kind text.Kind) bool { return strings.Contains(normalized, kind.Label()) }
	return slices.ContainsFunc(quoteKinds[:], labelled) || strings.Contains(normalized, "TM")
}

// Parts returns the parts of a message as they are searched: cleaned, and
// without those that leaves empty.
func Parts(row *message.Row) []text.Part {
	parts, err := text.ParseParts(row.Parts)
	if err != nil || len(parts) == 0 {
		parts = unprojectedParts(row)
	}
	kept := parts[:0]
	for _, part := range parts {
		if part.Text = clean(part.Text, " "); part.Text != "" {
			kept = append(kept, part)
		}
	}
	return kept
}

// unprojectedParts credits the author with the content column and no more.
func unprojectedParts(row *message.Row) []text.Part {
	parts := []text.Part{{Kind: text.Authored, Text: row.Content}}
	own := text.Clean(row.Content)
	for line := range strings.SplitSeq(row.Normalized, "\n") {
		if line == own {
			continue
		}
		part := text.Part{Kind: Unattributed, Text: line}
		for _, kind := range quoteKinds {
			if quoted, ok := strings.CutPrefix(line, kind.Label()); ok {
				part = text.Part{Kind: kind, Text: quoted}
			}
		}
		parts = append(parts, part)
	}
	return parts
}
