package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/find"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// A Listing is a request for whole messages, in order.
type Listing struct {
	Selection
	// Named holds ids or links. If there are any, only those messages are listed.
	Named   []string
	Order   find.Order
	Limit   int  // messages, however many versions they have; 0 for all
	History bool // list each message's earlier versions before it
}

// A messageWriter writes messages in one format. Each comes as its versions, oldest first.
type messageWriter interface {
	write(versions ...*message.Row) error
	close() error
}

// Messages writes the messages.
func (r *Reader) Messages(ctx context.Context, l Listing) error {
	return r.DB.Read(ctx, func(tx *db.Tx) error {
		rows, err := l.rows(tx)
		if err != nil {
			return err
		}
		w := r.newMessageWriter(find.NewNames(tx))
		count, err := l.copy(tx, rows, w)
		if err = cmp.Or(err, w.close()); err == nil && count == 0 {
			r.hintf("no message matches")
		}
		return err
	})
}

func (l *Listing) copy(tx *db.Tx, rows find.Rows, w messageWriter) (count int, err error) {
	for row, err := range rows {
		versions := []*message.Row{row}
		if err == nil && l.History {
			versions, err = find.Versions(tx, row)
		}
		if err == nil {
			err = w.write(versions...)
		}
		if count++; err != nil || count == l.Limit {
			return count, err
		}
	}
	return count, nil
}

func (l *Listing) rows(tx *db.Tx) (find.Rows, error) {
	f, err := l.filter(tx)
	if err != nil {
		return nil, err
	}
	if len(l.Named) == 0 {
		return find.Messages(tx, f, l.Order), nil
	}
	var named []*message.Row
	for _, typed := range l.Named {
		id := snowflake.ID(idOf(typed, 3))
		if !id.Valid() {
			return nil, cmdline.Usagef("%q is not a message's id or link; to look for words, use query search", typed)
		}
		row, err := find.Message(tx, id)
		switch {
		case errors.Is(err, find.ErrNoMessage):
			return nil, fmt.Errorf("message %s: %w; query channels shows what is covered", id, err)
		case err != nil:
			return nil, err
		case row.DeletedAt != "" && l.Deleted == find.HideDeleted:
			return nil, fmt.Errorf("message %s was deleted; add --deleted to see it", id)
		}
		named = append(named, row)
	}
	slices.SortFunc(named, l.Order.Compare)
	named = slices.CompactFunc(named, func(a, b *message.Row) bool { return a.ID == b.ID })
	return func(yield func(*message.Row, error) bool) {
		for _, row := range named {
			if f.Admits(row) && !yield(row, nil) {
				return
			}
		}
	}, nil
}

func (r *Reader) newMessageWriter(names *find.Names) messageWriter {
	switch r.Out.Format {
	case display.Table:
		return messageList{r.newTranscript(names)}
	case display.CSV:
		return messageSheet{r.Out.Rows(append(slices.Clip(messageColumns), "text")...), names}
	default:
		return newRowWriter(r.Out)
	}
}

type messageList struct{ *transcript }

func (l messageList) write(versions ...*message.Row) error {
	for i, row := range versions {
		var remarks []string
		if len(versions) > 1 {
			remarks = append(remarks, fmt.Sprintf("%d of %d", i+1, len(versions)))
			if row.EditedAt != "" {
				remarks = append(remarks, "edited "+l.clock(stamp.Parse(row.EditedAt)))
			}
		}
		l.heading(row, remarks...)
		l.whole(row)
	}
	return l.err()
}

type messageSheet struct {
	rows  display.Rows
	names *find.Names
}

func (s messageSheet) write(versions ...*message.Row) error {
	for _, row := range versions {
		if err := s.rows.Write(append(messageValues(row, s.names), display.Text(row.Normalized))...); err != nil {
			return err
		}
	}
	return s.names.Err()
}

func (s messageSheet) close() error { return s.rows.Close() }
