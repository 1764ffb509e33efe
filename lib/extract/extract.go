// Package extract reads the text of one attachment.
package extract

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"guildpipe/lib/discord"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/text"
)

const (
	maxBytes      = 256 << 10
	maxCharacters = 8 << 10
	sniffBytes    = 512
	timeLimit     = 5 * time.Second
)

// Text makes one attempt at an eligible attachment. The caller checks scope
// first. Whatever goes wrong is in the receipt, as a status and a reason code.
func Text(ctx context.Context, client *discord.Client, file message.Attachment) message.Extraction {
	receipt := message.Extraction{AttachmentID: file.ID, At: time.Now()}
	ctx, cancel := context.WithTimeout(ctx, min(timeLimit, client.Config().Timeout))
	defer cancel()
	response, err := client.Download(ctx, file.URL)
	if err == nil {
		defer response.Body.Close()
		err = read(response, file.Size, &receipt)
	}
	switch {
	case err == nil:
	case errors.Is(err, discord.ErrForeignHost):
		receipt.Status, receipt.Error = message.TextSkipped, "foreign_host"
	case errors.Is(ctx.Err(), context.Canceled):
		receipt.Status, receipt.Error = message.TextFailed, "canceled"
	case ctx.Err() != nil:
		receipt.Status, receipt.Error = message.TextFailed, "timeout"
	default:
		receipt.Status, receipt.Error = message.TextFailed, "request_failed"
	}
	return receipt
}

// RefetchFailed is the receipt of an attempt that got no fresh link, because
// fetching the message gave err.
func RefetchFailed(file snowflake.ID, at time.Time, err error) message.Extraction {
	receipt := message.Extraction{AttachmentID: file, At: at, Status: message.TextFailed, Error: "message_refetch_failed"}
	if refusal, ok := errors.AsType[*discord.StatusError](err); ok {
		receipt.Error = statusCode(refusal.Status)
		if refusal.Code != 0 {
			receipt.Error += "_discord_" + strconv.Itoa(int(refusal.Code))
		}
	}
	return receipt
}

func statusCode(status int) string { return "http_" + strconv.Itoa(status) }

// read fills in the receipt, unless the body cannot be read.
func read(response *http.Response, declaredSize int64, receipt *message.Extraction) error {
	contentType := response.Header.Get("Content-Type")
	switch {
	case response.StatusCode/100 != 2:
		receipt.Status, receipt.Error = message.TextFailed, statusCode(response.StatusCode)
	case response.ContentLength > maxBytes:
		receipt.Status, receipt.Error = message.TextSkipped, "too_large"
	case contentType != "" && !textual(contentType):
		receipt.Status, receipt.Error = message.TextSkipped, "unsupported_type"
	default:
		body, err := io.ReadAll(io.LimitReader(response.Body, maxBytes+1))
		if err != nil {
			return err
		}
		return judge(body, contentType, declaredSize, receipt)
	}
	return nil
}

func judge(body []byte, contentType string, declaredSize int64, receipt *message.Extraction) error {
	text, err := decode(body, contentType)
	switch {
	case err != nil:
		return err
	case !textual(http.DetectContentType(body)) && !wide(contentType, text):
		receipt.Status, receipt.Error = message.TextSkipped, "unsupported_content"
	case len(body) > maxBytes:
		receipt.Status, receipt.Error = message.TextSkipped, "too_large"
	case len(body) == 0 && declaredSize > 0:
		receipt.Status, receipt.Error = message.TextFailed, "empty_response"
	case strings.TrimSpace(text) == "":
		receipt.Status = message.TextEmpty
	default:
		receipt.Status, receipt.Text = message.TextSucceeded, truncate(text)
	}
	return nil
}

func textual(contentType string) bool {
	bare, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	bare = strings.TrimSpace(bare)
	return strings.HasPrefix(bare, "text/") || bare == "application/json" || bare == "application/xml"
}

// wide reports whether text came from declared UTF-16, whose zero bytes look
// binary until they are decoded.
func wide(contentType, text string) bool {
	return strings.HasPrefix(charset(contentType), "utf-16") && textual(http.DetectContentType([]byte(text[:min(len(text), sniffBytes)])))
}

func charset(contentType string) string {
	_, parameters, _ := mime.ParseMediaType(contentType)
	return strings.ToLower(parameters["charset"])
}

// decode returns valid UTF-8, going by the BOM, else the declared charset.
func decode(body []byte, contentType string) (string, error) {
	declared, err := htmlindex.Get(charset(contentType))
	if err != nil {
		declared = unicode.UTF8
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(declared.NewDecoder()), body)
	return strings.ToValidUTF8(string(text), "\uFFFD"), err
}

// truncate returns a copy, so that a short text does not keep a long download in memory.
func truncate(whole string) string {
	return strings.Clone(strings.TrimSpace(text.Head(strings.TrimSpace(whole), maxCharacters)))
}
