// Package scope decides whether a channel's messages may be collected.
//
// Sources ask before each request, admit asks in the pipe, and load asks inside
// the transaction; all three come here. Allowed does not mean public.
package scope

import (
	"fmt"
	"slices"

	"guildpipe/lib/channel"
	"guildpipe/lib/snowflake"
)

// Decision is a value of channels.collection_scope.
type Decision string

// The decisions.
const (
	Allowed  Decision = "allowed"
	Excluded Decision = "excluded"
	Unknown  Decision = "unknown"
)

// Node is what the rule needs to know of a channel.
type Node struct {
	ID, GuildID, ParentID snowflake.ID
	Kind                  channel.Kind
	Deleted               bool
	// Unplaced says that an empty ParentID is ignorance, not the top of the
	// guild: the channel is known only from an import that names no parent.
	Unplaced bool
}

// Lookup finds a channel.
type Lookup func(snowflake.ID) (Node, bool)

// Verdict is the answer for one channel.
type Verdict struct {
	Decision Decision
	// Admit says whether content may be requested and stored. With no policy,
	// unknown ancestry admits; with one, only Allowed does.
	Admit bool
	// Deleted is set if a tombstone on the channel or an ancestor excludes it.
	Deleted bool
	// Missing is the channel to look up in order to settle an Unknown, if any.
	Missing snowflake.ID
	// Why explains any decision but Allowed.
	Why string
}

// Decide walks from the channel to its root. The first verdict stands.
func (p Policy) Decide(id snowflake.ID, lookup Lookup) Verdict {
	v := p.walk(id, lookup)
	v.Admit = v.Decision == Allowed || v.Decision == Unknown && !p.Restricts()
	return v
}

func (p Policy) walk(id snowflake.ID, lookup Lookup) Verdict {
	var path []snowflake.ID
	var guild snowflake.ID
	for {
		node, found := lookup(id)
		if len(path) == 0 {
			guild = node.GuildID
		}
		switch {
		case found && node.Deleted:
			return Verdict{Decision: Excluded, Deleted: true, Why: fmt.Sprintf("%s was deleted", id)}
		case slices.Contains(p.IDs, id):
			return Verdict{Decision: Excluded, Why: fmt.Sprintf("the policy excludes %s", id)}
		case !found:
			return Verdict{Decision: Unknown, Missing: id, Why: fmt.Sprintf("%s is not in the catalog", id)}
		case slices.Contains(p.IDs, node.ParentID):
			return Verdict{Decision: Excluded, Why: fmt.Sprintf("the policy excludes %s", node.ParentID)}
		case p.excludesKind(node.Kind):
			return Verdict{Decision: Excluded, Why: fmt.Sprintf("the policy excludes the kind %s", node.Kind)}
		case slices.Contains(path, id):
			return Verdict{Decision: Unknown, Why: fmt.Sprintf("%s is its own ancestor", id)}
		case guild == "" || node.GuildID != guild:
			return Verdict{Decision: Unknown, Why: fmt.Sprintf("%s is in another guild, or none", id)}
		case node.ParentID == "" && (node.Unplaced || node.Kind.IsThread()):
			return Verdict{Decision: Unknown, Missing: id, Why: fmt.Sprintf("the parent of %s is not known", id)}
		}
		path = append(path, id)
		if node.ParentID == "" {
			return p.atRoot(path)
		}
		id = node.ParentID
	}
}

func (p Policy) atRoot(path []snowflake.ID) Verdict {
	if len(path) > 1 {
		path = path[1:] // Only a channel with no parent can be included by its own id.
	}
	included := func(id snowflake.ID) bool { return slices.Contains(p.Categories, id) }
	if len(p.Categories) > 0 && !slices.ContainsFunc(path, included) {
		return Verdict{Decision: Excluded, Why: "it is outside the included categories"}
	}
	return Verdict{Decision: Allowed}
}

func (p Policy) excludesKind(kind channel.Kind) bool {
	return slices.ContainsFunc(p.Kinds, func(excluded channel.Kind) bool {
		return excluded.Canonical() == kind.Canonical() || excluded == channel.Announcement && kind == channel.AnnouncementThread
	})
}
