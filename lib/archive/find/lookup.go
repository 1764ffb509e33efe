package find

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/search"
	"guildpipe/lib/snowflake"
)

// A Candidate is a guild, channel or author that a name may mean.
type Candidate struct {
	ID     snowflake.ID
	Name   string
	Detail string // what tells it from its namesakes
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

// person is one set of names that a user goes by.
type person struct {
	id                     snowflake.ID
	username, global, nick string
}

func (p person) shown() string { return cmp.Or(p.nick, p.global, p.username) }

func personOf(raw string) person {
	author := gjson.Get(raw, "author")
	return person{username: author.Get("username").Str, global: author.Get("global_name").Str, nick: gjson.Get(raw, "member.nick").Str}
}

// Authors looks users up by id, username, display name or nickname, within
// some guilds or in all. A name that starts with @ is a username only.
func Authors(tx *db.Tx, guilds Set) Lookup {
	return func(name string) (exact, near []Candidate, err error) {
		if id := snowflake.ID(name); id.Valid() {
			if known, err := knownAuthor(tx, id); known || err != nil {
				return []Candidate{{ID: id}}, nil, err
			}
		}
		people, err := db.Collect(tx.Get(`SELECT user_id, username, global_name, nick FROM members
			WHERE (username LIKE ?1 ESCAPE '\' OR global_name LIKE ?1 ESCAPE '\' OR nick LIKE ?1 ESCAPE '\')
			AND (?2 = '[]' OR guild_id IN (SELECT value FROM json_each(?2)))`,
			"%"+pattern(strings.TrimPrefix(name, "@"))+"%", guilds.json()),
			func(p *person) []any { return []any{&p.id, &p.username, db.Text(&p.global), db.Text(&p.nick)} })
		if exact, near = siftPeople(people, name); len(exact) > 0 || err != nil {
			return exact, near, err
		}
		others, err := nonMembers(tx)
		exact, near = siftPeople(append(people, others...), name)
		return exact, near, err
	}
}

func knownAuthor(tx *db.Tx, id snowflake.ID) (known bool, err error) {
	if _, known, err = newestWith(tx, search.By(id)); !known && err == nil {
		_, err = tx.Get(`SELECT EXISTS (SELECT 1 FROM members WHERE user_id = ?1)
			OR EXISTS (SELECT 1 FROM messages WHERE deleted_at IS NOT NULL AND author_id = ?1)`, string(id)).Scan(&known)
	}
	return known, err
}

func siftPeople(people []person, name string) (exact, near []Candidate) {
	name, usernameOnly := strings.CutPrefix(name, "@")
	same := func(s string) bool { return strings.EqualFold(s, name) }
	holds := func(s string) bool { return strings.Contains(strings.ToLower(s), strings.ToLower(name)) }
	for _, p := range people {
		c := Candidate{p.id, p.shown(), "@" + p.username}
		switch {
		case same(p.username), !usernameOnly && (same(p.global) || same(p.nick)):
			exact = append(exact, c)
		case holds(p.username), holds(p.global), holds(p.nick):
			near = append(near, c)
		}
	}
	distinct := func(list []Candidate) []Candidate {
		slices.SortStableFunc(list, func(a, b Candidate) int { return snowflake.Compare(a.ID, b.ID) })
		return slices.CompactFunc(list, func(a, b Candidate) bool { return a.ID == b.ID })
	}
	return distinct(exact), distinct(near)
}

// nonMembers returns the authors that have no members row, such as webhooks and
// people who left, as their newest messages name them. It reads every author's
// term in the index, so it is a last resort.
func nonMembers(tx *db.Tx) ([]person, error) {
	members, err := db.Column[snowflake.ID](tx.Get(`SELECT DISTINCT user_id FROM members ORDER BY user_id`))
	if err != nil {
		return nil, err
	}
	low, high := search.AuthorFacets()
	var facets []search.Facet
	err = Vocabulary(tx, string(low), string(high), func(term string, _ int64) { facets = append(facets, search.Facet(term)) })
	if err != nil {
		return nil, err
	}
	var people []person
	for _, facet := range facets {
		if _, member := slices.BinarySearch(members, facet.Author()); member {
			continue
		}
		id, _, err := newestWith(tx, facet)
		if err != nil {
			return nil, err
		}
		row, err := Message(tx, id)
		if err != nil && !errors.Is(err, ErrNoMessage) {
			return nil, err
		}
		p := personOf(row.Raw)
		p.id = facet.Author()
		people = append(people, p)
	}
	return people, nil
}

// Vocabulary calls fn for each term of the search index that lies between low and high in byte order.
func Vocabulary(tx *db.Tx, low, high string, fn func(term string, occurrences int64)) error {
	if err := tx.Script(`CREATE VIRTUAL TABLE IF NOT EXISTS temp.search_terms USING fts5vocab (main, guildpipe_search, row)`); err != nil {
		return err
	}
	return tx.Get(`SELECT term, cnt FROM temp.search_terms WHERE term > ? AND term < ?`, low, high).Each(func(rows *sql.Rows) error {
		var term string
		var occurrences int64
		err := rows.Scan(&term, &occurrences)
		fn(term, occurrences)
		return err
	})
}
