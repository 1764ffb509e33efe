package query

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/find"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/search"
	"guildpipe/lib/snowflake"
)

// A Selection is the filters as a person gave them. Guilds, channels and
// authors are ids, names, mentions or links, and any one of each will do.
type Selection struct {
	Guilds, Channels, Authors []string
	Has                       search.Traits
	Since, Until              time.Time // from Since up to, but without, Until; zero for no bound
	Deleted                   find.Deleted
}

// filter looks up the names in s.
func (s *Selection) filter(tx *db.Tx) (f *find.Filter, err error) {
	f = &find.Filter{Has: s.Has, Deleted: s.Deleted, IDs: snowflake.Range{High: math.MaxInt64}}
	if !s.Since.IsZero() {
		f.IDs.Low = snowflake.Floor(s.Since)
	}
	if !s.Until.IsZero() {
		f.IDs.High = snowflake.Floor(s.Until) - 1
	}
	guilds, err := resolve("guild", s.Guilds, 1, find.Guilds(tx))
	if err != nil {
		return nil, err
	}
	f.Guilds = find.SetOf(guilds)
	authors, err := resolve("author", s.Authors, 0, find.Authors(tx, f.Guilds))
	if err != nil {
		return nil, err
	}
	f.SetAuthors(authors)
	channels, err := resolve("channel", s.Channels, 2, find.Channels(tx, f.Guilds))
	if err == nil && len(channels) > 0 {
		f.Channels, err = find.Subtrees(tx, find.SetOf(channels))
	}
	return f, err
}

func resolve(noun string, names []string, linkDepth int, lookup find.Lookup) (chosen []find.Candidate, err error) {
	for _, typed := range names {
		name := idOf(typed, linkDepth)
		if name == "" {
			return nil, cmdline.Usagef("--%s is empty; give a name or an id", noun)
		}
		exact, near, err := lookup(name)
		switch {
		case err != nil:
			return nil, err
		case len(exact) == 1,
			len(exact) > 1 && !slices.ContainsFunc(exact, func(c find.Candidate) bool { return !c.Persona }): // A bridge has a webhook in each channel.
			chosen = append(chosen, exact...)
		case len(exact) > 1:
			return nil, cmdline.Usagef("%q is the name of %s:%s\ngive --%s one of these ids",
				name, display.Plural(len(exact), noun), listOf(exact), noun)
		case len(near) > 0:
			return nil, cmdline.Usagef("the archive has no %s %q; these names are like it:%s\ngive --%[1]s a whole name or an id", noun, name, listOf(near))
		default:
			return nil, cmdline.Usagef("the archive has no %s %q; check the spelling, or give the %[1]s's id", noun, name)
		}
	}
	return chosen, nil
}

func listOf(candidates []find.Candidate) string {
	const most = 20
	var list strings.Builder
	for _, c := range candidates[:min(len(candidates), most)] {
		fmt.Fprintf(&list, "\n  %-19s  %s", display.Safe(string(c.ID)), display.Safe(c.Name))
		if c.Detail != "" {
			fmt.Fprintf(&list, "  (%s)", display.Safe(c.Detail))
		}
	}
	if len(candidates) > most {
		fmt.Fprintf(&list, "\n  and %s more", display.Count(len(candidates)-most))
	}
	return list.String()
}
