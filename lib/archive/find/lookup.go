package find

import (
	"strings"
	"unicode"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/search"
	"guildpipe/lib/snowflake"
)

// A Candidate is a guild, channel or author that a name may mean.
type Candidate struct {
	ID     snowflake.ID
	Name   string
	Detail string // what tells it from its namesakes
	// Persona says that it is a webhook, which may post under other names too.
	Persona bool
}

// pattern returns a LIKE pattern for name in any case. LIKE folds only ASCII,
// so any other cased letter is a wildcard, and callers compare again.
func pattern(name string) string {
	var p strings.Builder
	for _, r := range name {
		switch {
		case r > unicode.MaxASCII && unicode.SimpleFold(r) != r:
			r = '_'
		case r == '%', r == '_', r == '\\':
			p.WriteByte('\\')
		}
		p.WriteRune(r)
	}
	return p.String()
}

// A Lookup returns the things of one sort that have this id or name, in any
// case. If there are none, near holds some whose names contain it.
type Lookup func(name string) (exact, near []Candidate, err error)

// sift sorts the rows of a query for id, name and detail.
func sift(q db.Query, name string) (exact, near []Candidate, err error) {
	all, err := db.Collect(q, func(c *Candidate) []any { return []any{&c.ID, &c.Name, db.Text(&c.Detail)} })
	for _, c := range all {
		switch {
		case string(c.ID) == name:
			return []Candidate{c}, nil, err
		case strings.EqualFold(c.Name, name):
			exact = append(exact, c)
		case strings.Contains(strings.ToLower(c.Name), strings.ToLower(name)):
			near = append(near, c)
		}
	}
	return exact, near, err
}

// Guilds looks guilds up.
func Guilds(tx *db.Tx) Lookup {
	return func(name string) (exact, near []Candidate, err error) {
		exact, near, err = sift(tx.Get(`SELECT id, name, '' FROM guilds ORDER BY name`), name)
		if id := snowflake.ID(name); err == nil && len(exact) == 0 && (id.Valid() || id == snowflake.DirectMessages) {
			exact, err = ifIndexed(tx, id, search.Within(id))
		}
		return exact, near, err
	}
}

// ifIndexed returns id as a candidate if any message has the facet. Messages
// can come without a row for their guild, channel or author.
func ifIndexed(tx *db.Tx, id snowflake.ID, facet search.Facet) ([]Candidate, error) {
	_, found, err := newestWith(tx, facet)
	if !found {
		return nil, err
	}
	return []Candidate{{ID: id}}, err
}

func newestWith(tx *db.Tx, facet search.Facet) (id snowflake.ID, found bool, err error) {
	found, err = tx.Get(`SELECT rowid FROM guildpipe_search WHERE guildpipe_search MATCH ? ORDER BY rowid DESC LIMIT 1`,
		search.Query{}.Expression([]search.Facet{facet})).Scan(db.Text(&id))
	return id, found, err
}

// Channels looks channels and threads up, within some guilds or in all. A name may start with #.
func Channels(tx *db.Tx, guilds Set) Lookup {
	const channels = `SELECT c.id, c.name, concat_ws(' in ', c.kind, p.name, g.name) FROM channels c
		LEFT JOIN channels p ON p.id = c.parent_id LEFT JOIN guilds g ON g.id = c.guild_id WHERE `
	return func(name string) (exact, near []Candidate, err error) {
		if id := snowflake.ID(name); id.Valid() {
			if exact, _, err = sift(tx.Get(channels+`c.id = ?`, name), name); err == nil && len(exact) == 0 {
				exact, err = ifIndexed(tx, id, search.In(id))
			}
			if err != nil || len(exact) > 0 {
				return exact, nil, err
			}
		}
		bare := strings.TrimPrefix(name, "#")
		q := tx.Get(channels+`c.name LIKE ?1 ESCAPE '\' AND (?2 = '[]' OR c.guild_id IN (SELECT value FROM json_each(?2)))
			ORDER BY c.name, c.id`, "%"+pattern(bare)+"%", guilds.json())
		if exact, near, err = sift(q, bare); len(exact) == 0 && bare != name {
			exact, _, err = sift(q, name) // A thread's title can really start with #.
		}
		return exact, near, err
	}
}

// Subtrees returns channels together with all that lie under them.
func Subtrees(tx *db.Tx, roots Set) (Set, error) {
	ids, err := db.Column[snowflake.ID](tx.Get(`WITH RECURSIVE tree(id) AS (
		SELECT value FROM json_each(?) UNION SELECT c.id FROM tree JOIN channels c ON c.parent_id = tree.id)
		SELECT id FROM tree`, roots.json()))
	return NewSet(ids), err
}
