// Package merged applies publications' rows to an archive, and remembers which
// source supplies each of them.
//
// A stored row is always the winner among the archive's own version and the
// current version of each source. Versions that lose are kept on standby, so
// the outcome does not depend on the order of merges, and a withdrawal brings
// back the next best version in place of the withdrawn text.
package merged

import (
	"database/sql"
	"encoding/json"

	"guildpipe/lib/archive/db"
)

// Source is a publisher whose publication the archive has merged.
type Source struct {
	// Name is the publisher id, or the location of a discrawl publication.
	Name     string `json:"source"`
	Location string `json:"location"`
	// Withdraws is false for discrawl, whose publications take nothing back.
	Withdraws   bool   `json:"withdraws"`
	PublicOnly  bool   `json:"public_only"`
	Sequence    int64  `json:"sequence"`
	GeneratedAt string `json:"generated_at"`
	// MergedAt is the last merge that found something new.
	MergedAt string `json:"merged_at"`
	// Messages is how many the source publishes, whether or not the policy admits them.
	Messages int64 `json:"messages"`
	// Columns holds each table's columns, as the source last listed them.
	Columns map[string][]string `json:"-"`

	id int64 // 0 until saved
}

// Sources lists the merged sources by name.
func Sources(tx *db.Tx) ([]Source, error) {
	var all []Source
	err := tx.Get(`SELECT id, name, location, withdraws, public_only, sequence, generated_at, merged_at, messages,
		columns_json FROM guildpipe_sources ORDER BY name`).Each(func(rows *sql.Rows) error {
		var s Source
		var columns []byte
		err := rows.Scan(&s.id, &s.Name, &s.Location, &s.Withdraws, &s.PublicOnly, &s.Sequence, &s.GeneratedAt,
			&s.MergedAt, &s.Messages, &columns)
		if err == nil {
			err = json.Unmarshal(columns, &s.Columns)
		}
		all = append(all, s)
		return err
	})
	return all, err
}

// save records the source, in place of any earlier record with its name.
func (s *Source) save(tx *db.Tx) error {
	columns, err := json.Marshal(s.Columns)
	if err != nil {
		return err
	}
	_, err = tx.Get(`INSERT OR REPLACE INTO guildpipe_sources
		VALUES ((SELECT id FROM guildpipe_sources WHERE name = ?1), ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) RETURNING id`,
		s.Name, s.Location, s.Withdraws, s.PublicOnly, s.Sequence, s.GeneratedAt, s.MergedAt, s.Messages,
		string(columns)).Scan(&s.id)
	return err
}
