package failure

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const maxMessage = 2048

// secrets matches URLs, whose queries can be signed, and credentials.
var secrets = regexp.MustCompile(`(?:https?|wss?)://[^\s"']+|\b(?:Bot|Bearer) [\w.-]{16,}|[\w-]{20,}\.[\w-]{6}\.[\w-]{20,}`)

// New describes err in a form that is safe to store and to print.
func New(work Work, err error) *Failure {
	return &Failure{Work: work, Class: classOf(err), Message: Redact(err.Error())}
}

// Redact removes URLs and credentials from text, and bounds its length.
func Redact(text string) string {
	runes := []rune(secrets.ReplaceAllString(text, "[redacted]"))
	return strings.TrimSpace(string(runes[:min(len(runes), maxMessage)]))
}

func classOf(err error) string {
	switch {
	case errors.Is(err, context.Canceled):
		return "context_canceled"
	case errors.Is(err, context.DeadlineExceeded):
		return "deadline_exceeded"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Sprintf("%T", err)
}
