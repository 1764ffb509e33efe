package apijson

import (
	"strconv"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// Builder writes JSON, splicing in a source's values as they are. A key is
// written without escapes; the empty key stands for an element, or the top value.
type Builder struct{ b []byte }

func (b *Builder) key(key string) {
	if n := len(b.b); n > 0 && b.b[n-1] != '{' && b.b[n-1] != '[' {
		b.b = append(b.b, ',')
	}
	if key != "" {
		b.b = append(append(append(b.b, '"'), key...), '"', ':')
	}
}

// Raw adds a value that is JSON already.
func (b *Builder) Raw(key, value string) {
	b.key(key)
	b.b = append(b.b, value...)
}

// Copy adds a source's value, unless it is absent or null.
func (b *Builder) Copy(key string, value gjson.Result) {
	if value.Type != gjson.Null {
		b.Raw(key, value.Raw)
	}
}

// Text adds a string.
func (b *Builder) Text(key, value string) {
	b.key(key)
	b.b = jsontext.AppendString(b.b, value)
}

// Optional adds a string, unless it is empty.
func (b *Builder) Optional(key, value string) {
	if value != "" {
		b.Text(key, value)
	}
}

// ID adds an id, unless there is none.
func (b *Builder) ID(key string, id snowflake.ID) { b.Optional(key, string(id)) }

// Int adds a number.
func (b *Builder) Int(key string, value int64) {
	b.key(key)
	b.b = strconv.AppendInt(b.b, value, 10)
}

// Object adds an object whose members fill writes.
func (b *Builder) Object(key string, fill func()) {
	b.Raw(key, "{")
	fill()
	b.b = append(b.b, '}')
}

// Array adds an array whose elements fill writes.
func (b *Builder) Array(key string, fill func()) {
	b.Raw(key, "[")
	fill()
	b.b = append(b.b, ']')
}

// Objects adds an array with one object for each object in the source's list.
func (b *Builder) Objects(key string, list gjson.Result, fill func(source gjson.Result)) {
	b.Array(key, func() {
		for _, source := range jsontext.Elements(list) {
			if source.IsObject() {
				b.Object("", func() { fill(source) })
			}
		}
	})
}

// Marked returns a new object: the members that fill writes, then the format
// and the source's own object, which is kept as evidence.
func (b *Builder) Marked(format message.Format, original string, fill func()) string {
	return b.Build(func() {
		fill()
		b.Text("source", string(format))
		b.Raw("original", original)
	})
}

// Build returns a new object with the members that fill writes.
func (b *Builder) Build(fill func()) string {
	b.b = b.b[:0]
	b.Object("", fill)
	return string(b.b)
}
