package extract

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"guildpipe/lib/discord"
	"guildpipe/lib/message"
)

func download(ctx context.Context, timeout time.Duration, size int, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	defer server.Close()
	client := discord.New(discord.Config{API: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}, Timeout: timeout})
	receipt := Text(ctx, client, message.Attachment{URL: server.URL, Size: int64(size)})
	return string(receipt.Status) + "|" + receipt.Error + "|" + receipt.Text
}

func TestBodiesBecomeTextOrAReason(t *testing.T) {
	for name, c := range map[string]struct{ served, body, want string }{
		"plain":             {"text/plain", "\n hello \r\n", "succeeded||hello"},
		"no type":           {"", "hello", "succeeded||hello"},
		"JSON":              {"Application/JSON; charset=utf-8", `{"a":1}`, `succeeded||{"a":1}`},
		"UTF-8 BOM":         {"text/plain; charset=latin1", "\ufeffcafé", "succeeded||café"},
		"UTF-16 BOM":        {"text/plain", "\xff\xfeh\x00\xe9\x00", "succeeded||hé"},
		"declared UTF-16":   {"text/plain; charset=UTF-16BE", "\x00h\x00\xe9", "succeeded||hé"},
		"declared Latin-1":  {"text/plain; charset=ISO-8859-1", "caf\xe9", "succeeded||café"},
		"undeclared bytes":  {"text/plain; charset=unheard-of", "caf\xe9", "succeeded||caf\ufffd"},
		"white space":       {"text/plain", " \t\r\n", "empty||"},
		"nothing":           {"text/plain", "", "empty||"},
		"8 Ki characters":   {"text/plain", strings.Repeat("語", 9000), "succeeded||" + strings.Repeat("語", 8192)},
		"at the size limit": {"text/plain", "x" + strings.Repeat(" ", maxBytes-1), "succeeded||x"},
		"over the limit":    {"text/plain", strings.Repeat("x", maxBytes+1), "skipped|too_large|"},
		"served as binary":  {"application/pdf", "hello", "skipped|unsupported_type|"},
		"binary":            {"text/plain", "\x89PNG\r\n\x1a\n", "skipped|unsupported_content|"},
	} {
		got := download(t.Context(), time.Minute, len(c.body), func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.served)
			_, _ = io.WriteString(w, c.body)
		})
		if got != c.want {
			t.Errorf("%s: got %.60q, want %.60q", name, got, c.want)
		}
	}
}

func TestFailuresHaveStableCodes(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stall := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for want, got := range map[string]string{
		"failed|http_404|":       download(ctx, time.Minute, 5, http.NotFound),
		"failed|empty_response|": download(ctx, time.Minute, 5, func(http.ResponseWriter, *http.Request) {}),
		"failed|request_failed|": download(ctx, time.Minute, 5, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "5") }),
		"failed|timeout|":        download(ctx, 10*time.Millisecond, 5, stall),
		"failed|canceled|":       download(ctx, time.Minute, 5, func(w http.ResponseWriter, r *http.Request) { cancel(); stall(w, r) }),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzJudge(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\x00\xd8"), "text/plain")
	f.Add([]byte("\xef\xbb\xbf\xff"), "text/plain; charset=shift_jis")
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		var receipt message.Extraction
		err := judge(body, contentType, 1, &receipt)
		if err != nil || !utf8.ValidString(receipt.Text) || utf8.RuneCountInString(receipt.Text) > maxCharacters ||
			(receipt.Status == message.TextSucceeded) != (receipt.Text != "") {
			t.Errorf("got %+v, %v", receipt, err)
		}
	})
}
