package stream

import (
	"hash/crc32"
	"strconv"
	"strings"
	"unsafe"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/text"
)

// Extracted returns the text of each attachment that the record carries.
func (r *Record) Extracted() map[snowflake.ID]string { return message.Texts(r.Attachments) }

// AppendProjected appends the record's line, with its line break, adding the
// projection of the messages that it holds. It is not for bare data.
func (r *Record) AppendProjected(dst []byte) []byte {
	messages := r.Messages()
	if len(messages) == 0 || r.Import == message.Desktop {
		return append(append(dst, r.Line...), '\n')
	}
	line := r.Line
	if r.Text != "" {
		line = jsontext.Without(line, "text")
	}
	dst = append(append(dst, line[:strings.LastIndexByte(line, '}')]...), `,"text":[`...)
	extracted, files := r.Extracted(), r.sumOfFiles()
	for _, object := range messages {
		projection := text.ProjectValue(object, extracted)
		dst = append(append(dst, `{"parts":`...), projection.Parts...)
		dst = jsontext.AppendString(append(dst, `,"normalized":`...), projection.Normalized)
		dst = strconv.AppendUint(append(dst, `,"sum":`...), sumOf(files, object.Raw, projection), 10)
		dst = append(dst, '}', ',')
	}
	return append(dst[:len(dst)-1], ']', '}', '\n')
}

// Projections returns the projection of each of the record's messages, or nil
// if the record has not been through project. Where a filter has since changed
// or removed messages or the text of files, they are projected again, so text
// never outlives its source.
func (r *Record) Projections(messages []jsontext.Value) []text.Projection {
	if r.Text == "" {
		return nil
	}
	entries := r.text.For(r.Text).Elements()
	list, files := make([]text.Projection, len(messages)), r.sumOfFiles()
	for i, object := range messages {
		var sum string
		if i < len(entries) {
			for key, value := range entries[i].Members() {
				switch key {
				case "parts":
					list[i].Parts = value.Raw
				case "normalized":
					list[i].Normalized = value.Text()
				case "sum":
					sum = value.Raw
				}
			}
		}
		if n, err := strconv.ParseUint(sum, 10, 32); err != nil || n != sumOf(files, object.Raw, list[i]) {
			list[i] = text.ProjectValue(object, r.Extracted())
		}
	}
	return list
}

// sumOfFiles returns the CRC of the attachment text that the record carries.
func (r *Record) sumOfFiles() (sum uint32) {
	for _, attempt := range r.Attachments {
		sum = crc32.Update(sum, crc32.IEEETable, bytesOf(attempt.Text))
	}
	return sum
}

// sumOf ties a projection to the bytes that it was made from. It continues sumOfFiles.
func sumOf(sum uint32, raw string, projection text.Projection) uint64 {
	for _, s := range [...]string{raw, projection.Parts, projection.Normalized} {
		sum = crc32.Update(sum, crc32.IEEETable, bytesOf(s))
	}
	return uint64(sum)
}

// bytesOf returns a string's own memory, which must only be read.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) } //nolint:gosec // See above.
