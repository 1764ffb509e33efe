package display_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"guildpipe/lib/display"
)

func render(t *testing.T, format display.Format, width int, columns []string, rows ...[]display.Value) string {
	t.Helper()
	var out strings.Builder
	w := display.Output{Writer: &out, Format: format, Screen: display.Screen{Width: width}}.Rows(columns...)
	for _, row := range rows {
		if err := w.Write(row...); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNoFormatPassesOnATerminalEscape(t *testing.T) {
	const hostile = "a\x1b[2J\x1b]0;x\x07\u009b31m\rb\x9b\b"
	for _, format := range []display.Format{display.Table, display.NDJSON, display.CSV} {
		out := render(t, format, 0, []string{hostile}, []display.Value{display.Text(hostile)})
		if strings.ContainsFunc(out, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) || strings.ToValidUTF8(out, "") != out {
			t.Errorf("%s: %q", format, out)
		}
	}
	if got := display.Safe("a\u202eb\nc"); got != "ab c" {
		t.Errorf("got %q", got)
	}
}

func TestNoCSVCellStartsAFormula(t *testing.T) {
	got := render(t, display.CSV, 0, []string{"=a", "b", "c", "d", "e", "f", "g"}, []display.Value{
		display.Text("=1+1"), display.Text(" @x"), display.Text("-2"), display.Int(-2), display.Text("\t+1"), display.Text("a=\"b\"\r\nc"), {},
	})
	if want := "'=a,b,c,d,e,f,g\n'=1+1,' @x,'-2,-2,'\t+1,\"a=\"\"b\"\"\nc\",\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestNDJSONKeepsEveryValue(t *testing.T) {
	got := render(t, display.NDJSON, 0, []string{"id", "id", "x", "y", "z"},
		[]display.Value{display.Int(int64(math.MaxInt64)), {}, display.Float(math.Inf(1)), display.Bytes([]byte{1, 255}), display.JSON(`[1]`)})
	if want := `{"id":9223372036854775807,"id_2":null,"x":"+Inf","y":"01ff","z":[1]}` + "\n"; got != want {
		t.Errorf("got %s", got)
	}
	rapid.Check(t, func(rt *rapid.T) {
		s := rapid.String().Draw(rt, "s") + "\u0085£"
		var back struct{ S string }
		if err := json.Unmarshal([]byte(render(t, display.NDJSON, 0, []string{"s"}, []display.Value{display.Text(s)})), &back); err != nil || back.S != s {
			rt.Fatalf("got %q, %v", back.S, err)
		}
	})
}

func TestTableAlignsWideCharactersAndFitsTheScreen(t *testing.T) {
	got := render(t, display.Table, 34, []string{"name", "n", "text"},
		[]display.Value{display.Text("会議室"), display.Int(5), display.Text(strings.Repeat("長", 30))},
		[]display.Value{display.Text("👩‍💻"), display.Int(120), {}})
	want := "name      n  text\n会議室    5  長長長長長長長長長長…\n👩‍💻      120\n"
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestWrapLosesNothingAndFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "word", " ", "会議", "👩‍💻", "é", "-", "/"})).Draw(t, "s"), "")
		width := rapid.IntRange(2, 30).Draw(t, "width")
		lines := display.Wrap(s, width)
		if strings.Join(lines, "") != s {
			t.Fatalf("got %q", lines)
		}
		for _, line := range append(lines, display.Truncate(s, width)) {
			if display.Width(strings.TrimRight(line, " ")) > width {
				t.Fatalf("%q is too wide", line)
			}
		}
	})
}

func TestCount(t *testing.T) {
	for n, want := range map[int]string{0: "0", 999: "999", -100: "-100", 1000: "1,000", -1234567: "-1,234,567"} {
		if got := display.Count(n); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
