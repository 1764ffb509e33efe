package catalog

import (
	"guildpipe/lib/archive/db"
	"guildpipe/lib/snowflake"
)

// EachChannel calls fn with every channel, tombstones included, holding only a
// few in memory at a time.
func EachChannel(tx *db.Tx, fn func(*Channel)) error {
	for after := snowflake.ID(""); ; {
		page, err := channelsWhere(tx, `WHERE c.id > ? ORDER BY c.id LIMIT 1000`, string(after))
		if err != nil || len(page) == 0 {
			return err
		}
		for _, c := range page {
			fn(c)
		}
		after = page[len(page)-1].ID
	}
}
