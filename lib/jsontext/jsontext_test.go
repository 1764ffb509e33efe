package jsontext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{`{ "a" : [1, "x \" y\\", {}] }`, "<\u2028&\b\x00\xff é", `"\\"`, `[1,]`, "{\"a\":\r\n1}", `-01`, `[-0.5e+10,true,false,null,"a long enough \u00e9 é\n"]`, `{"a":{"b":[1]},"c":[[2],{}]}`, `"\u12"`, ` {"\u0069d":{"":"\n","x\"":[{"y":1} , 2]},"z":0}`} {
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
		for levels := 0; err == nil && levels < 4; levels++ {
			value, _ := Outline(s, MaxDepth, levels)
			requireMembers(t, value)
		}
		var want bytes.Buffer
		if err == nil && json.Compact(&want, []byte(s)) == nil && Compact(s) != want.String() {
			t.Fatalf("Compact gives %s, want %s", Compact(s), &want)
		}
	})
}

// requireMembers holds what a value lists, at every level, to what encoding/json finds.
func requireMembers(t *testing.T, v Value) {
	t.Helper()
	var object map[string]json.RawMessage
	var array []json.RawMessage
	_, _ = json.Unmarshal([]byte(v.Raw), &object), json.Unmarshal([]byte(v.Raw), &array) // One fails, and leaves nothing.
	members, elements := map[string]json.RawMessage{}, []json.RawMessage{}
	for key, member := range v.Members() {
		members[key] = json.RawMessage(member.Raw)
		requireMembers(t, member)
	}
	for _, element := range v.Elements() {
		elements = append(elements, json.RawMessage(element.Raw))
		requireMembers(t, element)
	}
	if surrogate.MatchString(v.Raw) { // Half a pair in a key has no one reading.
		members, object = nil, nil
	}
	if got, want := fmt.Sprintf("%q %q", members, elements), fmt.Sprintf("%q %q", object, array); got != want {
		t.Fatalf("%s lists %s, want %s", v.Raw, got, want)
	}
}

var surrogate = regexp.MustCompile(`\\u[dD][89a-fA-F]`)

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
