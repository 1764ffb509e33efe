package datapackage

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"guildpipe/lib/importer"
	"guildpipe/lib/importer/jsonscan"
	"guildpipe/lib/jsontext"
)

var errHeader = errors.New("the first line is not ID,Timestamp,Contents,Attachments, with commas and an LF or CRLF; import the file as Discord sent it")

// readCSV passes each record to use as an object, keyed by the header. It returns
// the line of an error that the file cannot be read past.
func (r *reader) readCSV(f importer.File, text io.Reader, use func(object string) error) (int, error) {
	limited := &io.LimitedReader{R: text}
	records := csv.NewReader(limited)
	records.FieldsPerRecord = -1
	var header []string
	for line := 1; r.run.Err() == nil; {
		limited.N = jsonscan.MaxValue
		record, err := records.Read()
		syntax, broken := errors.AsType[*csv.ParseError](err)
		if broken {
			line, err = syntax.StartLine, syntax.Err
		} else if err == nil {
			line, _ = records.FieldPos(0)
		}
		switch {
		case limited.N == 0:
			return line, jsonscan.ErrTooLarge
		case errors.Is(err, io.EOF) && header != nil:
			return line, nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return line, jsonscan.ErrCutOff
		case errors.Is(err, csv.ErrQuote):
			err = errors.New("a quoted field does not end; the file is cut off or damaged")
		case err != nil && !broken:
			return line, err
		case err != nil, strings.TrimSpace(strings.Join(record, "")) == "":
		case header == nil:
			records.TrimLeadingSpace = strings.HasPrefix(record[len(record)-1], " ")
			if header = columnsOf(record); header == nil {
				return line, errHeader
			}
		default:
			err = useRecord(header, record, use)
		}
		if err != nil {
			r.run.RejectLine(f, line, err)
		}
	}
	return 0, nil
}

// columnsOf returns a header with Discord's spelling of its names, or nil if it
// lacks one that is needed.
func columnsOf(record []string) []string {
	for i, name := range record {
		if strings.Contains(name, "\r") { // With CR for line ends, the whole file would be its header.
			return nil
		}
		for _, known := range []string{"ID", "Timestamp", "Contents", "Attachments"} {
			if strings.EqualFold(strings.TrimSpace(name), known) {
				record[i] = known
			}
		}
	}
	if !slices.Contains(record, "ID") || !slices.Contains(record, "Contents") {
		return nil
	}
	return record
}

func useRecord(header, record []string, use func(object string) error) error {
	if len(record) != len(header) {
		return fmt.Errorf("%d fields where the header has %d; the file is cut off or damaged", len(record), len(header))
	}
	members := make([]string, len(record))
	for i, field := range record {
		if !utf8.ValidString(field) {
			return jsontext.ErrEncoding
		}
		members[i] = jsontext.Quote(header[i]) + ":" + jsontext.Quote(field)
	}
	return use("{" + strings.Join(members, ",") + "}")
}
