package catalog

import (
	"cmp"
	"time"

	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// Scope asks the scope rule about persisted channels, under the persisted
// policy. It caches them, so it is good for one transaction, in which channels
// are written only by the Writer that holds it.
type Scope struct {
	Policy scope.Policy

	tx       *db.Tx
	hash     string
	channels map[snowflake.ID]*Channel // nil for one that is not there
	err      error
}

// NewScope reads the policy. If that fails, every later call does.
func NewScope(tx *db.Tx) *Scope {
	s := &Scope{tx: tx, channels: map[snowflake.ID]*Channel{}}
	s.Policy, s.err = Policy(tx)
	s.hash = s.Policy.Hash()
	return s
}

// Channel returns a channel's row, or nil.
func (s *Scope) Channel(id snowflake.ID) (*Channel, error) {
	c, cached := s.channels[id]
	if !cached && s.err == nil {
		c, s.err = GetChannel(s.tx, id)
		s.channels[id] = c
	}
	return c, s.err
}

// Decide returns the verdict for a channel.
func (s *Scope) Decide(id snowflake.ID) (scope.Verdict, error) {
	verdict := s.Policy.Decide(id, func(id snowflake.ID) (scope.Node, bool) {
		if c, _ := s.Channel(id); c != nil { // s keeps the error.
			return c.Node(), true
		}
		return scope.Node{}, false
	})
	if s.err != nil {
		return scope.Verdict{Decision: scope.Unknown}, s.err
	}
	return verdict, nil
}

// Redecide stores the current decision of every channel. Call it after writing
// channels by other means than a Writer.
func Redecide(tx *db.Tx, now time.Time) error {
	all, err := Channels(tx)
	s := NewScope(tx)
	for _, c := range all {
		s.channels[c.ID] = c
	}
	for _, c := range all {
		if err == nil {
			err = s.store(c, now)
		}
	}
	return cmp.Or(err, s.err)
}

// store persists a channel's decision if it is new.
func (s *Scope) store(c *Channel, now time.Time) error {
	verdict, err := s.Decide(c.ID)
	if err != nil || verdict.Decision == c.Scope && s.hash == c.Policy {
		return err
	}
	if verdict.Decision == scope.Allowed && c.Outside() {
		if err := coverage.Expire(s.tx, c.ID, now); err != nil {
			return err
		}
	}
	c.Scope, c.Policy = verdict.Decision, s.hash
	return s.tx.Do(`UPDATE channels SET collection_scope = ?1, scope_policy = ?2, scope_updated_at = ?3, updated_at = ?3 WHERE id = ?4`,
		c.Scope, c.Policy, stamp.Format(now), c.ID)
}

// storeBelow persists the decisions of all that lies under a channel.
func (s *Scope) storeBelow(id snowflake.ID, now time.Time) error {
	seen := map[snowflake.ID]bool{id: true} // Ancestry may have a cycle.
	for queue := []snowflake.ID{id}; len(queue) > 0; queue = queue[1:] {
		children, err := channelsWhere(s.tx, `WHERE c.parent_id = ?`, string(queue[0]))
		if err != nil {
			return err
		}
		for _, child := range children {
			if seen[child.ID] {
				continue
			}
			seen[child.ID], s.channels[child.ID], queue = true, child, append(queue, child.ID)
			if err := s.store(child, now); err != nil {
				return err
			}
		}
	}
	return nil
}
