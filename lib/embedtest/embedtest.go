// Package embedtest is a fake OpenAI-compatible embeddings endpoint on loopback.
// A text's vector is the sum of a fixed random vector for each of its words, so
// texts that share words are near one another.
package embedtest

import (
	"encoding/json"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Request is what a client asked for.
type Request struct {
	Model         string
	Input         []string
	Authorization string `json:"-"`
}

// Hook sees a request first, and reports whether it has answered it.
type Hook func(http.ResponseWriter, Request) (answered bool)

// Server is a running endpoint. Its methods may be called from any goroutine.
type Server struct {
	*httptest.Server

	dimensions int
	mu         sync.Mutex
	hook       Hook
	texts      []string
}

// New starts an endpoint whose vectors have so many dimensions.
func New(dimensions int) *Server {
	s, routes := &Server{dimensions: dimensions}, http.NewServeMux()
	routes.HandleFunc("POST /v1/embeddings", s.serve)
	s.Server = httptest.NewServer(routes)
	return s
}

// SetHook replaces the hook, which may be nil.
func (s *Server) SetHook(hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Take returns, in sorted order, the texts received since the last call.
func (s *Server) Take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	texts := s.texts
	s.texts = nil
	slices.Sort(texts)
	return texts
}

// Vector returns the vector of a text.
func (s *Server) Vector(text string) []float32 {
	vector := make([]float32, s.dimensions)
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(word))
		random := rand.NewPCG(hash.Sum64(), 0)
		for i := range vector {
			vector[i] += float32(int16(random.Uint64())) / (1 << 20)
		}
	}
	return vector
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	request := Request{Authorization: r.Header.Get("Authorization")}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Model == "" || slices.Contains(request.Input, "") {
		Fail(w, http.StatusBadRequest, "give a model and a list of texts that are not empty")
		return
	}
	s.mu.Lock()
	hook := s.hook
	s.texts = append(s.texts, request.Input...)
	s.mu.Unlock()
	if hook != nil && hook(w, request) {
		return
	}
	Answer(w, request, s.Vector)
}

// Answer replies to a request with the vector of each of its texts.
func Answer(w http.ResponseWriter, request Request, vector func(text string) []float32) {
	type entry struct {
		Index     int       `json:"index"`
		Embedding []float32 `json:"embedding"`
	}
	var data []entry
	for i, text := range slices.Backward(request.Input) { // Only the index says which text an entry is for.
		data = append(data, entry{i, vector(text)})
	}
	reply(w, http.StatusOK, map[string][]entry{"data": data})
}

// Fail answers with an error in OpenAI's form.
func Fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]map[string]string{"error": {"message": message}})
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client reports a broken reply.
}
