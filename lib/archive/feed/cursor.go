package feed

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"guildpipe/lib/archive/db"
)

// Cursor is a place in one archive's feed. It is printable and opaque. It holds
// the entry's number, a digest of the tables' generations, which tells another
// archive, and a digest of the entry, which tells a restored backup.
type Cursor string

// ErrStartOver says that changes since a cursor may be missing from the log.
var ErrStartOver = errors.New("the feed cannot continue from this cursor")

const digestDigits = 16

// ParseCursor checks the form of a cursor that a person gave.
func ParseCursor(s string) (Cursor, error) {
	c := Cursor(strings.TrimSpace(s))
	if _, _, ok := c.split(); !ok {
		return "", fmt.Errorf("%q is not a cursor; give the whole cursor from the last line of an earlier run", s)
	}
	return c, nil
}

func (c Cursor) split() (seq int64, generations string, ok bool) {
	parts := strings.Split(string(c), "-")
	if len(parts) != 3 || len(parts[1]) != digestDigits || len(parts[2]) != digestDigits {
		return 0, "", false
	}
	n, badNumber := strconv.ParseUint(parts[0], 10, 62)
	_, badDigest := hex.DecodeString(parts[1] + parts[2])
	return int64(n), parts[1], badNumber == nil && badDigest == nil
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:digestDigits/2])
}

// Head returns the cursor of everything that tx can see.
func Head(tx *db.Tx) (Cursor, error) {
	seq, err := headSeq(tx)
	if err != nil {
		return "", err
	}
	return cursorAt(tx, seq)
}

// headSeq returns the highest number ever given out, even if its entry is gone.
func headSeq(tx *db.Tx) (seq int64, err error) {
	_, err = tx.Get(`SELECT max(coalesce((SELECT max(seq) FROM change_log), 0),
		coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'change_log'), 0))`).Scan(&seq)
	return seq, err
}

// entryJSON identifies a log entry. Compaction keeps it for the last one removed.
const entryJSON = `json_array(table_name, op, row_key, recorded_at_ms)`

func cursorAt(tx *db.Tx, seq int64) (Cursor, error) {
	var ids, entry string
	_, err := tx.Get(`SELECT (SELECT group_concat(generation_id) FROM (SELECT generation_id FROM change_feed_tables ORDER BY table_name)),
		coalesce((SELECT `+entryJSON+` FROM change_log WHERE seq = ?1),
			(SELECT compacted_entry FROM change_feed_meta WHERE compacted_through = ?1))`, seq).Scan(db.Text(&ids), db.Text(&entry))
	return Cursor(fmt.Sprintf("%d-%s-%s", seq, digest(ids), digest(entry))), err
}

type position struct{ seq, head int64 }

func startOver(why string) error { return fmt.Errorf("%w: %s", ErrStartOver, why) }

// locate finds a cursor in the log as it is now.
func locate(tx *db.Tx, c Cursor) (p position, err error) {
	seq, generations, ok := c.split()
	if !ok {
		return p, startOver("it is not a cursor")
	}
	if intact, err := Intact(tx); err != nil {
		return p, err
	} else if !intact {
		return p, startOver("the archive's triggers or tables were altered, and stay so until a command writes to it")
	}
	var compacted int64
	if _, err := tx.Get(`SELECT compacted_through FROM change_feed_meta`).Scan(&compacted); err != nil {
		return p, err
	}
	head, err := headSeq(tx)
	if err != nil {
		return p, err
	}
	here, err := cursorAt(tx, seq)
	switch _, current, _ := here.split(); {
	case err != nil:
		return p, err
	case generations != current:
		return p, startOver("it is from another archive, or from before the feed began a new generation")
	case seq < compacted:
		return p, startOver("it is older than the changes that the archive keeps")
	case seq > head || here != c:
		return p, startOver("the archive no longer has its entry, as after a restore from a backup")
	}
	return position{seq, head}, nil
}

// resume returns the number of a cursor from which the log is whole to its end.
func resume(tx *db.Tx, c Cursor) (int64, error) {
	p, err := locate(tx, c)
	if err != nil {
		return 0, err
	}
	return p.seq, checkWhole(tx, p.seq, p.head)
}

// checkWhole notices entries that were deleted by hand: numbers have no gaps.
func checkWhole(tx *db.Tx, after, through int64) error {
	var count int64
	_, err := tx.Get(`SELECT count(*) FROM change_log WHERE seq > ? AND seq <= ?`, after, through).Scan(&count)
	if err == nil && count != through-after {
		return startOver("later entries were removed from change_log")
	}
	return err
}
