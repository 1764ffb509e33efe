package display

import "testing"

func TestTheDefaultFormatIsATableOnlyOnATerminal(t *testing.T) {
	for _, c := range []struct {
		asked    string
		terminal bool
		want     Format
	}{{"", true, Table}, {"", false, NDJSON}, {"csv", true, CSV}, {"table", false, Table}} {
		if got, err := ChooseFormat(c.asked, Screen{Terminal: c.terminal}); got != c.want || err != nil {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
