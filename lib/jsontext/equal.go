package jsontext

import "github.com/tidwall/gjson"

// Equal reports whether two JSON texts hold the same value, whatever their key
// order, spacing and escapes.
func Equal(a, b string) bool { return Comparison{}.Equal(a, b) }

// Comparison is a looser test than Equal.
type Comparison struct {
	// Member, if set, is asked first about each pair of object members, at
	// every depth from 1. One of the pair may be absent.
	Member func(depth int, name string, a, b gjson.Result) (equal, decided bool)
}

// Equal compares two JSON texts.
func (c Comparison) Equal(a, b string) bool { return c.values(0, gjson.Parse(a), gjson.Parse(b)) }

func (c Comparison) values(depth int, a, b gjson.Result) bool {
	switch {
	case a.Raw == b.Raw:
		return true
	case a.Type != b.Type || a.IsArray() != b.IsArray() || a.Exists() != b.Exists():
		return false
	case a.IsArray():
		as, bs := a.Array(), b.Array()
		for i := range as {
			if len(as) != len(bs) || !c.values(depth, as[i], bs[i]) {
				return false
			}
		}
		return len(as) == len(bs)
	case a.IsObject():
		return c.objects(depth+1, a, b)
	case a.Type == gjson.Number:
		return a.Num == b.Num && a.Int() == b.Int()
	}
	return a.Str == b.Str
}

func (c Comparison) objects(depth int, a, b gjson.Result) bool {
	rest := b.Map()
	for key, value := range a.All() {
		if !c.members(depth, key.Str, value, rest[key.Str]) {
			return false
		}
		delete(rest, key.Str)
	}
	for name, value := range rest {
		if !c.members(depth, name, gjson.Result{}, value) {
			return false
		}
	}
	return true
}

func (c Comparison) members(depth int, name string, a, b gjson.Result) bool {
	if c.Member != nil && a.Raw != b.Raw {
		if equal, decided := c.Member(depth, name, a, b); decided {
			return equal
		}
	}
	return c.values(depth, a, b)
}
