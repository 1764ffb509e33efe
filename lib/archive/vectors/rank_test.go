package vectors

import (
	"math"
	"math/rand/v2"
	"testing"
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
		if got, want := cosine(a.blob(), b.unit().blob()), dot/math.Sqrt(aa*bb); math.Abs(got-want) > 1e-5 {
			t.Errorf("%d dimensions: cosine = %v, want %v", n, got, want)
		}
	}
}

func TestDamagedVectorsAreNeverHits(t *testing.T) {
	query := Vector{1, 0}.blob()
	for _, blob := range [][]byte{nil, query[:7], Vector{0, 0}.blob(), Vector{float32(math.NaN()), 1}.blob(), Vector{1, 0, 0}.blob()} {
		if got := cosine(blob, query); got != unlike {
			t.Errorf("cosine(%x) = %v", blob, got)
		}
	}
}
