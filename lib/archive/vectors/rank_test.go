package vectors

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/snowflake"
)

func TestCosineAgreesWithItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 3, 4, 5, 7, 8, 9, 384, 1535, 1536} {
		a, b := make(Vector, n), make(Vector, n)
		var dot, aa, bb float64
		for i := range n {
			a[i], b[i] = float32(random.NormFloat64()), float32(50*random.NormFloat64())
			x, y := float64(a[i]), float64(b[i])
			dot, aa, bb = dot+x*y, aa+x*x, bb+y*y
		}
		if got, want := cosine(a.blob(), b.unit()), dot/math.Sqrt(aa*bb); math.Abs(got-want) > 1e-5 {
			t.Errorf("%d dimensions: cosine = %v, want %v", n, got, want)
		}
	}
}

func TestDamagedVectorsAreNeverHits(t *testing.T) {
	query := Vector{1, 0}
	for _, blob := range [][]byte{nil, query.blob()[:7], Vector{0, 0}.blob(), Vector{float32(math.NaN()), 1}.blob(), Vector{1, 0, 0}.blob()} {
		if got := cosine(blob, query); got != unlike {
			t.Errorf("cosine(%x) = %v", blob, got)
		}
	}
}

func TestRankSeesEveryVectorOfItsModelOnce(t *testing.T) {
	const count = 2*rowsPerReader + 77
	d, err := archive.Open(t.Context(), filepath.Join(t.TempDir(), "archive.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	// The higher the id, the wider the angle. Every tenth belongs to another model.
	err = d.Write(t.Context(), func(tx *db.Tx) error {
		return tx.Insert(`INSERT INTO message_embeddings`, count, func(args []any, i int) []any {
			sin, cos := math.Sincos(0.5 + 2*float64(count-i)/count)
			return append(args, count-i, "p", fmt.Sprint((count-i)%10 == 0), inputVersion, 2, Vector{float32(3 * cos), float32(3 * sin)}.blob(), "")
		})
	})
	var got, want []int64
	for id := range int64(count + 1) {
		if id%10 != 0 {
			want = append(want, id)
		}
	}
	err = errors.Join(err, d.Read(t.Context(), func(tx *db.Tx) error {
		return Rank(tx, Model{"p", "false"}, func() (Vector, error) { return Vector{7, 0}, nil }, func(id snowflake.ID, _ float64) error {
			got = append(got, id.Int())
			return nil
		})
	}))
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("ranked %d of %d, or in another order: %v", len(got), len(want), err)
	}
}
