package tests

import (
	"compress/gzip"
	"encoding/json"
	"strings"

	"guildpipe/lib/pipetest"
	"guildpipe/lib/stream"
)

func gzipped(text string) string {
	var out strings.Builder
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed) // The level is valid, and a Builder takes everything.
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func asJSON[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// wholeRun returns a source's stream of these records, ending well.
func wholeRun(source stream.Source, records ...*stream.Record) string {
	var out strings.Builder
	w := stream.NewWriter(&out, source)
	for _, r := range records {
		if err := w.Write(r); err != nil {
			panic(err)
		}
	}
	if err := w.End(stream.OK); err != nil {
		panic(err)
	}
	return out.String()
}

// queryColumn returns one column of what query prints.
func queryColumn(e *pipetest.Env, column string, args ...string) (values []string) {
	e.T.Helper()
	for _, row := range e.Run("query", args...).OK().JSON() {
		values = append(values, row.Get(column).String())
	}
	return values
}
