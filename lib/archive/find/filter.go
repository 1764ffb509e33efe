// Package find reads messages for people: by words, by filters, and with the
// names and neighbours that make sense of them.
package find

import (
	"slices"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/search"
	"guildpipe/lib/snowflake"
)

// Deleted says what to do with deleted messages.
type Deleted int

// The choices.
const (
	HideDeleted Deleted = iota
	AlsoDeleted
	OnlyDeleted
)

// A Filter selects messages. A message must be in every list that is not empty.
type Filter struct {
	Words    search.Query
	Guilds   Set
	Channels Set
	Authors  Set
	Personas map[snowflake.ID][]string // for some of Authors, the only usernames that count
	Has      search.Traits             // all of them
	IDs      snowflake.Range
	Deleted  Deleted
}

// A Set is ids in text order, without repeats.
type Set []snowflake.ID

// NewSet returns the set of ids, in their memory.
func NewSet(ids []snowflake.ID) Set {
	slices.Sort(ids)
	return slices.Compact(ids)
}

// SetOf returns the set of the candidates' ids.
func SetOf(candidates []Candidate) Set {
	var ids []snowflake.ID
	for _, c := range candidates {
		ids = append(ids, c.ID)
	}
	return NewSet(ids)
}

// Admits reports whether the set holds id, or is empty and so restricts nothing.
func (s Set) Admits(id snowflake.ID) bool {
	_, found := slices.BinarySearch(s, id)
	return found || len(s) == 0
}

// json returns the set for SQLite's json_each, which takes any number of values.
func (s Set) json() string {
	return jsontext.Strings(s)
}

// SetAuthors limits the filter to some authors.
func (f *Filter) SetAuthors(authors []Candidate) {
	f.Authors, f.Personas = SetOf(authors), map[snowflake.ID][]string{}
	for _, c := range authors {
		if !slices.ContainsFunc(authors, func(o Candidate) bool { return o.ID == c.ID && !o.Persona }) {
			f.Personas[c.ID] = append(f.Personas[c.ID], c.Name)
		}
	}
}

// Admits reports whether a message passes the filter, without using the index.
func (f *Filter) Admits(row *message.Row) bool {
	deleted := row.DeletedAt != ""
	switch {
	case deleted && f.Deleted == HideDeleted, !deleted && f.Deleted == OnlyDeleted:
		return false
	case !f.Guilds.Admits(row.GuildID), !f.Channels.Admits(row.ChannelID), !f.Authors.Admits(row.AuthorID):
		return false
	case f.Personas[row.AuthorID] != nil && !slices.Contains(f.Personas[row.AuthorID], personOf(row.Raw).username):
		return false
	case !f.IDs.Contains(row.ID.Int()), f.Has != 0 && search.TraitsOf(row)&f.Has != f.Has:
		return false
	}
	return f.Words.Empty() || f.Words.Matches(search.Parts(row))
}

// needsIndex reports whether only the search index can serve the filter well.
func (f *Filter) needsIndex() bool {
	return !f.Words.Empty() || len(f.Guilds) > 0 || len(f.Authors) > 0 || f.Has != 0
}

// maxChannelFacets bounds the channels that are left to the index, which opens
// each one's term in every segment and then steps through all of them together.
const maxChannelFacets = 48

// expression returns what the index is asked for. It covers the words, and all
// of the rest but the dates, personas and a list of more than maxChannelFacets channels.
func (f *Filter) expression() string {
	var groups [][]search.Facet
	add := func(ids Set, facet func(snowflake.ID) search.Facet) {
		var group []search.Facet
		for _, id := range ids {
			group = append(group, facet(id))
		}
		if len(group) > 0 {
			groups = append(groups, group)
		}
	}
	add(f.Guilds, search.Within)
	add(f.Authors, search.By)
	if len(f.Channels) <= maxChannelFacets {
		add(f.Channels, search.In)
	}
	for _, facet := range f.Has.Facets() {
		groups = append(groups, []search.Facet{facet})
	}
	return f.Words.Expression(groups...)
}
