package project

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/text"
)

var errExport = errors.New("this is an export, not a Discord message; import it with crawl files")

// rowOf returns the projected row for a bare message or row. kept says that
// object is a row with nothing to project from, which must stay as it is.
func rowOf(object jsontext.Value) (row message.Row, kept bool, err error) {
	if !message.IsRow(object) {
		row, err = rowOfMessage(object)
		return row, false, err
	}
	if row, err = message.ParseRow(object.Raw); err != nil {
		return row, false, err
	}
	if row.Blank() || row.TextVersion > text.Version || message.FormatOf(&row) != "" {
		return row, true, nil
	}
	if err := reproject(&row); err != nil {
		return row, false, fmt.Errorf("message %s: %w", row.ID, err)
	}
	return row, false, nil
}

func rowOfMessage(object jsontext.Value) (message.Row, error) {
	m, err := message.ParseValue(object)
	if err != nil {
		if m.ID == "" && (gjson.Get(object.Raw, "guild.id").Exists() || gjson.Get(object.Raw, "Contents").Exists()) {
			err = errExport
		}
		return m.Row, err
	}
	// Bare data has no time of observation. This is the earliest that it can
	// have been, and the same on every run.
	m.UpdatedAt = cmp.Or(m.EditedAt, m.CreatedAt)
	m.SetText(text.ProjectValue(object, nil))
	return m.Row, nil
}

// reproject derives a row's text again. Attachment text is not in raw_json, so
// it is taken from the parts that the row has.
func reproject(row *message.Row) error {
	if _, err := row.Source(); err != nil {
		return err
	}
	parts, err := text.ParseParts(row.Parts)
	if err == nil {
		row.SetText(text.Project(row.Raw, text.Extracted(parts)))
	}
	return err
}
