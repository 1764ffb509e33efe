package project

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/stream"
	"guildpipe/lib/text"
)

// ParseKinds reads the kinds that a person typed. The first word of a kind, such
// as embed, stands for all that begin with it; "all" stands for every kind.
func ParseKinds(names []string) ([]text.Kind, error) {
	var kinds []text.Kind
	for _, typed := range names {
		name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(typed)), "-", "_")
		matches := slices.DeleteFunc(text.Kinds(), func(kind text.Kind) bool {
			return name != "all" && !strings.HasPrefix(string(kind)+"_", name+"_")
		})
		if len(matches) == 0 {
			return nil, fmt.Errorf("%q is not a kind of part; choose from all or %v", typed, text.Kinds())
		}
		kinds = append(kinds, matches...)
	}
	return kinds, nil
}

// entry is a message with the parts of it that are listed.
type entry struct {
	row    message.Row
	author string
	parts  []text.Part
}

// List writes one line or CSV record for each part of the given kinds, or of
// every kind if there are none. It returns how many lines and messages it rejected.
func List(ctx context.Context, in stream.Input, out io.Writer, kinds []text.Kind, format Format) (rejected int, err error) {
	w := newLister(out, format)
	prepare := func(r *stream.Record) (res result[[]entry]) {
		for _, object := range r.Messages() {
			row, parts, err := partsOf(r, object)
			if err != nil {
				res.faults = append(res.faults, err)
				continue
			}
			if len(kinds) > 0 {
				parts = slices.DeleteFunc(parts, func(p text.Part) bool { return !slices.Contains(kinds, p.Kind) })
			}
			if len(parts) > 0 {
				res.output = append(res.output, entry{row, gjson.Get(row.Raw, "author.username").Str, parts})
			}
		}
		return res
	}
	write := func(entries []entry) error {
		for i := range entries {
			for _, part := range entries[i].parts {
				if err := w.write(&entries[i], part); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return process(ctx, in, prepare, write, w.flush)
}

func partsOf(r *stream.Record, object jsontext.Value) (message.Row, []text.Part, error) {
	if r.Kind != stream.Bare {
		m, err := message.ParseValue(object)
		m.GuildID = cmp.Or(m.GuildID, r.GuildID)
		return m.Row, text.AppendParts(nil, object, r.Extracted()), err
	}
	row, _, err := rowOf(object)
	if err != nil {
		return row, nil, err
	}
	parts, err := text.ParseParts(row.Parts)
	if len(parts) == 0 && row.Content != "" { // A receipt has its text in the column alone.
		parts = []text.Part{{Kind: text.Authored, Path: "/content", Text: row.Content}}
	}
	return row, parts, err
}
