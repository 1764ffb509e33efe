package vectors

import (
	"math"
	"unsafe"

	"gonum.org/v1/gonum/blas/gonum"
)

// unlike is the score of a blob that cannot be compared: below every cosine.
const unlike = -2.0

// cosine compares an encoded vector with one of length 1.
func cosine(blob []byte, unit Vector) float64 {
	if len(blob) != bytesPerNumber*len(unit) {
		return unlike
	}
	v := inPlace(blob)
	score := dot(v, unit) / math.Sqrt(dot(v, v))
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
