package vectors

import (
	"cmp"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"modernc.org/sqlite"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/snowflake"
)

// As a function of SQLite's, cosine reads each blob where it lies; scanning the
// blobs into Go would copy every one. It must be known before a connection opens.
func init() {
	sqlite.MustRegisterFunction("guildpipe_cosine", &sqlite.FunctionImpl{
		NArgs: 2, Deterministic: true, VolatileArgs: true,
		Scalar: func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			blob, _ := args[0].([]byte)
			unit, _ := args[1].([]byte)
			return cosine(blob, unit), nil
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
	at := func(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }
	var dot0, dot1, square0, square1 float32 // Two of each, so that an addition need not wait for the last.
	i := 0
	for ; i+16 <= len(blob); i += 16 {
		a, u := blob[i:i+16:i+16], unit[i:i+16:i+16]
		a0, a1, a2, a3 := at(a), at(a[4:]), at(a[8:]), at(a[12:])
		dot0 += a0*at(u) + a1*at(u[4:])
		dot1 += a2*at(u[8:]) + a3*at(u[12:])
		square0 += a0*a0 + a1*a1
		square1 += a2*a2 + a3*a3
	}
	for ; i+bytesPerNumber <= len(blob); i += bytesPerNumber {
		a := at(blob[i:])
		dot0 += a * at(unit[i:])
		square0 += a * a
	}
	score := float64(dot0+dot1) / math.Sqrt(float64(square0+square1))
	if math.IsNaN(score) || math.IsInf(score, 0) {
		return unlike
	}
	return score
}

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

// Rank calls fn with the messages that have a vector of the model, the nearest
// to query first, until fn returns db.ErrStop. A score is a cosine, from -1 to 1.
// It fails if the model has no vectors. Memory is 16 bytes for each.
func Rank(tx *db.Tx, model Model, query Vector, fn func(id snowflake.ID, score float64) error) error {
	if found, err := model.checkSize(tx, query); err != nil {
		return err
	} else if !found {
		return noVectors(tx, model)
	}
	type scored struct {
		id    int64
		score float64
	}
	all, err := db.Collect(tx.Get(`SELECT CAST(message_id AS INTEGER), guildpipe_cosine(embedding_blob, ?3)
		FROM message_embeddings NOT INDEXED WHERE `+isModel, model.Provider, model.Name, query.unit().blob()),
		func(s *scored) []any { return []any{&s.id, &s.score} })
	if err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b scored) int {
		if a.score == b.score {
			return cmp.Compare(b.id, a.id)
		}
		return cmp.Compare(b.score, a.score)
	})
	for _, s := range all {
		if s.score == unlike {
			break
		}
		if err := fn(snowflake.FromInt(s.id), s.score); errors.Is(err, db.ErrStop) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func noVectors(tx *db.Tx, model Model) error {
	others, err := db.Column[string](tx.Get(`SELECT DISTINCT '--provider ' || provider || ' --model ' || model
		FROM message_embeddings WHERE input_version = ? ORDER BY 1`, inputVersion))
	if err != nil {
		return err
	}
	advice := "make them with `repair embeddings`"
	if len(others) > 0 {
		advice += ", or use those that it has: " + strings.Join(others, "; ")
	}
	return fmt.Errorf("the archive has no vectors of %s; %s", model, advice)
}
