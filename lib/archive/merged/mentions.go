package merged

import (
	"maps"
	"slices"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
)

// Mentions are the current state of their message, and have no clock. So when
// parties hold different edits of a message, a mention that the stored edit has
// dropped waits on standby.

// mentionsIn returns the mentions of a messages row by their Key.Part.
func mentionsIn(row publication.Row) map[string]message.Mention {
	parsed, _ := message.Parse(row.Text("raw_json")) // JSON that is no message names nobody.
	all := map[string]message.Mention{}
	for _, mention := range parsed.Mentions {
		all[mentionPart(string(mention.Target), string(mention.ID))] = mention
	}
	return all
}

// owner is what the contest for a mention needs to know of its message.
type owner struct {
	shownBy int64 // 0 for the archive's own version
	edited  bool
	// named is what the stored version mentions, and collected what the archive's own does.
	named, collected map[string]message.Mention
}

// outdates reports whether a version of a mention belongs to an edit that has lost.
func (o *owner) outdates(key Key, v *version) bool {
	_, named := o.named[key.Part]
	return o.edited && !named && max(v.source, 0) != o.shownBy
}

// claims reports whether the archive has collected a mention. Collecting a
// message leaves no mark on a mention that is already there.
func (o *owner) claims(key Key) bool {
	_, collected := o.collected[key.Part]
	return collected
}

// owners returns the messages of the mentions that have these keys. It leaves
// out those that only this source supplies, which are the most and need no thought.
func (m *Merger) owners(mentions []Key) (map[int64]*owner, error) {
	contested, err := db.Collect(m.tx.Get(`SELECT DISTINCT value FROM json_each(?1) j WHERE
			`+state.OriginSQL(state.Messages, "j.value")+` NOT IN (?4, ?5)
			OR EXISTS (SELECT 1 FROM guildpipe_source_rows r WHERE table_code = ?2 AND r.id = j.value AND source_id != ?3)`,
		idList(mentions), code(publication.Messages), m.source.id, message.MergedPublic, message.MergedFull),
		func(k *Key) []any { return []any{&k.ID} })
	if err != nil || len(contested) == 0 {
		return nil, err
	}
	slices.SortFunc(contested, Key.compare)
	rows, ledger, err := m.read(publication.Messages, contested)
	owners := make(map[int64]*owner, len(rows))
	for key, stored := range rows {
		c := &contest{table: publication.Messages, stored: stored}
		o := &owner{shownBy: c.gather(ledger[key]), edited: stored.row.Text("edited_at") != "", named: mentionsIn(stored.row)}
		if i := slices.IndexFunc(c.versions, (*version).own); i >= 0 {
			o.collected = mentionsIn(c.versions[i].row)
		}
		owners[key.ID] = o
	}
	return owners, err
}

// reviewMentions settles anew the mentions of the contested messages that have changed.
func (m *Merger) reviewMentions() error {
	if len(m.reworded) == 0 {
		return nil
	}
	rows, ledger, err := m.read(publication.Mentions, m.reworded)
	m.reworded = nil
	keys := slices.AppendSeq(slices.Collect(maps.Keys(rows)), maps.Keys(ledger))
	if err != nil || len(keys) == 0 {
		return err
	}
	slices.SortFunc(keys, Key.compare)
	return m.settleAll(publication.Mentions, changesFor(slices.Compact(keys), review))
}

// dropEditedMentions deletes the mentions that an edit has dropped, for a source
// that has no way to withdraw them.
func (m *Merger) dropEditedMentions(before, after publication.Row) error {
	kept := mentionsIn(after)
	for part, mention := range mentionsIn(before) {
		if _, ok := kept[part]; ok {
			continue
		}
		if err := m.tx.Do(`DELETE FROM mention_events WHERE message_id = ? AND target_type = ? AND target_id = ?`,
			after.Text("id"), mention.Target, mention.ID); err != nil {
			return err
		}
	}
	return nil
}
