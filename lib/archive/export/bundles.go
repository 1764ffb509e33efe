package export

import (
	"database/sql"
	"errors"
	"iter"
	"slices"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/public"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// Selection is the shard keys to read: all of them, or those listed.
type Selection struct {
	All bool
	IDs []snowflake.ID // in order, each once
}

// Bundles calls fn, in id order, with the rows of each selected message id. An
// id that is listed gets a call even if it has no rows. Missing and Source are
// read only if sources is set.
func Bundles(tx *db.Tx, selection Selection, sources bool, fn func(*public.Bundle) error) error {
	messages := open(messageRows(tx, selection, sources), func(b *public.Bundle) snowflake.ID { return b.ID })
	defer messages.stop()
	var dependents [3]*cursor[publication.Row]
	for i, table := range []*publication.Table{publication.Events, publication.Attachments, publication.Mentions} {
		dependents[i] = open(dependentRows(tx, selection, table), publication.Row.ShardKey)
		defer dependents[i].stop()
	}
	listed := selection.IDs
	for {
		err := errors.Join(messages.err, dependents[0].err, dependents[1].err, dependents[2].err)
		id, more := messages.key, messages.more
		for _, d := range dependents {
			if d.more && (!more || snowflake.Compare(d.key, id) < 0) {
				id, more = d.key, true
			}
		}
		if len(listed) > 0 {
			id, more, listed = listed[0], true, listed[1:]
		}
		if err != nil || !more {
			return err
		}
		b := messages.value
		if messages.at(id) {
			messages.advance()
		} else {
			b = &public.Bundle{ID: id}
		}
		b.Events, b.Attachments, b.Mentions = dependents[0].take(id), dependents[1].take(id), dependents[2].take(id)
		if err := fn(b); err != nil {
			return err
		}
	}
}

// cursor looks one row ahead in a query that is in key order.
type cursor[T any] struct {
	value T
	key   snowflake.ID
	more  bool
	err   error

	keyOf func(T) snowflake.ID
	next  func() (T, bool)
	stop  func()
}

// query calls yield for each row until it returns false.
type query[T any] func(yield func(T) bool) error

func open[T any](run query[T], keyOf func(T) snowflake.ID) *cursor[T] {
	c := &cursor[T]{keyOf: keyOf}
	c.next, c.stop = iter.Pull(func(yield func(T) bool) { c.err = run(yield) })
	c.advance()
	return c
}

func (c *cursor[T]) advance() {
	if c.value, c.more = c.next(); c.more {
		c.key = c.keyOf(c.value)
	}
}

func (c *cursor[T]) at(key snowflake.ID) bool { return c.more && c.key == key }

func (c *cursor[T]) take(key snowflake.ID) (values []T) {
	for ; c.at(key); c.advance() {
		values = append(values, c.value)
	}
	return values
}

var errEnough = errors.New("the reader has stopped")

// inKeyOrder selects columns from a table, called t, in the order of
// snowflake.Compare. The index on its shard key is in text order, so the whole
// table takes one pass over the index for each length of id, and no sorting.
func inKeyOrder(tx *db.Tx, selection Selection, table *publication.Table, columns, joins string, fn func(*sql.Rows) error) error {
	key, within := "t."+table.ShardBy, "t."+table.Key[0]
	if !selection.All {
		return tx.Get(`SELECT `+columns+` FROM json_each(?) listed CROSS JOIN `+table.Name+` t ON `+key+` = listed.value `+joins+
			` ORDER BY listed.key, `+within, jsontext.Strings(selection.IDs)).Each(fn)
	}
	lengths, err := db.Column[sql.NullInt64](tx.Get(`SELECT DISTINCT octet_length(` + key + `) FROM ` + table.Name + ` t`))
	if err != nil {
		return err
	}
	slices.SortFunc(lengths, func(a, b sql.NullInt64) int { return int(a.Int64 - b.Int64) })
	for _, length := range lengths {
		err := tx.Get(`SELECT `+columns+` FROM `+table.Name+` t `+joins+
			` WHERE octet_length(`+key+`) IS ? ORDER BY `+key+`, `+within, length).Each(fn)
		if err != nil {
			return err
		}
	}
	return nil
}

func dependentRows(tx *db.Tx, selection Selection, table *publication.Table) query[publication.Row] {
	return func(yield func(publication.Row) bool) error {
		scan := newScanner(table)
		return inKeyOrder(tx, selection, table, columnsOf(table), "", func(rows *sql.Rows) error {
			row, err := scan.row(rows)
			if err == nil && !yield(row) {
				return errEnough
			}
			return err
		})
	}
}

func messageRows(tx *db.Tx, selection Selection, sources bool) query[*public.Bundle] {
	return func(yield func(*public.Bundle) bool) error {
		var (
			origin, missing any
			source          sourceCells
		)
		columns, joins, extra := columnsOf(publication.Messages)+`, `+state.OriginSQL(state.Messages, "t.id"), "", []any{&origin}
		if sources {
			columns += `, ` + state.MissingSQL(state.Messages, "t.id") + `, ` + sourceColumns("t.reply_to_message_id")
			joins, extra = `LEFT JOIN messages s ON s.id = t.reply_to_message_id`, append(append(extra, &missing), source.dest()...)
		}
		scan, values := newScanner(publication.Messages, extra...), make([]publication.Value, len(publication.Messages.Columns))
		return inKeyOrder(tx, selection, publication.Messages, columns, joins, func(rows *sql.Rows) error {
			if err := scan.into(rows, values); err != nil {
				return err
			}
			m := messageRow(values)
			n, _ := origin.(int64)
			if !yield(&public.Bundle{ID: m.ID, Message: m, Origin: message.Origin(n), Missing: missing == int64(1), Source: source.source()}) {
				return errEnough
			}
			return nil
		})
	}
}

// messageRow takes values in the order of publication.Messages.
func messageRow(v []publication.Value) *message.Row {
	return &message.Row{
		ID: snowflake.ID(v[0].Text), GuildID: snowflake.ID(v[1].Text), ChannelID: snowflake.ID(v[2].Text),
		AuthorID: snowflake.ID(v[3].Text), Type: v[4].Int, CreatedAt: v[5].Text, EditedAt: v[6].Text, DeletedAt: v[7].Text,
		Content: v[8].Text, Normalized: v[9].Text, ReplyTo: snowflake.ID(v[10].Text), Pinned: v[11].Int != 0,
		HasAttachments: v[12].Int != 0, Raw: v[13].Text, UpdatedAt: v[14].Text, Parts: v[15].Text, TextVersion: v[16].Int,
	}
}
