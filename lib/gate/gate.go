// Package gate is the read-only view of the archive that the sources and admit
// share. It answers the scope question as load will: from what is persisted,
// and what has gone down the same stream ahead of the content.
package gate

import (
	"context"
	"errors"
	"strings"
	"sync"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/channel"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// maxStored bounds the cache of persisted channels.
const maxStored = 4096

// Gate is safe for concurrent use. A missing or older archive reads as an empty
// one, until it appears or is migrated.
type Gate struct {
	path string

	mu      sync.Mutex
	archive *db.DB
	version int64 // of the archive, when policy and stored were read
	policy  scope.Policy
	stored  map[snowflake.ID]*catalog.Channel // nil for one that is not there
	ahead   map[snowflake.ID][]catalog.Observation
}

// New returns the gate of the archive at path.
func New(path string) *Gate {
	return &Gate{path: path, version: -1, ahead: map[snowflake.ID][]catalog.Observation{}}
}

// Close releases the archive.
func (g *Gate) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.archive == nil {
		return nil
	}
	return g.archive.Close()
}

// Observe notes what a record that is going downstream says about channels.
func (g *Gate) Observe(r *stream.Record) {
	changes, _ := r.Channels() // load reports what cannot be read.
	if len(changes) == 0 {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, change := range changes {
		o := catalog.Observation{Channel: change.Channel, At: r.At, Deleted: change.Deleted, Imported: r.Import != ""}
		if o.Kind.IsThread() && !o.Imported {
			o.Channel = slim(o.Channel)
		}
		earlier := g.ahead[o.ID]
		if n := len(earlier); n > 0 && supersedes(o, earlier[n-1]) {
			earlier = earlier[:n-1] // A tail's memory must not grow with its events.
		}
		g.ahead[o.ID] = append(earlier, o)
	}
}

// slim lets go of a thread's JSON, which no decision reads: a forum can have
// tens of thousands.
func slim(c channel.Channel) channel.Channel {
	for _, id := range []*snowflake.ID{&c.ID, &c.GuildID, &c.ParentID, &c.LastMessageID} {
		*id = snowflake.ID(strings.Clone(string(*id)))
	}
	c.Raw, c.Name, c.Topic = "", strings.Clone(c.Name), ""
	return c
}

func supersedes(o, earlier catalog.Observation) bool {
	whole := !o.Imported && !o.Deleted && !o.Obfuscated
	alike := o.Imported == earlier.Imported && o.Deleted == earlier.Deleted && o.Obfuscated == earlier.Obfuscated
	return !o.At.Before(earlier.At) && (whole || alike && (!o.Imported || o.Raw == earlier.Raw))
}

// Read runs fn in a read transaction, or not at all while there is no archive.
// fn must not call the gate.
func (g *Gate) Read(ctx context.Context, fn func(*db.Tx) error) error {
	g.mu.Lock()
	err := g.open(ctx)
	opened := g.archive
	g.mu.Unlock()
	if opened == nil {
		return err
	}
	return opened.Read(ctx, fn)
}

// Decide returns the verdict for a channel as of now.
func (g *Gate) Decide(ctx context.Context, id snowflake.ID) (scope.Verdict, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.refresh(ctx)
	verdict := g.policy.Decide(id, func(id snowflake.ID) (scope.Node, bool) {
		var c *catalog.Channel
		if err == nil {
			c, err = g.channel(ctx, id)
		}
		if c == nil {
			return scope.Node{}, false
		}
		return c.Node(), true
	})
	if err != nil {
		return scope.Verdict{Decision: scope.Unknown}, err
	}
	return verdict, nil
}

// Channel returns a channel as load will have it, or nil. Its Scope may be out
// of date: ask Decide. A thread may lack its Raw. The caller must not change it.
func (g *Gate) Channel(ctx context.Context, id snowflake.ID) (*catalog.Channel, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.refresh(ctx); err != nil {
		return nil, err
	}
	return g.channel(ctx, id)
}

func (g *Gate) channel(ctx context.Context, id snowflake.ID) (*catalog.Channel, error) {
	c, cached := g.stored[id]
	if !cached && g.archive != nil {
		err := g.archive.Read(ctx, func(tx *db.Tx) (err error) {
			c, err = catalog.GetChannel(tx, id)
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(g.stored) >= maxStored {
			clear(g.stored)
		}
		g.stored[id] = c
	}
	for _, o := range g.ahead[id] {
		c = o.Onto(c)
	}
	return c, nil
}

func (g *Gate) open(ctx context.Context) (err error) {
	if g.archive != nil {
		return nil
	}
	g.archive, err = archive.OpenReadOnly(ctx, g.path)
	if errors.Is(err, archive.ErrMissing) || errors.Is(err, archive.ErrOlder) {
		return nil
	}
	return err
}

// refresh forgets what it has read if the archive has changed since.
func (g *Gate) refresh(ctx context.Context) error {
	if err := g.open(ctx); g.archive == nil {
		return err
	}
	version, err := g.archive.Changes(ctx)
	if err != nil || version == g.version {
		return err
	}
	return g.archive.Read(ctx, func(tx *db.Tx) (err error) {
		if g.policy, err = catalog.Policy(tx); err == nil {
			g.version, g.stored = version, map[snowflake.ID]*catalog.Channel{}
		}
		return err
	})
}
