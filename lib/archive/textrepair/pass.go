package textrepair

import (
	"context"
	"encoding/json"
	"time"

	"guildpipe/lib/archive/agenda"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

// checkpoint is how far the pass under one policy has come.
type checkpoint struct {
	LastID    snowflake.ID `json:"last_id"`
	HighWater snowflake.ID `json:"high_water"`
	Counts
	Complete bool `json:"complete"`
}

// readCheckpoint takes one that cannot be read for none: a second pass is harmless.
func readCheckpoint(tx *db.Tx, policy string) (c checkpoint, found bool, err error) {
	entry, err := state.Get(tx, statekey.TextRepair(policy))
	if json.Unmarshal([]byte(entry.Value), &c) != nil {
		return checkpoint{}, false, err
	}
	return c, true, err
}

func (c checkpoint) save(tx *db.Tx, policy string) error {
	value, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return state.Set(tx, statekey.TextRepair(policy), string(value), time.Now())
}

// span is a batch's place in the pass.
type span struct {
	policy      string
	after, last snowflake.ID
	highWater   snowflake.ID
	final       bool
	// version is the writing connection's data_version from before the batch was read.
	version int64
}

// nextOfPass reads the batch that follows previous, which need not be committed
// yet, or else the checkpoint, and starts projecting it. It returns nil if the pass has no more.
func nextOfPass(ctx context.Context, d *db.DB, previous *span, limit int, version int64) (b *batch, err error) {
	err = d.Read(ctx, func(tx *db.Tx) error {
		a, err := agenda.Of(tx, job)
		if err != nil {
			return err
		}
		c, found, err := readCheckpoint(tx, a.Policy)
		if previous != nil {
			c.LastID, c.Complete = previous.last, previous.final || previous.policy != a.Policy
		}
		if err != nil || !found || c.Complete {
			return err
		}
		b = &batch{span: span{policy: a.Policy, after: c.LastID, highWater: c.HighWater, version: version}}
		return b.readSpan(tx, a, limit)
	})
	if err != nil || b == nil {
		return nil, err
	}
	b.projecting.Go(b.project)
	return b, nil
}

// firstOfPass begins the present policy's pass if need be, and returns the batch that follows its checkpoint.
func firstOfPass(ctx context.Context, d *db.DB, limit int) (*batch, error) {
	if err := d.Write(ctx, begin); err != nil {
		return nil, err
	}
	version, err := d.Changes(ctx)
	if err != nil {
		return nil, err
	}
	return nextOfPass(ctx, d, nil, limit, version)
}

// begin fixes the high-water id. Whatever is written from now on is on the agenda.
func begin(tx *db.Tx) error {
	a, err := agenda.Of(tx, job)
	if err != nil {
		return err
	}
	c, found, err := readCheckpoint(tx, a.Policy)
	if err != nil || found {
		return err
	}
	if _, err := tx.Get(`SELECT max(id) FROM messages`).Scan(db.Text(&c.HighWater)); err != nil {
		return err
	}
	if err := a.Clear(a.Policy); err != nil {
		return err
	}
	return c.save(tx, a.Policy)
}

// commit writes b, and the batches that more gives until it gives nil, with their
// checkpoint. It writes nothing, and is not current, if the policy has changed or
// another process has taken the pass further.
func commit(ctx context.Context, d *db.DB, b *batch, more func(version int64) *batch) (done outcome, current bool, err error) {
	err = d.Write(ctx, func(tx *db.Tx) error {
		a, err := agenda.Of(tx, job)
		if err != nil {
			return err
		}
		c, _, err := readCheckpoint(tx, a.Policy)
		if current = a.Policy == b.policy && c.LastID == b.after && c.HighWater == b.highWater && !c.Complete; err != nil || !current {
			return err
		}
		var version int64
		if _, err := tx.Get(`PRAGMA data_version`).Scan(&version); err != nil {
			return err
		}
		err = writing(tx, a, func(w *messages.Writer) (err error) {
			for ; b != nil; b = more(version) {
				if b.projecting.Wait(); version != b.version {
					err = b.yield(tx, a)
				}
				if err == nil {
					err = b.write(tx, a, w)
				}
				if err != nil {
					return err
				}
				done.counts.add(b.counts)
				done.rejections, c.LastID, c.Complete = append(done.rejections, b.rejections...), b.last, b.final
			}
			return nil
		})
		if c.add(done.counts); err != nil {
			return err
		}
		return c.save(tx, a.Policy)
	})
	return done, current, err
}
