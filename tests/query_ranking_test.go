package tests

import (
	"net/http"
	"strings"
	"testing"

	"guildpipe/lib/embedtest"
	"guildpipe/lib/pipetest"
)

// queryEmbedder serves vectors with one axis for pets and one for weather.
func queryEmbedder(t *testing.T) string {
	server := embedtest.New(3)
	t.Cleanup(server.Close)
	server.SetHook(func(w http.ResponseWriter, request embedtest.Request) bool {
		embedtest.Answer(w, request, func(text string) []float32 {
			pets := strings.Count(text, "cat") + strings.Count(text, "kitten")
			return []float32{float32(pets), float32(strings.Count(text, "rain")), 1}
		})
		return true
	})
	return server.URL + "/v1/embeddings"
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
