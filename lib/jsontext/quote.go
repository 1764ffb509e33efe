package jsontext

import "unicode/utf8"

// escapes maps a byte to the letter after its backslash, 'u' for the long form,
// 1 for the start of a multi-byte character, and 0 if it stands for itself.
var escapes = func() (table [256]byte) {
	for c := range table {
		if c < ' ' {
			table[c] = 'u'
		} else if c >= utf8.RuneSelf {
			table[c] = 1
		}
	}
	table['<'], table['>'], table['&'] = 'u', 'u', 'u'
	table['"'], table['\\'] = '"', '\\'
	table['\b'], table['\f'], table['\n'], table['\r'], table['\t'] = 'b', 'f', 'n', 'r', 't'
	return table
}()

// AppendString appends s as a JSON string, in the bytes that encoding/json
// would write, without that package's cost for each call.
func AppendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	kept := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		escape := escapes[c]
		if escape == 0 {
			continue
		}
		if escape == 1 {
			r, size := utf8.DecodeRuneInString(s[i:])
			if size == 1 || r == '\u2028' || r == '\u2029' {
				dst = append(append(dst, s[kept:i]...), '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
				kept = i + size
			}
			i += size - 1
			continue
		}
		dst = append(append(dst, s[kept:i]...), '\\', escape)
		if escape == 'u' {
			dst = append(dst, '0', '0', hex[c>>4], hex[c&15])
		}
		kept = i + 1
	}
	return append(append(dst, s[kept:]...), '"')
}

// Quote returns s as a JSON string.
func Quote(s string) string { return string(AppendString(make([]byte, 0, len(s)+2), s)) }
