package jsontext

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Without returns an object less the named members. The rest keep their bytes.
func Without(object string, names ...string) string {
	var members []string
	for key, value := range gjson.Parse(object).All() {
		if !slices.Contains(names, key.Str) {
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// With returns an object in which name has the JSON value given.
func With(object, name, value string) string {
	return Overlay(object, "{"+Quote(name)+":"+value+"}")
}

// Overlay returns the members of top, and those of base that top lacks.
// Members of base keep their places.
func Overlay(base, top string) string {
	over := gjson.Parse(top)
	fresh := over.Map()
	var members []string
	for key, value := range gjson.Parse(base).All() {
		if newer, ok := fresh[key.Str]; ok {
			value = newer
			delete(fresh, key.Str)
		}
		members = append(members, key.Raw+":"+value.Raw)
	}
	for key, value := range over.All() {
		if _, ok := fresh[key.Str]; ok {
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// Array joins JSON values.
func Array(values []string) string { return "[" + strings.Join(values, ",") + "]" }

// Strings returns the array of some strings.
func Strings[S ~string](values []S) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = Quote(string(value))
	}
	return Array(quoted)
}

// Elements returns the values of an array, and nothing for any other value.
func Elements(array gjson.Result) []gjson.Result {
	if !array.IsArray() || array.Raw == "[]" {
		return nil
	}
	return array.Array()
}
