package snowflake

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestOnlyCanonicalPositiveInt64sAreIDs(t *testing.T) {
	for id, want := range map[ID]int64{
		"1": 1, "9223372036854775807": 1<<63 - 1, "9223372036854775808": 0, "0": 0, "01": 0, "+1": 0, "-1": 0, "1e3": 0, "": 0, "@me": 0,
	} {
		if got := id.Int(); got != want {
			t.Errorf("%q is %d, want %d", id, got, want)
		}
	}
}

func TestIDsOrderByValueAndTellTime(t *testing.T) {
	if Compare("999999999999999999", "1000000000000000000") >= 0 {
		t.Error("an 18-digit id does not sort before a 19-digit one")
	}
	at := time.Date(2024, 2, 29, 1, 2, 3, 4e6, time.UTC)
	if got := FromInt(Floor(at) + 12345).Time(); !got.Equal(at) {
		t.Errorf("got %v, want %v", got, at)
	}
	if got := Floor(time.Time{}); got != 0 {
		t.Errorf("the floor of a time before Discord is %d", got)
	}
}

func TestRangesAgreeWithSets(t *testing.T) {
	some := rapid.Custom(func(t *rapid.T) Range {
		low := rapid.Int64Range(0, 40).Draw(t, "low")
		return Range{low, low + rapid.Int64Range(0, 10).Draw(t, "length")}
	})
	holds := func(ranges []Range, n int64) bool {
		return slices.ContainsFunc(ranges, func(r Range) bool { return r.Contains(n) })
	}
	rapid.Check(t, func(t *rapid.T) {
		r, others := some.Draw(t, "r"), rapid.SliceOf(some).Draw(t, "others")
		union, rest := Union(others), r.Without(others)
		for n := range int64(52) {
			if holds(union, n) != holds(others, n) || holds(rest, n) != (r.Contains(n) && !holds(others, n)) {
				t.Fatalf("%d: union %v, rest %v", n, union, rest)
			}
		}
		for i := 1; i < len(union); i++ {
			if union[i].Low <= union[i-1].High+1 {
				t.Fatalf("%v is not the fewest ranges", union)
			}
		}
	})
}
