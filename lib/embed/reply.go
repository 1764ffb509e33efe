package embed

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/text"
)

var errReply = errors.New("the reply is not a list of embeddings")

// parseReply returns the vectors of n texts, in the order of the texts.
func parseReply(reply []byte, n int) ([]vectors.Vector, error) {
	var list struct {
		Data []struct {
			Index     *int
			Embedding vectors.Vector
		}
	}
	if err := json.Unmarshal(reply, &list); err != nil || len(list.Data) != n {
		return nil, fmt.Errorf("%w, one for each of %d texts; check that --url is an OpenAI-compatible /v1/embeddings", errReply, n)
	}
	all := make([]vectors.Vector, n)
	for i, entry := range list.Data {
		if entry.Index != nil {
			i = *entry.Index
		}
		switch {
		case i < 0 || i >= n || all[i] != nil:
			return nil, fmt.Errorf("%w: index %d is repeated or out of range", errReply, i)
		case len(entry.Embedding) != len(list.Data[0].Embedding):
			return nil, fmt.Errorf("%w: they differ in length", errReply)
		case !slices.ContainsFunc(entry.Embedding, func(x float32) bool { return x != 0 }):
			return nil, fmt.Errorf("%w: one is empty or all zeros; check that --model is an embedding model", errReply)
		}
		all[i] = entry.Embedding
	}
	return all, nil
}

// statusError is an answer other than 200.
type statusError struct {
	status     int
	complaint  string
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	text := strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", e.status, e.complaint), ": ")
	switch {
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden:
		return text + "; check $" + KeyVariable
	case e.status == http.StatusNotFound:
		return text + "; check --url and --model"
	case e.status/100 == 3:
		return text + "; redirects are not followed, so give the final address as --url"
	case e.retryAfter > 0:
		return fmt.Sprintf("%s; run again in %s", text, e.retryAfter)
	}
	return text
}

// passing reports whether the same request may succeed later.
func (e *statusError) passing() bool {
	return e.status == http.StatusRequestTimeout || e.status == http.StatusTooManyRequests || e.status >= 500
}

// mayBeTheText reports whether other input could have been accepted. Local
// servers answer 500 to a text that is longer than the model's context.
func (e *statusError) mayBeTheText() bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge,
		http.StatusUnprocessableEntity, http.StatusInternalServerError}, e.status)
}

// complaintIn returns what an error's body says, without the key, which some services echo.
func complaintIn(reply []byte, key string) string {
	said := gjson.GetBytes(reply, "error")
	complaint := cmp.Or(said.Get("message").Str, said.Str)
	if key != "" {
		complaint = strings.ReplaceAll(complaint, key, "[redacted]")
	}
	return text.Head(strings.Join(strings.Fields(complaint), " "), 300)
}
