package message

import (
	"slices"

	"github.com/tidwall/gjson"
)

// EligibleFiles returns the attachments of a message object whose text is worth
// a download, without reading the rest of it.
func EligibleFiles(object gjson.Result) []Attachment {
	return slices.DeleteFunc(attachmentsOf(object.Get("attachments")), func(a Attachment) bool { return !a.Eligible() })
}
