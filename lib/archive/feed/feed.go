// Package feed is the archive's change feed: triggers that log the key of every
// row that is written, in the writer's own transaction, whoever the writer is.
//
// The log holds keys only. A reader keeps a Cursor, asks what has changed since,
// and reads those rows again; when the log cannot vouch for the whole interval,
// the reader is told to start over.
package feed

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/db"
)

// Table names a table that the feed follows.
type Table string

// The tables.
const (
	Guilds            Table = "guilds"
	Channels          Table = "channels"
	Members           Table = "members"
	Messages          Table = "messages"
	Events            Table = "message_events"
	Attachments       Table = "message_attachments"
	Mentions          Table = "mention_events"
	AttachmentHistory Table = "attachment_text_history"
	EmbeddingHistory  Table = "message_embedding_history"
)

// Tables lists the tables, each before those that refer to it.
func Tables() []Table {
	return []Table{Guilds, Channels, Members, Messages, Events, Attachments, Mentions, AttachmentHistory, EmbeddingHistory}
}

// ParseTables checks names that a person gave. None means all.
func ParseTables(names []string) ([]Table, error) {
	var tables []Table
	for _, name := range names {
		for part := range strings.SplitSeq(name, ",") {
			table := Table(strings.ToLower(strings.TrimSpace(part)))
			if !slices.Contains(Tables(), table) {
				return nil, fmt.Errorf("the feed has no table %q; choose from %s", part, strings.Trim(fmt.Sprint(Tables()), "[]"))
			}
			tables = append(tables, table)
		}
	}
	if len(tables) == 0 {
		return Tables(), nil
	}
	return tables, nil
}

// key returns the columns of the primary key.
func (t Table) key() []string {
	switch t {
	case Members:
		return []string{"guild_id", "user_id"}
	case Events, Mentions:
		return []string{"event_id"}
	case Attachments:
		return []string{"attachment_id"}
	case AttachmentHistory:
		return []string{"attachment_id", "text_sha256"}
	case EmbeddingHistory:
		return []string{"message_id", "provider", "model", "input_version", "embedded_at"}
	default:
		return []string{"id"}
	}
}

// Op is what a write did. A row whose key changes is deleted and inserted, and
// one that INSERT OR REPLACE overwrites is only inserted.
type Op string

// The operations.
const (
	Insert Op = "i"
	Update Op = "u"
	Delete Op = "d"
)

// Change is one entry of the log.
type Change struct {
	Table Table
	Op    Op
	Key   []string // one value for each column of the primary key; numbers in decimal
}

// Since calls fn for each change after a cursor, oldest first, or returns an
// error that wraps ErrStartOver without calling it.
func Since(tx *db.Tx, after Cursor, fn func(Change) error) error {
	seq, err := resume(tx, after)
	if err != nil {
		return err
	}
	_, err = scan(tx, seq, -1, fn)
	return err
}

// Next is Since for a reader that works in batches. It reads at most limit
// entries, and returns the cursor that follows them: after itself, at the end.
func Next(tx *db.Tx, after Cursor, limit int, fn func(Change) error) (Cursor, error) {
	p, err := locate(tx, after)
	if err != nil {
		return "", err
	}
	through := min(p.seq+int64(limit), p.head)
	if err := checkWhole(tx, p.seq, through); err != nil {
		return "", err
	}
	if through, err = scan(tx, p.seq, limit, fn); err != nil {
		return "", err
	}
	return cursorAt(tx, through)
}

// scan returns the number of the last entry that it read, or else after.
func scan(tx *db.Tx, after int64, limit int, fn func(Change) error) (last int64, err error) {
	last, followed := after, Tables()
	err = tx.Get(`SELECT seq, table_name, op, row_key FROM change_log WHERE seq > ? ORDER BY seq LIMIT ?`, after, limit).
		Each(func(rows *sql.Rows) error {
			var c Change
			var key string
			if err := rows.Scan(&last, db.Text(&c.Table), db.Text(&c.Op), &key); err != nil {
				return err
			}
			// Triggers that discrawl left may log other tables.
			if c.Key = keyValues(key); !slices.Contains(followed, c.Table) || len(c.Key) != len(c.Table.key()) {
				return nil
			}
			return fn(c)
		})
	return last, err
}

func keyValues(rowKey string) (values []string) {
	for _, value := range gjson.Parse(rowKey).All() {
		values = append(values, value.String())
	}
	return values
}
