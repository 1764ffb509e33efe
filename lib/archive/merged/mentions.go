package merged

import (
	"maps"
	"slices"
	"strconv"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// Mentions are the current state of their message, and have no clock. So when
// parties hold different versions of a message, its mentions follow the one that is stored.

// mentionsIn returns a message's mentions by their Key.Part.
func mentionsIn(raw string) map[string]message.Mention {
	parsed, _ := message.Parse(raw) // JSON that is no message names nobody.
	all := map[string]message.Mention{}
	for _, mention := range parsed.Mentions {
		all[mentionPart(string(mention.Target), string(mention.ID))] = mention
	}
	return all
}

// followMentions applies the difference between two versions of a message.
func (m *Merger) followMentions(before, after *message.Row) error {
	was, is := mentionsIn(before.Raw), mentionsIn(after.Raw)
	for _, part := range slices.Sorted(maps.Keys(was)) {
		if _, kept := is[part]; kept {
			delete(is, part)
		} else if err := m.tx.Do(`DELETE FROM mention_events WHERE message_id = ? AND target_type = ? AND target_id = ?`,
			after.ID, was[part].Target, was[part].ID); err != nil {
			return err
		}
	}
	for _, part := range slices.Sorted(maps.Keys(is)) {
		if err := m.tx.Do(`INSERT INTO mention_events (message_id, guild_id, channel_id, author_id, target_type, target_id, target_name, event_at)
			SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8
			WHERE NOT EXISTS (SELECT 1 FROM mention_events WHERE message_id = ?1 AND target_type = ?5 AND target_id = ?6)`,
			after.ID, after.GuildID, after.ChannelID, db.Null(after.AuthorID), is[part].Target, is[part].ID, is[part].Name, after.CreatedAt); err != nil {
			return err
		}
	}
	return nil
}

// dropDerivedMentions removes a withdrawn message's mentions that no source will withdraw.
func (m *Merger) dropDerivedMentions(id snowflake.ID) error {
	return m.tx.Do(`DELETE FROM mention_events WHERE message_id = ? AND NOT EXISTS (SELECT 1 FROM guildpipe_source_rows
		WHERE table_code = ? AND id = ? AND part = target_type || ':' || target_id AND shown IS NOT NULL)`,
		string(id), code(publication.Mentions), id.Int())
}

// mentioner is the stored message that a mention belongs to.
type mentioner struct {
	found, edited bool
	// others is set if the stored version is not this source's alone.
	others   bool
	mentions map[string]message.Mention
}

func (m *Merger) mentioner(id int64) (of mentioner, err error) {
	var raw string
	var origin message.Origin
	of.found, err = m.tx.Get(`SELECT raw_json, coalesce(edited_at, '') != '', `+originOf(publication.Messages)+`,
			EXISTS (SELECT 1 FROM guildpipe_source_rows WHERE table_code = ? AND id = ? AND source_id != ? AND shown IS NOT NULL)
		FROM messages t WHERE id = ?`, code(publication.Messages), id, m.source.id, string(snowflake.FromInt(id))).
		Scan(&raw, &of.edited, &origin, &of.others)
	of.others, of.mentions = of.found && (of.others || !origin.Merged()), mentionsIn(raw)
	return of, err
}

// mentionStays reports whether a stored mention holds without this source.
// unsupplied says that no source is on record as having written it.
func (m *Merger) mentionStays(c *contest, unsupplied bool) (bool, error) {
	if !unsupplied && !c.withdrawal() {
		return false, nil
	}
	of, err := m.mentioner(c.ID)
	_, named := of.mentions[c.Part]
	if unsupplied {
		return of.others || !of.found, err
	}
	return of.others && named, err
}

// dropOutdatedMentions takes the row out of each new mention that a later edit,
// which someone else supplied, no longer has.
func (m *Merger) dropOutdatedMentions(changes []change, rows map[Key]*stored) error {
	var ids []string
	for _, c := range changes {
		if !c.withdrawal() && rows[c.Key] == nil {
			ids = append(ids, strconv.FormatInt(c.ID, 10))
		}
	}
	outranked, err := db.Column[int64](m.tx.Get(`SELECT id FROM guildpipe_source_rows
		WHERE table_code = ? AND id IN (SELECT value FROM json_each(?)) AND source_id = ? AND shown IS NULL ORDER BY id`,
		code(publication.Messages), jsontext.Array(ids), m.source.id))
	for _, c := range changes {
		if _, found := slices.BinarySearch(outranked, c.ID); !found || err != nil || rows[c.Key] != nil {
			continue
		}
		var of mentioner
		of, err = m.mentioner(c.ID)
		if _, named := of.mentions[c.Part]; of.edited && !named {
			c.row = publication.Row{}
		}
	}
	return err
}
