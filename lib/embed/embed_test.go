package embed

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/embedtest"
)

const key = "sk-not-a-real-key"

func start(t *testing.T, hook embedtest.Hook) (*embedtest.Server, *Client) {
	t.Helper()
	t.Parallel()
	server := embedtest.New(8)
	t.Cleanup(server.Close)
	server.SetHook(hook)
	client, err := New(server.URL, vectors.Model{Provider: "p", Name: "m"}, key)
	if err != nil {
		t.Fatal(err)
	}
	return server, client
}

func refuse(status int, when func(text string) bool) embedtest.Hook {
	return func(w http.ResponseWriter, r embedtest.Request) bool {
		if !slices.ContainsFunc(r.Input, when) {
			return false
		}
		embedtest.Fail(w, status, "no, "+r.Authorization)
		return true
	}
}

func always(string) bool { return true }

func TestAddressMayBeTheHostTheBaseOrTheEndpoint(t *testing.T) {
	for address, want := range map[string]string{
		"http://127.0.0.1:9":                    "http://127.0.0.1:9/v1/embeddings",
		"http://127.0.0.1:9/v1/":                "http://127.0.0.1:9/v1/embeddings",
		"https://127.0.0.1:9/x/embeddings?v=11": "https://127.0.0.1:9/x/embeddings?v=11",
		"localhost:11434":                       "",
		"file:///v1":                            "",
	} {
		client, err := New(address, vectors.Model{}, "")
		if (err != nil) != (want == "") || err == nil && client.endpoint.String() != want {
			t.Errorf("New(%q) = %v, %v; want %q", address, client, err, want)
		}
	}
}

func TestOneRefusedTextCostsTheOthersNothing(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusInternalServerError} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			server, client := start(t, refuse(status, func(text string) bool { return text == "poison" }))
			texts := []string{"a", "b", "c", "poison", "d"}
			results, err := client.Batch(t.Context(), texts)
			if err != nil || len(results) != len(texts) {
				t.Fatal(results, err)
			}
			for i, text := range texts {
				if r := results[i]; (r.Refusal != nil) != (text == "poison") || r.Refusal == nil && !slices.Equal(r.Vector, server.Vector(text)) {
					t.Errorf("%s: %v", text, r)
				}
			}
		})
	}
}

func TestLongTextIsCutUntilTheModelTakesIt(t *testing.T) {
	server, client := start(t, refuse(http.StatusBadRequest, func(text string) bool { return utf8.RuneCountInString(text) > 2500 }))
	results, err := client.Batch(t.Context(), []string{strings.Repeat("語 ", 9000)})
	if err != nil || !slices.Equal(results[0].Vector, server.Vector(strings.Repeat("語 ", 1000))) {
		t.Fatal(results, err)
	}
	if sent := server.Take(); utf8.RuneCountInString(sent[len(sent)-1]) != MaxCharacters {
		t.Errorf("the longest text sent had %d characters", utf8.RuneCountInString(sent[len(sent)-1]))
	}
}

func TestFailingEndpointIsNotBlamedOnTheTexts(t *testing.T) {
	for status, advice := range map[int]string{400: "HTTP 400", 401: KeyVariable, 404: "--model"} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			server, client := start(t, refuse(status, always))
			_, err := client.Batch(t.Context(), []string{"a", "b", "c"})
			if err == nil || !strings.Contains(err.Error(), advice) || !strings.Contains(err.Error(), "Bearer [redacted]") {
				t.Errorf("error = %v", err)
			}
			if sent := server.Take(); len(sent) > 4 {
				t.Errorf("sent %q", sent)
			}
		})
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	var requests atomic.Int32
	_, client := start(t, func(w http.ResponseWriter, _ embedtest.Request) bool {
		if requests.Add(1) == 1 {
			embedtest.Fail(w, http.StatusServiceUnavailable, "loading the model")
			return true
		}
		return false
	})
	if _, err := client.Batch(t.Context(), []string{"a"}); err != nil || requests.Load() != 2 {
		t.Error(err, requests.Load())
	}
}

func TestLongRetryAfterEndsTheRunAndIsNotRetriedEarly(t *testing.T) {
	server, client := start(t, func(w http.ResponseWriter, _ embedtest.Request) bool {
		w.Header().Set("Retry-After", "1800")
		embedtest.Fail(w, http.StatusTooManyRequests, "quota")
		return true
	})
	if _, err := client.Batch(t.Context(), []string{"a"}); err == nil || !strings.Contains(err.Error(), "30m") || len(server.Take()) != 1 {
		t.Error(err)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	elsewhere := embedtest.New(8)
	defer elsewhere.Close()
	_, client := start(t, func(w http.ResponseWriter, _ embedtest.Request) bool {
		w.Header().Set("Location", elsewhere.URL+"/v1/embeddings")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return true
	})
	if _, err := client.Text(t.Context(), "private"); err == nil || len(elsewhere.Take()) > 0 {
		t.Error("the text went elsewhere:", err)
	}
}

var badReplies = []string{
	`<html>`, `{}`, `{"data":[{"embedding":[1]}]}`, `{"data":[{"embedding":[1]},{"embedding":[1,2]}]}`,
	`{"data":[{"embedding":[1]},{"embedding":[0]}]}`, `{"data":[{"embedding":[1]},{"embedding":[1e99]}]}`,
	`{"data":[{"embedding":[1]},{"index":0,"embedding":[2]}]}`, `{"data":[{"embedding":[1]},{"index":2,"embedding":[2]}]}`,
	`{"data":[{"embedding":"AACAPw=="},{"embedding":"AACAPw=="}]}`,
}

func TestBadRepliesGiveNoVectors(t *testing.T) {
	for _, reply := range badReplies {
		if all, err := parseReply([]byte(reply), 2); err == nil {
			t.Errorf("%s gave %v", reply, all)
		}
	}
}

func FuzzParseReply(f *testing.F) {
	for _, reply := range append(badReplies, `{"data":[{"index":1,"embedding":[1]},{"index":0,"embedding":[2]}]}`) {
		f.Add([]byte(reply))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		if all, err := parseReply(reply, 2); err == nil && (len(all) != 2 || len(all[0]) == 0 || len(all[0]) != len(all[1])) {
			t.Errorf("%q gave %v", reply, all)
		}
	})
}
