package coverage_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

func TestCoverageIsTheLatestReadingOfEachIDAndCursorsOnlyGrow(t *testing.T) {
	d, err := archive.Open(t.Context(), filepath.Join(t.TempDir(), "a.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	var n int64
	if err := d.Write(t.Context(), func(tx *db.Tx) error {
		rapid.Check(t, func(t *rapid.T) {
			n++
			if err := addAtRandom(t, tx, snowflake.FromInt(n)); err != nil {
				t.Fatal(err)
			}
		})
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func addAtRandom(t *rapid.T, tx *db.Tx, channel snowflake.ID) error {
	var want [60]int64
	described := snowflake.Range{Low: 99}
	for range rapid.IntRange(1, 8).Draw(t, "pages") {
		low, at := rapid.Int64Range(0, 40).Draw(t, "low"), rapid.Int64Range(1, 5).Draw(t, "at")
		r := snowflake.Range{Low: low, High: low + rapid.Int64Range(1, 15).Draw(t, "length")}
		for id := r.Low; id <= r.High; id++ {
			want[id] = max(want[id], at)
		}
		if err := coverage.Add(tx, channel, r, time.Unix(at, 0)); err != nil {
			return err
		}
		if err := coverage.Derive(tx, channel, r, time.Now()); err != nil {
			return err
		}
		cursors, err := state.List(tx, statekey.Channel(channel, "*"))
		if err != nil {
			return err
		}
		cursor := func(topic statekey.Topic) int64 {
			return snowflake.ID(cursors[statekey.Channel(channel, topic)].Value).Int()
		}
		now := snowflake.Range{Low: cursor(statekey.BackfillBefore), High: cursor(statekey.LatestMessage)}
		if now.Low > described.Low || now.High < described.High || (now.Low == 0) != (cursor(statekey.HistoryComplete) == 1) {
			return fmt.Errorf("the cursors went from %v to %v", described, cursors)
		}
		described = now
		for id := now.Low; id <= now.High; id++ {
			if want[id] == 0 || want[now.High+1] != 0 {
				return fmt.Errorf("the cursors describe %v of %v", now, want)
			}
		}
	}
	pieces, err := coverage.Overlapping(tx, channel, snowflake.Range{High: 99})
	var got [len(want)]int64
	for _, p := range pieces {
		for id := p.Low; id <= p.High; id++ {
			got[id] += p.ReadAt.Unix() // A sum, so that an overlap shows.
		}
	}
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return err
}
