// Package stamp writes and reads the archive's times.
package stamp

import "time"

const layout = "2006-01-02T15:04:05.000000000Z"

// Format returns t in UTC with nine digits, or "" for the zero time.
// Such strings sort as their times do.
func Format(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	// RFC 3339 has a fast path in package time; a custom layout has none.
	var buf [len(layout) + 8]byte
	b := t.UTC().AppendFormat(buf[:0], time.RFC3339)
	b = append(b[:len(b)-1], ".000000000Z"...)
	for i, ns := len(b)-2, t.Nanosecond(); ns > 0; i, ns = i-1, ns/10 {
		b[i] = byte('0' + ns%10)
	}
	return string(b)
}

// Parse reads any RFC 3339 time. It returns the zero time, which is earlier
// than every other, for "" and for anything else.
func Parse(s string) time.Time {
	if s == "" {
		return time.Time{}
	}
	t, err := time.Parse(time.RFC3339Nano, s)
	if err != nil {
		return time.Time{}
	}
	return t.UTC()
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
