// Package embed turns text into vectors through an OpenAI-compatible
// /v1/embeddings endpoint, and works through an archive's queue with it.
package embed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/text"
)

const (
	requestTimeout = 5 * time.Minute // A model on a CPU is slow.
	maxReply       = 32 << 20
	attempts       = 4
	firstWait      = 250 * time.Millisecond // It is four times as long before each further attempt.
	longestWait    = time.Minute
	// MaxCharacters is how much of a text is sent.
	MaxCharacters = 8000
)

// Client asks one endpoint for the vectors of one model.
type Client struct {
	Model vectors.Model

	endpoint *url.URL
	key      string
	http     *http.Client
}

// New returns a client. address is the endpoint, its /v1, or only its host.
func New(address string, model vectors.Model, key string) (*Client, error) {
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("give an http or https address, such as http://localhost:11434")
	}
	switch endpoint.Path = strings.TrimRight(endpoint.Path, "/"); {
	case endpoint.Path == "":
		endpoint.Path = "/v1/embeddings"
	case !strings.HasSuffix(endpoint.Path, "/embeddings"):
		endpoint.Path += "/embeddings"
	}
	return &Client{Model: model, endpoint: endpoint, key: key, http: &http.Client{
		Timeout: requestTimeout,
		// A redirect would send the text to a host that the user did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Text returns the vector of one text, such as a search.
func (c *Client) Text(ctx context.Context, text string) (vectors.Vector, error) {
	all, err := c.retrying(ctx, []string{text}, func(error) bool { return false })
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// retrying repeats a request that failed for a reason that may pass, unless
// the caller has its own remedy for it.
func (c *Client) retrying(ctx context.Context, texts []string, hasRemedy func(error) bool) ([]vectors.Vector, error) {
	for attempt, wait := 1, firstWait; ; attempt, wait = attempt+1, 4*wait {
		all, err := c.request(ctx, texts)
		if err == nil || ctx.Err() != nil {
			return all, cmp.Or(err, ctx.Err())
		}
		refusal, answered := errors.AsType[*statusError](err)
		if answered {
			wait = max(wait, refusal.retryAfter)
		}
		if attempt == attempts || wait > longestWait || hasRemedy(err) || errors.Is(err, errReply) || answered && !refusal.passing() {
			return nil, fmt.Errorf("embeddings endpoint %s: %w", c.endpoint.Host, err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Client) request(ctx context.Context, texts []string) ([]vectors.Vector, error) {
	input := make([]string, len(texts))
	for i, whole := range texts {
		input[i] = text.Head(whole, MaxCharacters)
	}
	body, err := json.Marshal(struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{c.Model.Name, input})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		// The wrapper repeats the URL, which may hold a secret.
		return nil, fmt.Errorf("%w; check --url, and that the server is running", errors.Unwrap(err))
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the reply: %w", err)
	case response.StatusCode != http.StatusOK:
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
		return nil, &statusError{response.StatusCode, complaintIn(reply, c.key), time.Duration(seconds) * time.Second}
	case len(reply) > maxReply:
		return nil, fmt.Errorf("%w: it is over %d MiB; use a smaller --batch", errReply, maxReply>>20)
	}
	return parseReply(reply, len(texts))
}
