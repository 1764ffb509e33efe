package find

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/search"
	"guildpipe/lib/snowflake"
)

// person is one set of names that a user goes by.
type person struct {
	id                     snowflake.ID
	username, global, nick string
	persona                bool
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
		c := Candidate{p.id, p.shown(), "@" + p.username, p.persona}
		switch {
		case same(p.username), !usernameOnly && (same(p.global) || same(p.nick)):
			exact = append(exact, c)
		case holds(p.username), holds(p.global), holds(p.nick):
			near = append(near, c)
		}
	}
	distinct := func(list []Candidate) []Candidate {
		slices.SortStableFunc(list, func(a, b Candidate) int { return snowflake.Compare(a.ID, b.ID) })
		return slices.CompactFunc(list, func(a, b Candidate) bool { return a.ID == b.ID && (!a.Persona || a.Name == b.Name) })
	}
	return distinct(exact), distinct(near)
}

// nonMembers returns the authors that have no members row: people who left, as
// their newest messages name them, and webhooks under each of their names. It reads
// every author's term in the index, and every message of a webhook, so it is a last resort.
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
		names := []person{p}
		if gjson.Get(row.Raw, "webhook_id").Str == string(p.id) {
			if names, err = personas(tx, p.id); err != nil {
				return nil, err
			}
		}
		people = append(people, names...)
	}
	return people, nil
}

// usernameSQL is personOf's username, for a row of messages.
const usernameSQL = `CASE WHEN json_valid(raw_json) THEN raw_json ->> '$.author.username' END`

// personas returns the names that a webhook has posted under. A bridge has one for each person.
func personas(tx *db.Tx, webhook snowflake.ID) ([]person, error) {
	return db.Collect(tx.Get(`SELECT DISTINCT `+usernameSQL+` FROM guildpipe_search s CROSS JOIN messages ON id = CAST(s.rowid AS TEXT)
		WHERE guildpipe_search MATCH ?`, search.Query{}.Expression([]search.Facet{search.By(webhook)})),
		func(p *person) []any {
			p.id, p.persona = webhook, true
			return []any{db.Text(&p.username)}
		})
}
