package snowflake

import (
	"cmp"
	"slices"
)

// Range is the id values from Low to High, both included.
type Range struct {
	Low  int64 `json:"low,string"`
	High int64 `json:"high,string"`
}

// Contains reports whether n lies in r.
func (r Range) Contains(n int64) bool { return r.Low <= n && n <= r.High }

// Union returns the fewest ranges that hold the same ids, in ascending order.
func Union(ranges []Range) []Range {
	sorted := slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return cmp.Compare(a.Low, b.Low) })
	union := sorted[:0]
	for _, r := range sorted {
		if last := len(union) - 1; last >= 0 && r.Low-1 <= union[last].High {
			union[last].High = max(union[last].High, r.High)
		} else {
			union = append(union, r)
		}
	}
	return union
}

// Without returns the parts of r that lie in none of others, in ascending order.
func (r Range) Without(others []Range) []Range {
	var rest []Range
	for _, o := range Union(others) {
		if o.High < r.Low || o.Low > r.High {
			continue
		}
		if o.Low > r.Low {
			rest = append(rest, Range{r.Low, o.Low - 1})
		}
		if o.High >= r.High {
			return rest
		}
		r.Low = o.High + 1
	}
	if r.Low <= r.High {
		rest = append(rest, r)
	}
	return rest
}
