package stamp

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestFormatHasNineDigitsAndParsesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(0, 1<<33).Draw(t, "s"), rapid.Int64Range(0, 1e9-1).Draw(t, "ns")).In(time.FixedZone("", 3600))
		if got, want := Format(at), at.UTC().Format(layout); got != want || !Parse(got).Equal(at) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
	if Format(Parse("yesterday")) != "" {
		t.Error("what is no time does not stay empty")
	}
}
