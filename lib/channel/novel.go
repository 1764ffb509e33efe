package channel

import "strings"

// Novel reports whether the kind is a type that Discord added after this program was written.
func (k Kind) Novel() bool {
	return strings.HasPrefix(string(k), "type_") && k != Stage && k != Directory && k != Media
}
