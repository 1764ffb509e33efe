package snapshot

import (
	"bytes"
	"context"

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
	if err := b.guilds(); err != nil {
		return err
	}
	err := b.table(publication.Channels, func(stored export.Stored) (publication.Row, bool, error) {
		row, ok := b.rules.Channel(stored.Row)
		return row, ok, nil
	})
	if err != nil {
		return err
	}
	err = b.table(publication.SyncState, func(stored export.Stored) (publication.Row, bool, error) {
		return stored.Row, b.rules.State(stored.Row), nil
	})
	if err != nil {
		return err
	}
	if err := b.messages(ctx); err != nil {
		return err
	}
	if err := b.totalUses(); err != nil {
		return err
	}
	return b.table(publication.Members, b.member)
}

func (b *build) writer(table *publication.Table, patch bool) *tableWriter {
	return newTableWriter(b.folder, table, b.old[table], patch, b.shardSize)
}

func (b *build) finish(w *tableWriter) (err error) {
	b.layout[w.table], err = w.finish()
	return err
}

func (b *build) guilds() error {
	w := b.writer(publication.Guilds, false)
	for _, row := range b.rules.Guilds() {
		if err := w.put(row.ShardKey(), append(row.AppendJSON(nil), '\n')); err != nil {
			return err
		}
	}
	return b.finish(w)
}

// table writes one whose rows are each cut alone.
func (b *build) table(table *publication.Table, cut func(export.Stored) (publication.Row, bool, error)) error {
	selection := b.changes.Of(table)
	w := b.writer(table, !selection.All)
	defer w.abandon()
	if table == publication.SyncState && b.plan.Filter.PublicOnly {
		return b.finish(w) // None of it would pass.
	}
	var lines []byte
	err := export.Rows(b.tx, table, selection, func(key snowflake.ID, rows []export.Stored) error {
		lines = lines[:0]
		for _, stored := range rows {
			if row, ok, err := cut(stored); err != nil {
				return err
			} else if ok {
				lines = append(row.AppendJSON(lines), '\n')
			}
		}
		return w.put(key, lines)
	})
	if err != nil {
		return err
	}
	return b.finish(w)
}

func (b *build) messages(ctx context.Context) error {
	selection := b.changes.Of(publication.Messages)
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

// totalUses turns an update's differences into totals, and marks the users who
// have just been seen for the first time, or are no longer.
func (b *build) totalUses() error {
	if b.changes == nil {
		return nil
	}
	for user, difference := range b.uses {
		before, err := export.Uses(b.tx, &b.plan.Folder, user)
		if err != nil {
			return err
		}
		if b.uses[user] = before + difference; (before > 0) != (b.uses[user] > 0) {
			b.changes.AddUser(user.ID)
		}
	}
	return nil
}

func (b *build) member(stored export.Stored) (_ publication.Row, _ bool, err error) {
	user := export.User{ID: stored.Row.ID("user_id"), Guild: stored.Row.ID("guild_id")}
	uses, counted := b.uses[user]
	if !counted && b.changes != nil && b.plan.Filter.PublicOnly {
		uses, err = export.Uses(b.tx, &b.plan.Folder, user)
	}
	row, ok := b.rules.Member(stored.Row, stored.Origin, uses > 0)
	return row, ok, err
}
