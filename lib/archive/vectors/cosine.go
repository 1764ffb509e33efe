package vectors

import (
	"database/sql/driver"
	"math"
	"unsafe"

	"gonum.org/v1/gonum/blas/gonum"
	"modernc.org/sqlite"
)

// As a function of SQLite's, cosine reads each blob where it lies; scanning the
// blobs into Go would copy every one. It must be known before a connection opens.
func init() {
	sqlite.MustRegisterFunction("guildpipe_cosine", &sqlite.FunctionImpl{
		NArgs: 2, Deterministic: true, VolatileArgs: true,
		Scalar: func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			a, _ := args[0].([]byte)
			b, _ := args[1].([]byte)
			return cosine(a, b), nil
		},
	})
}

// unlike is the score of a blob that cannot be compared: below every cosine.
const unlike = -2.0

// cosine compares two encoded vectors, of which the second has length 1.
func cosine(blob, unit []byte) float64 {
	if len(blob) != len(unit) {
		return unlike
	}
	v := inPlace(blob)
	score := dot(v, inPlace(unit)) / math.Sqrt(dot(v, v))
	if math.IsNaN(score) || math.IsInf(score, 0) {
		return unlike
	}
	return score
}

// inPlace reads a blob as its numbers without copying it. Every platform that we
// build for is little-endian, and loads from any address.
func inPlace(blob []byte) Vector {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(blob))), len(blob)/bytesPerNumber)
}

func dot(a, b Vector) float64 { return float64(gonum.Implementation{}.Sdot(len(a), a, 1, b, 1)) }

func (v Vector) unit() Vector {
	var square float64
	for _, x := range v {
		square += float64(x) * float64(x)
	}
	unit, length := make(Vector, len(v)), math.Sqrt(square)
	for i, x := range v {
		unit[i] = float32(float64(x) / length)
	}
	return unit
}
