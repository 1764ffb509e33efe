package text

// Head returns the first n characters of s, or all of it if it has no more.
func Head(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}
