package export

import (
	"database/sql"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/message"
	"guildpipe/lib/public"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

// Catalog reads the inputs of the public rule. Its cost grows with the number
// of channels and threads, not of messages.
func Catalog(tx *db.Tx) (*public.Catalog, error) {
	c, err := Guilds(tx)
	if err != nil {
		return nil, err
	}
	return c, readChannels(tx, c)
}

// Guilds reads a catalog that has no channels yet.
func Guilds(tx *db.Tx) (*public.Catalog, error) {
	c := &public.Catalog{
		Guilds:   map[snowflake.ID]*public.Guild{},
		Channels: map[snowflake.ID]*public.Channel{},
		Withheld: map[snowflake.ID]bool{},
	}
	policy, err := catalog.Policy(tx)
	if err != nil {
		return nil, err
	}
	for _, id := range policy.Withheld {
		if id != "" { // Or it would match every absent id.
			c.Withheld[id] = true
		}
	}
	var origin message.Origin
	guilds := newScanner(publication.Guilds, &origin)
	err = tx.Get(`SELECT ` + columnsOf(publication.Guilds) + `, ` + state.OriginSQL(state.Guilds, "t.id") + ` FROM guilds t`).
		Each(func(rows *sql.Rows) error {
			row, err := guilds.row(rows)
			c.Guilds[row.ID("id")] = public.NewGuild(row, origin)
			return err
		})
	return c, err
}

// readChannels reads a thread's first message only if that is deleted or its author
// may be withheld, since each one lies on a page of its own.
func readChannels(tx *db.Tx, into *public.Catalog) error {
	query := `SELECT t.id, t.guild_id, t.parent_id, t.thread_parent_id, t.kind, t.name, t.raw_json, ` + state.OriginSQL(state.Channels, "t.id") + `,
			t.collection_scope = 'allowed', coalesce(t.deleted_at, '') <> '', t.is_private_thread <> 0, t.is_nsfw <> 0,
			EXISTS (SELECT 1 FROM sync_state WHERE scope = 'channel:' || t.id || ':' || ?) OR ` + state.MissingSQL(state.Channels, "t.id") + `,
			t.id IN (` + coverage.ExpiredSQL + `), s.author_id, ` + sourceState("t.id") + ` IS NOT NULL
		FROM channels t LEFT JOIN messages s ON s.id = CASE WHEN ? OR EXISTS (SELECT 1 FROM messages INDEXED BY guildpipe_messages_deleted
			WHERE CAST(id AS INTEGER) = CAST(t.id AS INTEGER) AND deleted_at IS NOT NULL) THEN t.id END`
	var (
		c   public.Channel
		raw string
	)
	dest := []any{
		db.Text(&c.ID), db.Text(&c.GuildID), db.Text(&c.ParentID), db.Text(&c.ThreadParentID), db.Text(&c.Kind), &c.Name, &raw, &c.Origin,
		&c.Allowed, &c.Deleted, &c.PrivateThread, &c.NSFW, &c.Unavailable, &c.Unchecked, db.Text(&c.StarterAuthor), &c.StarterGone,
	}
	return tx.Get(query, string(statekey.Unavailable), len(into.Withheld) > 0).Each(func(rows *sql.Rows) error {
		err := rows.Scan(dest...)
		into.Add(c, raw)
		return err
	})
}

// sourceCells receives sourceColumns.
type sourceCells struct{ state, channel, author, edited, content, forward any }

// sourceColumns is SQL for a public.Source, in a query that has left-joined the
// message with that id as s.
func sourceColumns(id string) string {
	return sourceState(id) + `, s.channel_id, s.author_id, s.edited_at, s.content,
		CASE WHEN s.content = '' AND s.reply_to_message_id <> '' AND json_valid(s.raw_json) THEN json_array_length(s.raw_json, '$.message_snapshots') > 0 END`
}

// sourceState is SQL, for such a query, that gives 'deleted', 'missing' or NULL.
// The deletion of a message that never arrived is in our own table, or in an
// archive that was taken over, only among the events.
func sourceState(id string) string {
	return `CASE WHEN ` + id + ` IS NULL THEN NULL
		WHEN s.deleted_at <> '' THEN 'deleted'
		WHEN s.id IS NULL AND (EXISTS (SELECT 1 FROM guildpipe_early_deletions WHERE message_id = ` + id + `)
			OR EXISTS (SELECT 1 FROM message_events WHERE message_id = ` + id + ` AND event_type = 'delete')) THEN 'deleted'
		WHEN ` + state.MissingSQL(state.Messages, id) + ` THEN 'missing' END`
}

func (c *sourceCells) dest() []any {
	return []any{&c.state, &c.channel, &c.author, &c.edited, &c.content, &c.forward}
}

func (c *sourceCells) source() public.Source {
	text := func(cell any) string {
		s, _ := cell.(string) // A cell of another type is refused when its own row is read.
		return s
	}
	return public.Source{
		Stored: c.channel != nil, Deleted: c.state == "deleted", Missing: c.state == "missing",
		ChannelID: snowflake.ID(text(c.channel)), AuthorID: snowflake.ID(text(c.author)),
		EditedAt: text(c.edited), Content: text(c.content), Forward: c.forward == int64(1),
	}
}
