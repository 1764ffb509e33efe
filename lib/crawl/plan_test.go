package crawl

import (
	"slices"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"guildpipe/lib/discord"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/snowflake"
)

func TestAJobReadsExactlyTheGapsAndTheRecheck(t *testing.T) {
	id := rapid.Int64Range(0, 60)
	span := rapid.Custom(func(t *rapid.T) snowflake.Range {
		low := id.Draw(t, "low")
		return snowflake.Range{Low: low, High: low + id.Draw(t, "length")/4}
	})
	holds := func(ranges []snowflake.Range, n int64) bool {
		return slices.ContainsFunc(ranges, func(r snowflake.Range) bool { return r.Contains(n) })
	}
	rapid.Check(t, func(t *rapid.T) {
		covered := snowflake.Union(rapid.SliceOfN(span, 0, 5).Draw(t, "covered"))
		floor, recheck := id.Draw(t, "floor"), 2*id.Draw(t, "recheck")
		j := &job{node: &node{last: 1 + id.Draw(t, "last")}}
		j.lay(covered, floor, recheck, false)
		whole := true
		for n := range int64(100) {
			gap := n <= j.top && !holds(covered, n)
			whole = whole && (!gap || n >= floor)
			if want := n >= floor && (gap || n >= recheck && n <= j.top); holds(j.ranges, n) != want {
				t.Fatalf("id %d: wanted is %v, but the ranges are %v", n, want, j.ranges)
			}
		}
		if j.whole != whole || j.top < j.last {
			t.Fatalf("whole is %v, top %d", j.whole, j.top)
		}
	})
}

func FuzzReadPage(f *testing.F) {
	f.Add(`[{"id":"12","channel_id":"5","attachments":[{"id":"3","filename":"a.txt","url":"u"}]},{"id":"11"},7]`, int64(10))
	f.Add("[{\"id\":\"12\",\"content\":\"\xff\"},{\"id\":\"13\"}]", int64(0))
	f.Add(`[{"id":"9","channel_id":"5"}]`, int64(10))
	f.Fuzz(func(t *testing.T, raw string, after int64) {
		if len(raw) > 1<<16 || !gjson.Valid(raw) || raw[0] != '[' {
			return
		}
		p, err := readPage(discord.Reply{Value: jsontext.Value{Raw: raw}, Flawed: discord.Fit(raw) != nil}, "5", after)
		if err != nil {
			return
		}
		if jsontext.Check(p.raw) != nil || len(p.ids) != len(gjson.Parse(p.raw).Array()) || p.size > 0 && p.highest <= after {
			t.Errorf("accepted %+v", p)
		}
	})
}
