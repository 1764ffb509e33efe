package query

import (
	"cmp"
	"context"
	"errors"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/feed"
	"guildpipe/lib/display"
)

// Changes is a request for what brings a copy of the archive up to date.
type Changes struct {
	After    feed.Cursor // none asks for a full copy
	Tables   []feed.Table
	Restart  bool // a cursor that cannot be continued gets a full copy
	HeadOnly bool
}

// What a line tells the keeper of a copy to do.
const (
	opReset  = "reset" // drop every row
	opPut    = "put"
	opDelete = "delete"
	opEnd    = "end" // commit, with the cursor; output that lacks it was cut short
)

// Changes writes the rows as they are at one instant, and the cursor of that
// instant. If it returns an error that wraps feed.ErrStartOver, it has written nothing.
func (r *Reader) Changes(ctx context.Context, request Changes) error {
	return r.DB.Read(ctx, func(tx *db.Tx) error {
		head, err := feed.Head(tx)
		if err != nil {
			return err
		}
		out, none := r.Out.Rows("op", "table", "key", "row", "cursor"), display.Value{}
		write := func(row feed.Row) error {
			op, value := opPut, none
			if row.Gone {
				op = opDelete
			} else if row.JSON != "" {
				value = display.JSON(row.JSON)
			}
			return out.Write(display.Text(op), display.Text(row.Table), display.JSON(row.Key), value, none)
		}
		full := request.After == "" && !request.HeadOnly
		if request.After != "" {
			err = feed.Changed(tx, request.After, request.Tables, write)
			full = request.Restart && errors.Is(err, feed.ErrStartOver)
		}
		if full {
			if err = out.Write(display.Text(opReset), none, none, none, none); err == nil {
				err = feed.Copy(tx, request.Tables, write)
			}
		}
		if err != nil {
			return err
		}
		if r.Out.Format == display.Table { // A table may cut a cell short.
			defer r.Notef("go on with --after %s", head)
		}
		return cmp.Or(out.Write(display.Text(opEnd), none, none, none, display.Text(head)), out.Close())
	})
}
