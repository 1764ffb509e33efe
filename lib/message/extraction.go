package message

import (
	"mime"
	"path"
	"slices"
	"strings"
	"time"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/snowflake"
)

// TextStatus is the result of trying to read an attachment's text.
type TextStatus string

// The five statuses.
const (
	TextUnknown   TextStatus = "unknown"
	TextSkipped   TextStatus = "skipped"
	TextFailed    TextStatus = "failed"
	TextEmpty     TextStatus = "empty"
	TextSucceeded TextStatus = "succeeded"
)

// NotEligible is the reason for skipping an attachment without an attempt.
const NotEligible = "not_eligible"

// Extraction is the receipt of one attempt to read an attachment's text.
type Extraction struct {
	AttachmentID snowflake.ID `json:"attachment_id"`
	At           time.Time    `json:"at"`
	Status       TextStatus   `json:"status"`
	Error        string       `json:"error,omitzero"` // a stable reason code
	Text         string       `json:"text,omitzero"`
}

// Texts returns the text that attempts have read, by attachment.
func Texts(attempts []Extraction) map[snowflake.ID]string {
	if len(attempts) == 0 {
		return nil
	}
	texts := map[snowflake.ID]string{}
	for _, attempt := range attempts {
		if attempt.Status == TextSucceeded {
			texts[attempt.AttachmentID] = attempt.Text
		}
	}
	return texts
}

// Attachment is an entry of a message's attachments array.
type Attachment struct {
	ID                                   snowflake.ID
	Filename, ContentType, URL, ProxyURL string
	Size                                 int64
}

var (
	blockedExtensions = strings.Fields(".app .bat .cmd .com .dll .dmg .exe .jar .msi .pkg .ps1 .scr .sh")
	textExtensions    = strings.Fields(".txt .md .log .csv .json .yaml .yml .xml")
	blockedTypes      = strings.Fields(`application/java-archive application/octet-stream
		application/vnd.microsoft.portable-executable application/x-apple-diskimage application/x-dosexec
		application/x-msdownload application/x-msi application/x-sh`)
)

// Eligible reports whether the attachment's text is worth a download.
func (a Attachment) Eligible() bool {
	extension := strings.ToLower(path.Ext(a.Filename))
	declared := strings.ToLower(strings.TrimSpace(a.ContentType))
	bare, _, _ := mime.ParseMediaType(declared)
	if a.URL == "" || slices.Contains(blockedExtensions, extension) || slices.Contains(blockedTypes, bare) {
		return false
	}
	return strings.HasPrefix(declared, "text/") || declared == "application/json" || slices.Contains(textExtensions, extension)
}

// Attempted reports whether the status is one that an attempt can end with.
func (s TextStatus) Attempted() bool {
	return s == TextSkipped || s == TextFailed || s == TextEmpty || s == TextSucceeded
}

// EligibleFiles returns the attachments of a message object whose text is worth
// a download, without reading the rest of it.
func EligibleFiles(object jsontext.Value) []Attachment {
	return slices.DeleteFunc(attachmentsOf(object.Get("attachments").Result()), func(a Attachment) bool { return !a.Eligible() })
}
