package snapshot

import (
	"bytes"
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/export"
	"guildpipe/lib/message"
	"guildpipe/lib/public"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// build stages the shards that differ from a folder's, from one view of the archive.
type build struct {
	tx        *db.Tx
	plan      *plan
	folder    *folder
	rules     *public.Rules
	old       map[*publication.Table][]keyRange
	shardSize int
	// changes is nil if everything is compared.
	changes *export.Changes

	layout map[*publication.Table][]keyRange
	links  []export.Link
	// uses counts the rows that name each user, if public-only. In an update it
	// holds differences until the members are written, and totals after.
	uses      map[export.User]int64
	withdrawn int64
}

func (b *build) run(ctx context.Context) error {
	b.layout, b.links, b.uses, b.withdrawn = map[*publication.Table][]keyRange{}, nil, map[export.User]int64{}, 0
	if err := b.folder.unstage(); err != nil {
		return err
	}
	if err := b.catalog(); err != nil {
		return err
	}
	if err := b.messages(ctx); err != nil {
		return err
	}
	return b.members()
}

func (b *build) writer(table *publication.Table, patch bool) *tableWriter {
	return newTableWriter(b.folder, table, b.old[table], patch, b.shardSize)
}

func (b *build) finish(w *tableWriter) (err error) {
	b.layout[w.table], err = w.finish()
	return err
}

// catalog writes the tables that grow only with the channels, which every run
// reads in order to decide them.
func (b *build) catalog() error {
	tables := map[*publication.Table][]publication.Row{
		publication.Guilds: b.rules.Guilds(), publication.Channels: b.rules.Channels(), publication.SyncState: nil,
	}
	if !b.plan.Filter.PublicOnly {
		state, err := export.SyncState(b.tx)
		if err != nil {
			return err
		}
		tables[publication.SyncState] = slices.DeleteFunc(state, func(row publication.Row) bool { return !b.rules.State(row) })
	}
	for table, rows := range tables {
		w := b.writer(table, false)
		if err := w.putRows(rows); err != nil {
			return err
		}
		if err := b.finish(w); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) messages(ctx context.Context) error {
	selection := export.Selection{All: true}
	if b.changes != nil {
		selection = b.changes.Messages()
	}
	var writers [len(bundleTables)]*tableWriter
	for i, table := range bundleTables {
		writers[i] = b.writer(table, !selection.All)
		defer writers[i].abandon()
		switch {
		case table == publication.Messages:
			writers[i].replaced = b.replacedMessage
		case table == publication.Mentions && b.plan.Filter.PublicOnly:
			writers[i].replaced = func(before, after []byte) { b.countUsers(before, after, mentioned) }
		}
	}
	err := eachBatch(ctx, b.tx, selection, b.rules, func(batch *batch) error {
		for i, bundle := range batch.bundles {
			for _, channel := range bundle.Consulted {
				b.links = append(b.links, export.Link{Channel: channel, Message: bundle.ID})
			}
			for table, w := range writers {
				if lines := batch.lines(i, table); len(lines) > 0 || w.patch {
					if err := w.put(bundle.ID, lines); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
	for _, w := range writers {
		if err == nil {
			err = b.finish(w)
		}
	}
	return err
}

func (b *build) replacedMessage(before, after []byte) {
	if len(before) > 0 && !bytes.Equal(before, after) && b.hasText(before) && !b.hasText(after) {
		b.withdrawn++
	}
	if b.plan.Filter.PublicOnly {
		b.countUsers(before, after, func(line []byte) string { return gjson.GetBytes(line, "author_id").Str })
	}
}

func (b *build) hasText(line []byte) bool {
	return len(line) > 0 && (!b.plan.Filter.PublicOnly || gjson.GetBytes(line, "deleted_at").Str == "")
}

func mentioned(line []byte) string {
	if gjson.GetBytes(line, "target_type").Str != string(message.User) {
		return ""
	}
	return gjson.GetBytes(line, "target_id").Str
}

// countUsers counts from the published lines themselves, so that what was
// added for a row is exactly what is taken off when it goes.
func (b *build) countUsers(before, after []byte, userOf func(line []byte) string) {
	count := func(lines []byte, n int64) {
		for line := range bytes.Lines(lines) {
			if user := userOf(line); user != "" {
				b.uses[export.User{ID: snowflake.ID(user), Guild: snowflake.ID(gjson.GetBytes(line, "guild_id").Str)}] += n
			}
		}
	}
	if b.changes != nil {
		count(before, -1)
	}
	count(after, 1)
}

// changedUsers turns the differences in uses into totals, and returns the users
// whose rows may have changed, come or gone.
func (b *build) changedUsers() (export.Selection, error) {
	if b.changes == nil {
		return export.Selection{All: true}, nil
	}
	var crossed []snowflake.ID
	for user, difference := range b.uses {
		before, err := export.Uses(b.tx, &b.plan.Folder, user)
		if err != nil {
			return export.Selection{}, err
		}
		if b.uses[user] = before + difference; (before > 0) != (b.uses[user] > 0) {
			crossed = append(crossed, user.ID)
		}
	}
	return b.changes.Users(crossed), nil
}

func (b *build) seen(user export.User) (bool, error) {
	uses, counted := b.uses[user]
	if counted || b.changes == nil || !b.plan.Filter.PublicOnly {
		return uses > 0, nil
	}
	uses, err := export.Uses(b.tx, &b.plan.Folder, user)
	return uses > 0, err
}

func (b *build) members() error {
	selection, err := b.changedUsers()
	if err != nil {
		return err
	}
	w := b.writer(publication.Members, !selection.All)
	defer w.abandon()
	err = export.Members(b.tx, selection, func(id snowflake.ID, members []export.Member) error {
		var lines []byte
		for _, member := range members {
			seen, err := b.seen(export.User{ID: id, Guild: member.Row.ID("guild_id")})
			if err != nil {
				return err
			}
			if row, ok := b.rules.Member(member.Row, member.Origin, seen); ok {
				lines = append(row.AppendJSON(lines), '\n')
			}
		}
		return w.put(id, lines)
	})
	if err != nil {
		return err
	}
	return b.finish(w)
}
