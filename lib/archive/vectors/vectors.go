// Package vectors keeps the embeddings of messages and the queue of those that
// lack one. Package messages retires a vector when its text changes.
package vectors

import (
	"encoding/binary"
	"fmt"
	"math"

	"guildpipe/lib/archive/db"
)

// inputVersion says that a vector was made from normalized_content.
const inputVersion = "message_normalized_v1"

// Model identifies vectors that can be compared with one another.
type Model struct{ Provider, Name string }

func (m Model) String() string { return m.Provider + "/" + m.Name }

// isModel is the condition on a vector's row, with the provider and name as ?1 and ?2.
const isModel = `provider = ?1 AND model = ?2 AND input_version = '` + inputVersion + `'`

// Vector is one embedding.
type Vector []float32

const bytesPerNumber = 4

func (v Vector) blob() []byte {
	blob := make([]byte, 0, bytesPerNumber*len(v))
	for _, x := range v {
		blob = binary.LittleEndian.AppendUint32(blob, math.Float32bits(x))
	}
	return blob
}

// checkSize refuses a vector that cannot be compared with the model's stored
// ones, and reports whether there are any.
func (m Model) checkSize(tx *db.Tx, v Vector) (found bool, err error) {
	var stored int
	// The inner query needs only the key's index, so it reads no other model's blobs.
	found, err = tx.Get(`SELECT dimensions FROM message_embeddings WHERE rowid = (SELECT rowid FROM message_embeddings WHERE `+isModel+` LIMIT 1)`,
		m.Provider, m.Name).Scan(&stored)
	if err == nil && found && stored != len(v) {
		err = fmt.Errorf("the endpoint gives %d dimensions, but the archive's vectors of %s have %d; "+
			"it is serving another model, so check --url, or give that model its own --model name", len(v), m, stored)
	}
	return found, err
}
