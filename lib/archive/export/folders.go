package export

import (
	"database/sql"
	"encoding/json"
	"fmt"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/public"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// Folder is what the archive remembers about a folder that it publishes to.
type Folder struct {
	ID        int64
	Path      string
	Publisher string
	Filter    publication.Filter
	Memo      Memo
}

// Memo says what a folder's files were made from. It is true only of a folder
// whose manifest has that hash.
type Memo struct {
	Manifest  string // hex SHA-256
	Rules     string // public.Rules.Digest
	Position  Position
	Standings map[snowflake.ID]public.Standing
	// Modified has each shard's time of modification, in Unix nanoseconds, as of
	// when its bytes were last known to be right.
	Modified map[string]int64
}

// FolderAt returns the folder with that absolute path, or nil.
func FolderAt(tx *db.Tx, path string) (*Folder, error) {
	f := &Folder{Path: path}
	var filter, memo []byte
	found, err := tx.Get(`SELECT folder, publisher, filter, memo FROM guildpipe_folders WHERE path = ?`, path).
		Scan(&f.ID, &f.Publisher, &filter, &memo)
	if !found || err != nil {
		return nil, err
	}
	if err := json.Unmarshal(filter, &f.Filter); err != nil {
		return nil, fmt.Errorf("the filter of %s in guildpipe_folders: %w", path, err)
	}
	if json.Unmarshal(memo, &f.Memo) != nil {
		f.Memo = Memo{} // That only costs a full comparison.
	}
	return f, nil
}

// FolderPaths returns the path of every remembered folder.
func FolderPaths(tx *db.Tx) ([]string, error) {
	return db.Column[string](tx.Get(`SELECT path FROM guildpipe_folders`))
}

// Sequence returns the highest sequence given out under a publisher id, and
// whether the id is this archive's.
func Sequence(tx *db.Tx, publisher string) (sequence int64, ours bool, err error) {
	ours, err = tx.Get(`SELECT sequence FROM guildpipe_publishers WHERE publisher = ?`, publisher).Scan(&sequence)
	return sequence, ours, err
}

// PublisherOf returns the id under which the archive last published with that
// filter, or "". Readers know a source by it, so it must outlast any one folder.
func PublisherOf(tx *db.Tx, filter publication.Filter) (publisher string, err error) {
	encoded, err := json.Marshal(filter)
	if err == nil {
		_, err = tx.Get(`SELECT publisher FROM guildpipe_publishers WHERE filter = ? ORDER BY rowid DESC`, string(encoded)).Scan(&publisher)
	}
	return publisher, err
}

// Claim records that the folder and its publisher id, as far as that sequence,
// are this archive's. It sets f.ID, and drops the memo. From then on the archive
// logs the changes that an update needs.
func Claim(tx *db.Tx, f *Folder, sequence int64) error {
	filter, err := json.Marshal(f.Filter)
	if err != nil {
		return err
	}
	err = tx.Do(`INSERT INTO guildpipe_publishers VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET filter = excluded.filter, sequence = max(sequence, excluded.sequence)`,
		f.Publisher, string(filter), sequence)
	if err != nil {
		return err
	}
	f.Memo = Memo{}
	_, err = tx.Get(`INSERT INTO guildpipe_folders (path, publisher, filter, memo) VALUES (?, ?, ?, '{}')
		ON CONFLICT (path) DO UPDATE SET publisher = excluded.publisher, filter = excluded.filter, memo = '{}'
		RETURNING folder`, f.Path, f.Publisher, string(filter)).Scan(&f.ID)
	return err
}

// NextSequence gives out a sequence. It is committed before any manifest has it,
// so that only a lost or restored archive is ever behind its folder.
func NextSequence(tx *db.Tx, publisher string) (sequence int64, err error) {
	_, err = tx.Get(`UPDATE guildpipe_publishers SET sequence = sequence + 1 WHERE publisher = ? RETURNING sequence`, publisher).Scan(&sequence)
	return sequence, err
}

// User is a user within one guild.
type User struct{ ID, Guild snowflake.ID }

// Link says that a message's published form depends on a channel's standing.
type Link struct{ Channel, Message snowflake.ID }

// Uses returns how many rows of the folder name a user.
func Uses(tx *db.Tx, f *Folder, user User) (uses int64, err error) {
	_, err = tx.Get(`SELECT uses FROM guildpipe_folder_users WHERE folder = ? AND user_id = ? AND guild_id = ?`,
		f.ID, string(user.ID), string(user.Guild)).Scan(&uses)
	return uses, err
}

// Remember saves a folder's memo, and what a run learned besides: new totals
// for some users, and links. After a run that read everything, these replace
// the old ones. Otherwise a link that has lapsed stays, at the cost of a lookup.
func Remember(tx *db.Tx, f *Folder, everything bool, uses map[User]int64, links []Link) error {
	memo, err := json.Marshal(f.Memo)
	if err != nil {
		return err
	}
	if err := tx.Do(`UPDATE guildpipe_folders SET memo = ? WHERE folder = ?`, string(memo), f.ID); err != nil {
		return err
	}
	if everything {
		if err := clearDetails(tx, f.ID); err != nil {
			return err
		}
	}
	users := make([]User, 0, len(uses))
	for user := range uses {
		users = append(users, user)
	}
	err = tx.Insert(`INSERT OR REPLACE INTO guildpipe_folder_users`, len(users), func(args []any, i int) []any {
		return append(args, f.ID, string(users[i].ID), string(users[i].Guild), uses[users[i]])
	})
	if err != nil {
		return err
	}
	return tx.Insert(`INSERT OR IGNORE INTO guildpipe_folder_links`, len(links), func(args []any, i int) []any {
		return append(args, f.ID, string(links[i].Channel), string(links[i].Message))
	})
}

// Forget drops what is remembered about a folder, except its publisher id.
func Forget(tx *db.Tx, path string) error {
	var id sql.NullInt64
	if _, err := tx.Get(`DELETE FROM guildpipe_folders WHERE path = ? RETURNING folder`, path).Scan(&id); err != nil {
		return err
	}
	return clearDetails(tx, id.Int64)
}

func clearDetails(tx *db.Tx, folder int64) error {
	if err := tx.Do(`DELETE FROM guildpipe_folder_users WHERE folder = ?`, folder); err != nil {
		return err
	}
	return tx.Do(`DELETE FROM guildpipe_folder_links WHERE folder = ?`, folder)
}
