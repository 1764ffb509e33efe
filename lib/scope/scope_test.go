package scope

import (
	"testing"

	"guildpipe/lib/channel"
	"guildpipe/lib/snowflake"
)

type ids = []snowflake.ID

func lookup(id snowflake.ID) (Node, bool) {
	node, ok := map[snowflake.ID]Node{
		"category": {Kind: channel.Category},
		"text":     {Kind: channel.Text, ParentID: "category"},
		"thread":   {Kind: channel.PublicThread, ParentID: "text"},
		"top":      {Kind: channel.Text},
		"stage":    {Kind: "stage"},
		"story":    {Kind: channel.AnnouncementThread, ParentID: "top"},
		"gone":     {Kind: channel.Text, Deleted: true},
		"haunted":  {Kind: channel.PublicThread, ParentID: "gone"},
		"orphan":   {Kind: channel.PublicThread, ParentID: "nowhere"},
		"imported": {Kind: channel.Text, Unplaced: true},
		"loop":     {Kind: channel.Text, ParentID: "loop"},
		"stray":    {Kind: channel.Text, ParentID: "category"},
	}[id]
	if node.ID, node.GuildID = id, "guild"; id == "stray" {
		node.GuildID = "another"
	}
	return node, ok
}

func TestScopeNeedsWholeAcyclicSameGuildAncestry(t *testing.T) {
	other := Policy{IDs: ids{"other"}}
	for _, c := range []struct {
		policy Policy
		id     snowflake.ID
		want   Decision
		admit  bool
	}{
		{Policy{}, "thread", Allowed, true},
		{Policy{}, "haunted", Excluded, false},
		{Policy{}, "orphan", Unknown, true},
		{Policy{Withheld: ids{"text"}}, "orphan", Unknown, true},
		{other, "orphan", Unknown, false},
		{other, "unheard of", Unknown, false},
		{other, "imported", Unknown, false},
		{other, "loop", Unknown, false},
		{other, "stray", Unknown, false},
		{other, "thread", Allowed, true},
		{Policy{IDs: ids{"category"}}, "thread", Excluded, false},
		{Policy{IDs: ids{"nowhere"}}, "orphan", Excluded, false},
		{Policy{Kinds: []channel.Kind{channel.Text}}, "thread", Excluded, false},
		{Policy{Kinds: []channel.Kind{channel.Stage}}, "stage", Excluded, false},
		{Policy{Kinds: []channel.Kind{channel.Announcement}}, "story", Excluded, false},
		{Policy{Categories: ids{"category"}}, "thread", Allowed, true},
		{Policy{Categories: ids{"category"}}, "top", Excluded, false},
		{Policy{Categories: ids{"top"}}, "top", Allowed, true},
		{Policy{Categories: ids{"text"}}, "text", Excluded, false},
		{Policy{Categories: ids{"category"}, IDs: ids{"text"}}, "thread", Excluded, false},
	} {
		if got := c.policy.Decide(c.id, lookup); got.Decision != c.want || got.Admit != c.admit || (got.Why == "") != (c.want == Allowed) {
			t.Errorf("%s under %+v: got %+v", c.id, c.policy, got)
		}
	}
}

func TestPolicyHashIsSchema7s(t *testing.T) {
	if got := (Policy{Withheld: ids{"1"}}).Hash(); got != "070b4c40f7a312987a0d850a988a85e2b4a724774308e2f405300d6bcfa283f5" {
		t.Errorf("no policy hashes to %s", got)
	}
	a, b := Policy{IDs: ids{"2", "10", "2"}}, Policy{IDs: ids{"10", "2"}}
	if a.Hash() != b.Hash() || a.Hash() == (Policy{Categories: b.IDs}).Hash() {
		t.Error("the hash depends on order, or not on the rule")
	}
}
