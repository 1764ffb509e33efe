package main

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
)

const dimensions = 1536

// readVectors makes sqlite3 fetch every byte: length() would read none.
const readVectors = "SELECT count(*) FROM message_embeddings WHERE embedding_blob <> x''"

func timeSemanticSearch(w *world) error {
	provider := httptest.NewServer(embeddings())
	defer provider.Close()
	endpoint := provider.URL + "/v1/embeddings"
	return w.aside(size{10_000, 400}, nil, func(w *world) {
		var db string
		w.time("repair embeddings, 10,000 × 1,536", target{}, func() command {
			db = w.copyOf(w.archive())
			return shell(db, "repair embeddings --url ? --model random", endpoint)
		})
		if n := w.count(db, "message_embeddings"); n < w.messages*95/100 { // A few messages have no text.
			w.ok(fmt.Errorf("only %d of %d messages have vectors", n, w.messages))
		}
		reading := w.quickly(shell("", "sqlite3 ? ?", db, readVectors))
		search := shell(db, "query search --semantic --url ? --model random ?", endpoint, "a light in the fog")
		w.requireHits(search)
		w.show("search --semantic over them", w.quickly(search), target{1.5, "sqlite3 reading them", reading.wall})
	})
}

// embeddings is an endpoint that answers each text with one of a few random vectors.
func embeddings() http.HandlerFunc {
	random, vectors := rand.New(rand.NewPCG(1, 1)), make([]json.RawMessage, 61)
	for i := range vectors {
		numbers := make([]string, dimensions)
		for j := range numbers {
			numbers[j] = strconv.FormatFloat(random.NormFloat64()/40, 'f', 6, 32)
		}
		vectors[i] = json.RawMessage("[" + strings.Join(numbers, ",") + "]")
	}
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		opening := `{"object":"list","data":[`
		for i, text := range request.Input {
			vector := vectors[crc32.ChecksumIEEE([]byte(text))%uint32(len(vectors))]
			_, _ = fmt.Fprintf(w, `%s{"index":%d,"embedding":%s}`, opening, i, vector) // The client reports a broken reply.
			opening = ","
		}
		_, _ = fmt.Fprint(w, "]}")
	}
}
