package display

import (
	"encoding/hex"
	"math"
	"strconv"
)

type kind uint8

const (
	null kind = iota
	text
	number
	literal // JSON
)

// A Value is one cell. The zero value is null.
type Value struct {
	kind kind
	s    string
}

// Text returns a cell of text.
func Text[S ~string](s S) Value { return Value{text, string(s)} }

// Optional returns a cell of text, or null for "".
func Optional[S ~string](s S) Value {
	if s == "" {
		return Value{}
	}
	return Text(s)
}

// Int returns a cell that holds a whole number.
func Int[N int | int64](n N) Value { return Value{number, strconv.FormatInt(int64(n), 10)} }

// Float returns a cell that holds a number. JSON has no infinity, so that is text.
func Float(f float64) Value {
	s := strconv.FormatFloat(f, 'g', -1, 64)
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return Text(s)
	}
	if abs := math.Abs(f); abs >= 1e-6 && abs < 1e21 {
		s = strconv.FormatFloat(f, 'f', -1, 64)
	}
	return Value{number, s}
}

// Bool returns a cell that is true or false.
func Bool(b bool) Value { return Value{literal, strconv.FormatBool(b)} }

// Bytes returns a cell that holds b in hexadecimal.
func Bytes(b []byte) Value { return Text(hex.EncodeToString(b)) }

// JSON returns a cell that NDJSON nests as it is. It must be valid JSON on one line.
func JSON(s string) Value { return Value{literal, s} }
