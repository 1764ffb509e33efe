package tests

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
)

// queryEmbedder serves vectors with one axis for pets and one for weather.
func queryEmbedder(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		type item struct {
			Index     int    `json:"index"`
			Embedding [3]int `json:"embedding"`
		}
		var request struct{ Input []string }
		var reply struct {
			Data []item `json:"data"`
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		for i, text := range request.Input {
			pets := strings.Count(text, "cat") + strings.Count(text, "kitten")
			reply.Data = append(reply.Data, item{i, [3]int{pets, strings.Count(text, "rain"), 1}})
		}
		if err := json.NewEncoder(w).Encode(reply); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSemanticSearchRanksByVectorWithTheSameFilters(t *testing.T) {
	t.Parallel()
	bare := pipetest.New(t)
	e := bare.With("GUILDPIPE_EMBED_URL", queryEmbedder(t)).With("GUILDPIPE_EMBED_MODEL", "axes")
	g := e.Discord.AddGuild("Lab")
	general := g.Text("general")
	cat, both, rain := general.Post("my cat"), g.Text("outdoors").Post("a cat in the rain"), general.Post("rain, more rain")
	e.Sync().OK()
	bare.Run("query", "search", "--semantic", "kitten").Exit(2).Says("--url")
	e.Run("query", "search", "--semantic", "kitten").Exit(1).Says("repair embeddings")
	e.Run("repair", "embeddings").OK()

	queryExpect(e, queryArgs("search kitten"))
	queryExpect(e, queryArgs("search --semantic kitten"), cat, both, rain)
	queryExpect(e, queryArgs("search --semantic kitten --channel general -n 2"), cat, rain)
	queryExpect(e, queryArgs("search --semantic kitten --until 2020"))
	e.Run("query", "search", "--semantic", "kitten", "--format", "table").OK().Prints("\n  my cat\n")

	cat.Edit("nothing to see")
	e.Sync().OK()
	queryExpect(e, queryArgs("search --semantic kitten"), both, rain)
}

func TestRankSaysWhenItLeavesOlderMatchesOut(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	e.Run("load").OK()
	e.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i <= 20000)
		INSERT INTO messages (id, guild_id, channel_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
		SELECT i, 1, 2, 0, '', iif(i = 1, 'word word rare', 'word'), '', '{}', '' FROM n`)
	e.Run("repair", "index").OK()
	e.Run("query", "search", "word", "--rank").OK().Says("newest 20,000")
	e.Run("query", "search", "word", "rare", "--rank").OK().Quiet().Prints(`"id":"1"`)
}
