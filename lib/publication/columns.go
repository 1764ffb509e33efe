package publication

import (
	"fmt"
	"slices"
	"strings"
)

// Unknown returns the listed columns that the table does not have.
func (t *Table) Unknown(listed []string) []string { return without(listed, t.ColumnNames()) }

// Lacking returns the required columns that are not listed.
func (t *Table) Lacking(listed []string) []string {
	var lacking []string
	for _, c := range t.Columns {
		if c.Required() && !slices.Contains(listed, c.Name) {
			lacking = append(lacking, c.Name)
		}
	}
	return lacking
}

// Change describes how a source's columns differ from those it listed before.
// It returns "" for what an ordinary merge accepts: the same names in any
// order, or the old ones in their old order with known defaulted additions.
func (t *Table) Change(before, now []string) string {
	added, removed := without(now, before), without(before, now)
	switch {
	case len(removed) > 0 && len(added) > 0:
		return fmt.Sprintf("%s lost %s and gained %s", t.Name, NameColumns(removed), NameColumns(added))
	case len(removed) > 0:
		return fmt.Sprintf("%s lost %s", t.Name, NameColumns(removed))
	case len(added) == 0:
		return ""
	case !t.additive(added):
		return fmt.Sprintf("%s gained %s", t.Name, NameColumns(added))
	case !slices.Equal(without(now, added), before):
		return fmt.Sprintf("%s gained %s and reordered the rest", t.Name, NameColumns(added))
	}
	return ""
}

// additive accepts any of schema 7's columns, or all three of schema 5's tombstone columns.
func (t *Table) additive(added []string) bool {
	since := func(version int) []string {
		var names []string
		for _, c := range t.Columns {
			if c.Since == version {
				names = append(names, c.Name)
			}
		}
		return names
	}
	tombstone := since(5)
	return len(without(added, since(7))) == 0 || len(added) == len(tombstone) && len(without(added, tombstone)) == 0
}

// NameColumns lists columns for a person. Quoting makes a stranger's names safe to print.
func NameColumns(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%.80q", name)
	}
	if len(names) == 1 {
		return "column " + quoted[0]
	}
	return "columns " + strings.Join(quoted, ", ")
}

func without(names, unwanted []string) []string {
	drop := make(map[string]bool, len(unwanted))
	for _, name := range unwanted {
		drop[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return drop[name] })
}
