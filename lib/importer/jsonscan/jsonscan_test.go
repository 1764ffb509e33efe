package jsonscan_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"guildpipe/lib/importer/jsonscan"
)

const sample = "{ \"a\\\"\" : [ 1.5e3 , true,null, \"x ] \\\\\" ,[ ] ,{ } ],\r\n\t\"é\": { \"b\" : [ [ -2 ], \"\\u00e9 \" ] } }\n"

// rebuild steps into the outer levels of the input, and takes the rest whole.
func rebuild(r io.Reader, levels int) (string, error) {
	s := jsonscan.New(r)
	var value func(depth int) (string, error)
	value = func(depth int) (string, error) {
		var parts []string
		add := func(prefix string) error {
			text, err := value(depth + 1)
			parts = append(parts, prefix+text)
			return err
		}
		switch c, _ := s.Peek(); {
		case c == '[' && depth < levels:
			err := s.Array(func() error { return add("") })
			return "[" + strings.Join(parts, ",") + "]", err
		case c == '{' && depth < levels:
			err := s.Object(func(key gjson.Result) error { return add(key.Raw + ":") })
			return "{" + strings.Join(parts, ",") + "}", err
		}
		return s.Value()
	}
	var documents []string
	err := s.Documents(func() error {
		text, err := value(0)
		documents = append(documents, text)
		return err
	})
	return strings.Join(documents, "\n"), err
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{sample, "[1 2]", "[1,]", `{"a":tr ue}`, `{1:2}`, "[\"a\nb\"]", "[}", "12", `{"a" 1}`} {
		for levels := range uint8(4) {
			f.Add(seed, levels)
		}
	}
	f.Fuzz(func(t *testing.T, in string, levels uint8) {
		in = "[" + in + "]"
		got, err := rebuild(iotest.OneByteReader(strings.NewReader(in)), int(levels))
		if whole, wholeErr := rebuild(strings.NewReader(in), int(levels)); (err == nil) != (wholeErr == nil) || (err == nil && whole != got) {
			t.Fatalf("by byte %q, %v; whole %q, %v", got, err, whole, wholeErr)
		}
		var want bytes.Buffer
		valid := json.Compact(&want, []byte(in)) == nil && utf8.ValidString(in)
		switch {
		case valid && strings.Count(in, "[")+strings.Count(in, "{") < 200 && (err != nil || got != want.String()):
			t.Fatalf("got %q, %v; want %q", got, err, want.String())
		case !valid && err == nil && !strings.Contains(got, "\n") && utf8.ValidString(in):
			t.Fatalf("accepted as %q", got)
		}
	})
}

func TestEveryCutIsNoticed(t *testing.T) {
	for cut := 1; cut < len(sample)-1; cut++ {
		if _, err := rebuild(strings.NewReader(sample[:cut]), 0); !errors.Is(err, jsonscan.ErrCutOff) {
			t.Errorf("%q: %v", sample[:cut], err)
		}
	}
}

func TestABadValueLeavesTheOthers(t *testing.T) {
	huge := `"` + strings.Repeat("x", jsonscan.MaxValue) + `"`
	deep := strings.Repeat("[", 1000) + strings.Repeat("]", 1000)
	s := jsonscan.New(strings.NewReader("[1,\n" + huge + ",\n" + deep + ",\n\"\xff\",\n{\"a\":nul},\n2]"))
	var good []string
	var badLines []int
	err := s.Array(func() error {
		value, err := s.Value()
		if _, bad := errors.AsType[*jsonscan.ValueError](err); bad {
			badLines = append(badLines, s.Line())
			return nil
		}
		good = append(good, value)
		return err
	})
	if err != nil || !slices.Equal(good, []string{"1", "2"}) || !slices.Equal(badLines, []int{2, 3, 4, 5}) {
		t.Errorf("good %v, bad lines %v, error %v", good, badLines, err)
	}
}
