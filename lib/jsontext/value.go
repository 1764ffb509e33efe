package jsontext

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// Value is the text of a JSON value. One that came from Outline knows where its
// members lie, so that listing them does not read the text again.
type Value struct {
	Raw string

	outline []node // of what lies within Raw, or nil if that is not known
	offset  int32  // of Raw, in the text that was outlined
}

// node is the place of a member or an element. Those within it follow it.
type node struct {
	key, keyEnd int32 // without the quotes; key is 0 for an element, and negated if it has an escape
	start, end  int32
	within      int32 // how many nodes
}

// maxOutlined is above the size of any page, and bounds an outline's memory.
const maxOutlined = 1 << 20

// Outline is CheckDepth, and also notes where the values of the first levels
// lie. The Value has its text even if the check fails.
func Outline(s string, limit, levels int) (Value, error) {
	if levels == 0 || len(s) > maxOutlined {
		return Value{Raw: s}, CheckDepth(s, limit)
	}
	const usualBytesPerNode = 48
	c := checker{s: s, unnoted: limit - levels, nodes: make([]node, 0, 24+len(s)/usualBytesPerNode*min(levels-1, 1))}
	if err := c.document(limit); err != nil {
		return Value{Raw: s}, err
	}
	return Value{Raw: s, outline: c.nodes}, nil
}

// For returns raw as a Value, with v's outline if v has that very text.
func (v Value) For(raw string) Value {
	if raw == v.Raw {
		return v
	}
	return Value{Raw: raw}
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.opens('{') }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.opens('[') }

// IsTextOrNull reports whether v is a string, null or absent.
func (v Value) IsTextOrNull() bool { return v.opens('"') || v.Raw == "null" || v.Raw == "" }

func (v Value) opens(first byte) bool {
	if v.Raw != "" && v.Raw[0] > ' ' {
		return v.Raw[0] == first
	}
	return strings.HasPrefix(strings.TrimSpace(v.Raw), string(first))
}

// Filled reports whether v is an object or an array, and not plainly empty.
func (v Value) Filled() bool { return len(v.Raw) > len("[]") && (v.IsObject() || v.IsArray()) }

// Result returns v for gjson to read.
func (v Value) Result() gjson.Result { return gjson.Parse(v.Raw) }

// Text returns what a string says, and "" for any other value.
func (v Value) Text() string {
	if n := len(v.Raw); n >= 2 && v.Raw[0] == '"' && v.Raw[n-1] == '"' && strings.IndexByte(v.Raw, '\\') < 0 {
		return v.Raw[1 : n-1]
	}
	return v.Result().Str
}

// Members yields an object's members, and nothing for any other value.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.IsObject() {
			v.each(yield)
		}
	}
}

// Get returns an object's first member of that name. Its Raw is "" if there is none.
func (v Value) Get(name string) Value {
	for key, member := range v.Members() {
		if key == name {
			return member
		}
	}
	return Value{}
}

// Elements returns an array's values, and nothing for any other value.
func (v Value) Elements() []Value {
	if !v.IsArray() {
		return nil
	}
	count := 0
	for i := 0; i < len(v.outline); i += 1 + int(v.outline[i].within) {
		count++
	}
	list := make([]Value, 0, count)
	v.each(func(_ string, element Value) bool {
		list = append(list, element)
		return true
	})
	return list
}

func (v Value) each(yield func(string, Value) bool) {
	if len(v.outline) == 0 {
		v.Result().ForEach(func(key, value gjson.Result) bool { return yield(key.Str, Value{Raw: value.Raw}) })
		return
	}
	for rest := v.outline; len(rest) > 0; {
		n, key := &rest[0], ""
		if n.key > 0 {
			key = v.Raw[n.key-v.offset : n.keyEnd-v.offset]
		} else if n.key < 0 {
			key = gjson.Parse(v.Raw[-n.key-v.offset-1:]).Str
		}
		if !yield(key, Value{v.Raw[n.start-v.offset : n.end-v.offset], rest[1 : 1+n.within], n.start}) {
			return
		}
		rest = rest[1+n.within:]
	}
}
