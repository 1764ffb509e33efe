// Package messages is the one way that messages are written. It keeps a row, its
// search terms, its origin and its vectors in step, whoever writes; Observe adds
// the rules for what a stream brings.
package messages

import (
	"database/sql"
	"hash/fnv"
	"math"
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// Columns lists the columns of messages in the order of Fields.
const Columns = `id, guild_id, channel_id, author_id, message_type, created_at, edited_at, deleted_at, content,
	normalized_content, reply_to_message_id, pinned, has_attachments, raw_json, updated_at, text_parts_json, text_version`

// Fields returns the destinations for scanning Columns into r.
func Fields(r *message.Row) []any {
	return []any{
		db.Text(&r.ID), db.Text(&r.GuildID), db.Text(&r.ChannelID), db.Text(&r.AuthorID), &r.Type, &r.CreatedAt, db.Text(&r.EditedAt),
		db.Text(&r.DeletedAt), &r.Content, &r.Normalized, db.Text(&r.ReplyTo), &r.Pinned, &r.HasAttachments, &r.Raw, &r.UpdatedAt,
		&r.Parts, &r.TextVersion,
	}
}

// appendValues appends the values of Columns. Text goes by address, which needs no allocation.
func appendValues(args []any, r *message.Row) []any {
	return append(args, (*string)(&r.ID), (*string)(&r.GuildID), (*string)(&r.ChannelID), db.Null(r.AuthorID), r.Type, &r.CreatedAt,
		db.Null(r.EditedAt), db.Null(r.DeletedAt), &r.Content, &r.Normalized, db.Null(r.ReplyTo), r.Pinned, r.HasAttachments,
		&r.Raw, &r.UpdatedAt, &r.Parts, r.TextVersion)
}

// Key returns a message's rowid in the search index and in the table of origins:
// its id, or for an old archive's id that is no number, a hash of it.
func Key(id snowflake.ID) int64 {
	if n := id.Int(); n != 0 {
		return n
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(id))
	return max(int64(hash.Sum64()&math.MaxInt64), 1)
}

// Stored is a message in the archive. The Writer's methods keep it current.
type Stored struct {
	message.Row
	Origin message.Origin
	// Missing says that it was absent when its range was last read.
	Missing bool

	checkedAt time.Time // of its entity_checks row, if it has one
	obtained  time.Time // when it was last seen, if updated_at does not tell
	rowid     int64     // when it was looked up
	pending   bool      // it is in the Writer's buffer, not yet in the table
}

// seenAt returns when the API last showed the message, or zero. It is the fence:
// an observation that began no later is stale. A message seen only once has no
// check, and is dated by updated_at.
func (s *Stored) seenAt() time.Time {
	if s.obtained.IsZero() && s.Origin == message.Collected {
		return stamp.Parse(s.UpdatedAt)
	}
	return s.obtained
}

// Seen reports whether the API has ever shown the message, whatever its row is now.
func (s *Stored) Seen() bool { return s.Origin == message.Collected || !s.obtained.IsZero() }

func (s *Stored) row() state.Row { return state.RowOf(state.Messages, s.ID) }

// Lookup returns those of ids that are in the archive, or waiting to be flushed to it.
func (w *Writer) Lookup(ids []snowflake.ID) (map[snowflake.ID]*Stored, error) {
	found := map[snowflake.ID]*Stored{}
	list := append(make([]byte, 0, 22*len(ids)+2), '[')
	for _, id := range ids {
		if s, ok := w.touched[id]; !ok {
			list = append(jsontext.AppendString(list, string(id)), ',')
		} else if s != nil {
			found[id] = s
		}
	}
	if len(list) == 1 {
		return found, nil
	}
	list[len(list)-1] = ']'
	return found, w.tx.Get(`SELECT `+Columns+`, origin, checked_at, succeeded_at, outcome IS 'missing', seen_at, messages.rowid
		FROM (SELECT value AS wanted FROM json_each(?)) CROSS JOIN messages ON id = wanted
		LEFT JOIN (SELECT id AS number, origin FROM guildpipe_message_origins) ON number = CAST(id AS INTEGER)
		LEFT JOIN (SELECT id AS sighted, seen_at FROM guildpipe_first_sightings) ON sighted = CAST(id AS INTEGER)
		LEFT JOIN entity_checks ON table_name = 'messages' AND row_key = '["' || id || '"]' AND check_kind = 'observed'`, string(list)).
		Each(func(rows *sql.Rows) error {
			s := &Stored{}
			var origin, firstSeen sql.NullInt64
			var checked, obtained string
			err := rows.Scan(append(Fields(&s.Row), &origin, db.Text(&checked), db.Text(&obtained), &s.Missing, &firstSeen, &s.rowid)...)
			s.Origin, s.checkedAt, s.obtained = message.Origin(origin.Int64), stamp.Parse(checked), stamp.Parse(obtained)
			if s.obtained.IsZero() && firstSeen.Valid {
				s.obtained = time.Unix(0, firstSeen.Int64).UTC()
			}
			found[s.ID] = s
			return err
		})
}

// None reports whether the archive holds no message.
func None(tx *db.Tx) (none bool, err error) {
	_, err = tx.Get(`SELECT NOT EXISTS (SELECT 1 FROM messages)`).Scan(&none)
	return none, err
}

// Get returns one message, or nil.
func (w *Writer) Get(id snowflake.ID) (*Stored, error) {
	found, err := w.Lookup([]snowflake.ID{id})
	return found[id], err
}
