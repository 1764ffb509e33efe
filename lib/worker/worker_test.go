package worker

import (
	"testing"
	"time"
)

func TestASilentTailIsStale(t *testing.T) {
	reported := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		stored, want Phase
		age          time.Duration
	}{
		{Live, Live, Interval},
		{Live, Stale, time.Hour},
		{Connecting, Stale, time.Hour},
		{Stopped, Stopped, time.Hour},
		{Failed, Failed, time.Hour},
	} {
		value, err := State{Phase: c.stored, ReportedAt: reported, Events: 7}.Encode()
		if err != nil {
			t.Fatal(err)
		}
		got, err := Parse(value, reported.Add(c.age))
		if err != nil || got.Phase != c.want || got.Events != 7 {
			t.Errorf("%s after %v: got %+v, %v; want %s", c.stored, c.age, got, err, c.want)
		}
	}
	if _, err := Parse("running", reported); err == nil {
		t.Error("a value that is not JSON was accepted")
	}
}
