package jsontext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{`{ "a" : [1, "x \" y\\", {}] }`, "<\u2028&\b\x00\xff é", `"\\"`, `[1,]`, "{\"a\":\r\n1}", `-01`, `[-0.5e+10,true,false,null,"a long enough \u00e9 é\n"]`, `{"a":{"b":[1]},"c":[[2],{}]}`, `"\u12"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if want, _ := json.Marshal(s); Quote(s) != string(want) {
			t.Fatalf("Quote gives %s, want %s", Quote(s), want)
		}
		err := Check(s)
		if errors.Is(err, ErrTooDeep) {
			return
		}
		if want := json.Valid([]byte(s)) && utf8.ValidString(s); (err == nil) != want {
			t.Fatalf("Check gives %v, but validity is %v", err, want)
		}
		members, _ := Outline(s)
		var decoded map[string]json.RawMessage
		if err == nil && json.Unmarshal([]byte(s), &decoded) == nil && len(decoded) == len(members) {
			for _, m := range members {
				var key string
				var elements []json.RawMessage
				_, _ = json.Unmarshal([]byte(m.Key), &key), json.Unmarshal([]byte(m.Value), &elements)
				if string(decoded[key]) != m.Value || fmt.Sprintf("%s", elements) != fmt.Sprint(m.Elements) {
					t.Fatalf("Outline gives %+v", m)
				}
			}
		}
		var want bytes.Buffer
		if err == nil && json.Compact(&want, []byte(s)) == nil && Compact(s) != want.String() {
			t.Fatalf("Compact gives %s, want %s", Compact(s), &want)
		}
	})
}

func TestDepthIsLimitedOutsideStringsOnly(t *testing.T) {
	nest := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for s, want := range map[string]error{
		nest(MaxDepth): nil, nest(MaxDepth + 1): ErrTooDeep, strings.Repeat("[", 1<<20): ErrTooDeep, `"\"` + nest(999) + `"`: nil,
		`["` + strings.Repeat("]", 999) + `",` + nest(MaxDepth) + `]`: ErrTooDeep,
	} {
		if got := Check(s); !errors.Is(got, want) {
			t.Errorf("%.20s… of %d bytes: got %v, want %v", s, len(s), got, want)
		}
	}
}

func TestSplicingKeepsOtherBytes(t *testing.T) {
	const object = `{"a":"\u003c","b":1.50,"c":null}`
	for got, want := range map[string]string{
		Without(object, "c", "x"):          `{"a":"\u003c","b":1.50}`,
		With(object, "c", "[]"):            `{"a":"\u003c","b":1.50,"c":[]}`,
		Overlay(object, `{"d":1,"a":"<"}`): `{"a":"<","b":1.50,"c":null,"d":1}`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEqualIgnoresFormOnly(t *testing.T) {
	const a = `{"a":"<","b":[1,{"c":9007199254740993}]}`
	for b, want := range map[string]bool{
		`{ "b":[1.0,{"c":9007199254740993}], "a":"\u003c" }`: true,
		`{"a":"<","b":[1,{"c":9007199254740992}]}`:           false,
		`{"a":"<","b":[1]}`:                                  false,
		`{"a":"<","b":[1,{"c":9007199254740993}],"d":null}`:  false,
	} {
		if Equal(a, b) != want || Equal(b, a) != want {
			t.Errorf("%s: want %v", b, want)
		}
	}
}
