package files

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/importer/apijson"
	"guildpipe/lib/importer/exporter"
	"guildpipe/lib/jsontext"
)

// kind is what a file is, to judge by its start.
type kind int

const (
	unknown kind = iota
	empty
	export
	savedMessages
	savedCatalog // channels or guilds
	otherJSON
	zipFile
	gzipFile
	database
	htmlPage
	exportedCSV
	exportedText
	packagePart
	streamOrRows
	manifest
)

const exportAgain = "which has no message ids; export the channel again as JSON (-f Json)"

var refusals = map[kind]string{
	unknown:      "not a file that can be imported; give DiscordChatExporter's JSON, Discord's data package, or JSON from Discord's API, in UTF-8",
	empty:        "the file is empty",
	zipFile:      "this is a ZIP, which is read only as a file on disk; save or unpack it first",
	gzipFile:     "this is compressed with gzip; unpack it, or end its name in .gz",
	database:     "this is an SQLite database; a discrawl archive needs no import, so name it with --db",
	htmlPage:     "this is an HTML export or page, which cannot be imported; export the channel again as JSON (-f Json)",
	exportedCSV:  "this is DiscordChatExporter's CSV, " + exportAgain,
	exportedText: "this is DiscordChatExporter's plain text, " + exportAgain,
	packagePart:  "this is a data package's messages file out of its folder, which names the channel; give the package's ZIP or folder",
	streamOrRows: "this is a guildpipe stream or rows of an archive; use project FILE | load",
	manifest:     "this is a publication's manifest; use merge on its folder",
}

// refusal says what a file is and what to do instead, or is nil for JSON to read.
func (k kind) refusal() error {
	if text, refused := refusals[k]; refused {
		return errors.New(text)
	}
	return nil
}

func kindOf(head string) kind {
	text := strings.TrimSpace(head)
	if text == "" {
		return empty
	}
	if text[0] == '{' || text[0] == '[' {
		return kindOfJSON(text)
	}
	for prefix, k := range map[string]kind{"PK\x03\x04": zipFile, "PK\x05\x06": zipFile, "\x1f\x8b": gzipFile, "SQLite format 3": database} {
		if strings.HasPrefix(head, prefix) {
			return k
		}
	}
	switch text = strings.ReplaceAll(strings.ToLower(text), `"`, ""); {
	case strings.HasPrefix(text, "<!doctype html"), strings.HasPrefix(text, "<html"):
		return htmlPage
	case strings.HasPrefix(text, "authorid"):
		return exportedCSV
	case strings.HasPrefix(text, "====") && strings.Contains(text, "channel: "):
		return exportedText
	case strings.HasPrefix(text, "id,timestamp,contents"):
		return packagePart
	}
	return unknown
}

// kindOfJSON judges by the first object, or else by the first of Discord's. The text may be cut short.
func kindOfJSON(text string) kind {
	first := gjson.Parse(strings.TrimLeft(text, "[ \t\r\n"))
	has := func(key string) bool { return first.IsObject() && first.Get(key).Exists() }
	switch {
	case has("record") || has("raw_json") || has("normalized_content"):
		return streamOrRows
	case has("tables") && has("generated_at"):
		return manifest
	case has("ID") && has("Contents"):
		return packagePart
	case exporter.Is(first):
		return export
	}
	k := otherJSON
	for rest, more := text, true; more && k == otherJSON; { // A document may begin on any line.
		apijson.Walk(gjson.Parse(rest), func(shape apijson.Shape, object gjson.Result) {
			switch {
			case k != otherJSON:
			case shape == apijson.Message, exporter.IsMessage(object):
				k = savedMessages
			case shape != apijson.Other:
				k = savedCatalog
			}
		})
		next := strings.Index(rest, "\n{")
		rest, more = rest[next+1:], next >= 0
	}
	return k
}

// oneALine reports whether a file has a whole object on its first line, or on
// its second where the first is a broken one.
func oneALine(head string) bool {
	lines := strings.SplitN(strings.TrimSpace(head), "\n", 3)
	whole := func(line string) bool { return strings.HasPrefix(line, `{"`) && jsontext.Check(line) == nil }
	return len(lines) > 1 && strings.HasPrefix(lines[0], `{"`) && (whole(lines[0]) || whole(lines[1]))
}
