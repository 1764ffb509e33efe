package scope

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"guildpipe/lib/channel"
	"guildpipe/lib/snowflake"
)

// Policy is an archive's choice of what to collect and what never to publish.
type Policy struct {
	IDs        []snowflake.ID // excluded, with all that is under them
	Kinds      []channel.Kind // excluded likewise
	Categories []snowflake.ID // if any, nothing outside them is collected
	Withheld   []snowflake.ID // users, channels and messages; collected, but in no publication
}

// Rule is the kind of one entry of a policy.
type Rule string

// The rules.
const (
	ExcludeID       Rule = "exclude-id"
	ExcludeKind     Rule = "exclude-kind"
	IncludeCategory Rule = "include-category"
	Withhold        Rule = "withhold"
)

// Entry is one line of a policy.
type Entry struct {
	Rule  Rule
	Value string
}

// PolicyOf gathers entries.
func PolicyOf(entries []Entry) Policy {
	var p Policy
	for _, e := range entries {
		switch e.Rule {
		case ExcludeID:
			p.IDs = append(p.IDs, snowflake.ID(e.Value))
		case ExcludeKind:
			p.Kinds = append(p.Kinds, channel.Kind(e.Value))
		case IncludeCategory:
			p.Categories = append(p.Categories, snowflake.ID(e.Value))
		case Withhold:
			p.Withheld = append(p.Withheld, snowflake.ID(e.Value))
		}
	}
	return p
}

// Restricts reports whether the policy limits collection at all.
func (p Policy) Restricts() bool { return len(p.IDs)+len(p.Kinds)+len(p.Categories) > 0 }

// Hash returns the value of channels.scope_policy. Withholding is no part of it.
func (p Policy) Hash() string {
	text, _ := json.Marshal(struct { //nolint:errchkjson // Strings always encode.
		IDs           []snowflake.ID
		Kinds         []channel.Kind
		Categories    []snowflake.ID
		CategoryScope bool
	}{set(p.IDs), set(p.Kinds), set(p.Categories), len(p.Categories) > 0})
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// set sorts as text, and returns nil for no values.
func set[S ~string](values []S) []S { return slices.Compact(slices.Sorted(slices.Values(values))) }
