package crawl

import (
	"context"
	"maps"
	"slices"
	"time"

	"guildpipe/lib/archive/backlog"
	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/permission"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

// stored is what the archive had committed when a pass began.
type stored struct {
	guilds   map[snowflake.ID]bool // false for a tombstone
	closed   map[snowflake.ID]bool // the channels that @everyone could not read
	outside  map[snowflake.ID]bool // those that were decided to be out of scope
	coverage map[snowflake.ID][]snowflake.Range
	state    map[statekey.Key]state.Entry
	pending  map[failure.Work]ledger.Entry // the work that passes do
}

// readArchive also returns the channels that have no tombstone.
func (c *Crawler) readArchive(ctx context.Context) (*stored, map[snowflake.ID]*node, error) {
	s := &stored{
		guilds: map[snowflake.ID]bool{}, closed: map[snowflake.ID]bool{}, outside: map[snowflake.ID]bool{},
		state: map[statekey.Key]state.Entry{}, pending: map[failure.Work]ledger.Entry{},
	}
	nodes := map[snowflake.ID]*node{}
	err := c.Read(ctx, func(tx *db.Tx) error {
		guilds, err := catalog.Guilds(tx)
		if err != nil {
			return err
		}
		roles := map[snowflake.ID]permission.Guild{}
		for _, guild := range guilds {
			s.guilds[guild.ID], roles[guild.ID] = !guild.Deleted, permission.ParseGuild(guild.Raw)
		}
		if err := s.read(tx); err != nil {
			return err
		}
		return catalog.EachChannel(tx, func(row *catalog.Channel) {
			if row.DeletedAt.IsZero() && row.ID.Valid() && row.GuildID.Valid() {
				n := newNode(row.Channel)
				n.collected = row.Origin == message.Collected
				nodes[n.id] = n
				if row.Outside() {
					s.outside[n.id] = true
				}
				if !n.kind.IsThread() {
					s.closed[n.id] = roles[n.guild].EveryoneBarred(row.Raw)
				}
			}
		})
	})
	return s, nodes, err
}

func (s *stored) read(tx *db.Tx) (err error) {
	if s.coverage, err = coverage.All(tx); err != nil {
		return err
	}
	for _, pattern := range []statekey.Key{
		statekey.Channel("*", statekey.Unavailable), statekey.Channel("*", statekey.ThreadCatalogUnavailable),
		statekey.Channel("*", statekey.PublicThreadsAfter), statekey.Channel("*", statekey.PrivateThreadsAfter),
		statekey.Channel("*", statekey.PrivateThreadsLimit), statekey.Members("*"),
	} {
		entries, err := state.List(tx, pattern)
		if err != nil {
			return err
		}
		maps.Copy(s.state, entries)
	}
	entries, err := ledger.Pending(tx, 0, -1)
	for _, entry := range entries {
		if work := entry.Work; work.Operation == failure.SyncCatalog || work.Operation == failure.SyncMessages && work.MessageID == "" {
			s.pending[work] = entry
		}
	}
	return err
}

// Read runs fn on what the archive has committed, or not at all while there is
// none. fn must not call the Crawler. An error ends the run.
func (c *Crawler) Read(ctx context.Context, fn func(*db.Tx) error) error {
	return local(c.Gate.Read(ctx, fn))
}

// eachStale calls fn with the ranges last read before a time, least recently
// read first, until it returns false.
func (c *Crawler) eachStale(ctx context.Context, before time.Time, fn func(coverage.Piece) bool) error {
	return c.Read(ctx, func(tx *db.Tx) error { return coverage.EachDue(tx, before, fn) })
}

// untried returns the eligible files of which the archive has no receipt.
func (c *Crawler) untried(ctx context.Context, channel snowflake.ID, files []message.Attachment) ([]message.Attachment, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(file message.Attachment) bool { return !file.Eligible() })
	if len(files) == 0 {
		return nil, nil
	}
	err := c.Read(ctx, func(tx *db.Tx) (err error) {
		files, err = backlog.Untried(tx, channel, files)
		return err
	})
	return files, err
}
