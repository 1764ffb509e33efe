package sqltext

import (
	"strings"
	"testing"
)

// A semicolon in a quotation or a comment never ends a statement, and one outside always does.
func FuzzSingleStatement(f *testing.F) {
	for _, seed := range []string{";", "'; --", "*/;", "a\n;b", `"];`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, inner string) {
		if got, err := Single(inner); err == nil && !strings.Contains(inner, got) {
			t.Fatalf("%q is not in %q", got, inner)
		}
		inner = strings.ReplaceAll(inner, "\x00", "")
		statement := "SELECT '" + strings.ReplaceAll(inner, "'", "''") + "' /*" + strings.ReplaceAll(inner, "/", "") + "*/"
		if got, err := Single(statement + "; -- end"); err != nil || got != statement {
			t.Fatalf("got %q, %v", got, err)
		}
		if _, err := Single(statement + ";SELECT 2"); err == nil {
			t.Fatalf("two statements passed as one: %q", statement)
		}
	})
}
