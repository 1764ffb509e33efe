// Package snowflake handles Discord's ids.
//
// An id is kept as the decimal text that Discord and the archive use. Text
// order is wrong across lengths, so order ids with Compare or by Int.
package snowflake

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"
)

// ID is a Discord id. The zero value means none.
type ID string

// DirectMessages stands in for the guild of a direct message.
const DirectMessages ID = "@me"

const (
	epochMillis = 1420070400000
	timeShift   = 22
)

// Parse checks an id that a person typed.
func Parse(s string) (ID, error) {
	if id := ID(s); id.Valid() {
		return id, nil
	}
	return "", fmt.Errorf("%q is not a Discord id; turn on Developer Mode in Discord and use Copy ID", s)
}

// FromInt returns the id with the value n.
func FromInt(n int64) ID { return ID(strconv.FormatInt(n, 10)) }

// Floor returns the value of the lowest id that Discord could make at t.
func Floor(t time.Time) int64 {
	return min(max(t.UnixMilli()-epochMillis, 0), math.MaxInt64>>timeShift) << timeShift
}

// TimeOf returns when the id with the value n was made.
func TimeOf(n int64) time.Time { return time.UnixMilli(n>>timeShift + epochMillis).UTC() }

// Int returns the id's value, or 0 unless it is a positive int64 written
// without sign or leading zeros.
func (id ID) Int() int64 {
	if id == "" || len(id) > 19 || id[0] == '0' {
		return 0
	}
	var n uint64
	for i := range len(id) {
		digit := id[i] - '0'
		if digit > 9 {
			return 0
		}
		n = n*10 + uint64(digit)
	}
	if n > math.MaxInt64 {
		return 0
	}
	return int64(n)
}

// Valid reports whether Discord could have made the id.
func (id ID) Valid() bool { return id.Int() != 0 }

// Time returns when the id was made.
func (id ID) Time() time.Time { return TimeOf(id.Int()) }

// Compare orders ids by value.
func Compare(a, b ID) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
