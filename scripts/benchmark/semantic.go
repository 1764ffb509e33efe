package main

import (
	"fmt"

	"guildpipe/lib/embedtest"
)

const dimensions = 1536

// readVectors makes sqlite3 fetch every byte: length() would read none.
const readVectors = "SELECT count(*) FROM message_embeddings WHERE embedding_blob <> x''"

func timeSemanticSearch(w *world) error {
	provider := embedtest.New(dimensions)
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
