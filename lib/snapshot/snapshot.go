// Package snapshot makes and updates publications.
//
// A run plans (every refusal is made before anything is written), stages the
// shards that differ from one view of the archive, moves them into place, and
// writes the manifest last. What it remembers for the next run goes in the
// archive, never the folder, and is only ever a short cut: whenever it does not
// match the folder, the run compares everything.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/export"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/public"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// defaultShardSize leaves a shard of messages between about 0.9 and 1.2 MiB.
const defaultShardSize = 928 << 10

// Options says what to publish, and where.
type Options struct {
	Archive, Dir string
	// Filter's guilds, if it has none, are those that the folder remembers.
	Filter publication.Filter
	// Adopt takes over a folder that this archive did not write last.
	Adopt bool
	// ShardSize is the compressed size, in bytes, at which messages start a new
	// shard. Zero means about 1 MiB.
	ShardSize int
	Log       *cmdline.Log
}

// Result says what a run did.
type Result struct {
	Sequence int64
	// Changed is false if the manifest is as it was.
	Changed bool
	// Compared is set if everything was read, rather than only what had changed.
	Compared bool
	// Shards counts the files written.
	Shards int
	// Messages counts the rows published, and Withdrawn those whose text has just gone.
	Messages, Withdrawn int64
}

// Run brings a folder up to date with the archive.
func Run(ctx context.Context, o Options) (result Result, err error) {
	d, err := archive.OpenExisting(ctx, o.Archive)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	d.Notef = o.Log.Warnf
	if err := export.Tune(ctx, d); err != nil {
		return result, err
	}
	if _, err := os.Stat(o.Dir); err != nil { // A refusal must not leave a new folder behind.
		if _, err := readPlan(ctx, d, o); err != nil {
			return result, err
		}
	}
	f, err := lockFolder(o.Dir)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, f.close()) }()
	p, err := readPlan(ctx, d, o)
	if err != nil {
		return result, err
	}
	if p.unclaimed {
		if err := d.Write(ctx, func(tx *db.Tx) error { return export.Claim(tx, &p.Folder, p.sequence()) }); err != nil {
			return result, err
		}
	}
	f.private = !p.Filter.PublicOnly
	if err := f.clearWay(); err != nil {
		return result, err
	}
	b := &build{plan: p, folder: f, old: p.layout(), shardSize: cmp.Or(o.ShardSize, defaultShardSize)}
	var memo export.Memo
	if err := d.Read(ctx, func(tx *db.Tx) (err error) { memo, err = b.stage(ctx, tx); return err }); err != nil {
		return result, err
	}
	if result, err = b.publish(ctx, d, &memo); err != nil {
		return result, err
	}
	b.report(o, result)
	return result, b.remember(ctx, d, memo)
}

func readPlan(ctx context.Context, d *db.DB, o Options) (p *plan, err error) {
	err = d.Read(ctx, func(tx *db.Tx) error {
		p, err = makePlan(tx, o, d.Path())
		return err
	})
	return p, err
}

// stage runs the build, as an update if it can, and returns the next memo, less
// what only the finished folder can tell.
func (b *build) stage(ctx context.Context, tx *db.Tx) (export.Memo, error) {
	catalog, err := export.Catalog(tx)
	if err != nil {
		return export.Memo{}, err
	}
	if b.plan.Filter.PublicOnly && len(b.plan.Filter.Guilds) == 0 {
		clear(catalog.Guilds) // Any that there are have come since the plan, and nobody chose them.
	}
	b.tx, b.rules = tx, public.NewRules(catalog, b.plan.Filter)
	last, next := b.plan.Memo, export.Memo{Rules: b.rules.Digest(), Standings: b.rules.Standings()}
	if next.Position, err = export.Now(tx); err != nil {
		return next, err
	}
	if b.old == nil || last.Manifest != b.plan.hash {
		last = export.Memo{}
	}
	if b.folder.check(b.old, last.Modified) && last.Rules == next.Rules {
		changes, err := export.ChangesSince(tx, &b.plan.Folder, next.Position, next.Standings)
		if err == nil {
			b.changes = changes
		} else if !errors.Is(err, export.ErrCannotTell) {
			return next, err
		}
	}
	if err = b.run(ctx); errors.Is(err, errDamaged) {
		b.changes = nil
		b.folder.check(b.old, nil)
		err = b.run(ctx)
	}
	return next, err
}

// publish makes the staged shards the publication, and completes the memo.
func (b *build) publish(ctx context.Context, d *db.DB, memo *export.Memo) (Result, error) {
	p, m := b.plan, b.manifest()
	result := Result{
		Sequence: p.sequence(), Compared: b.changes == nil, Shards: len(b.folder.staged),
		Messages: m.Table(publication.Messages.Name).Rows, Withdrawn: b.withdrawn,
	}
	data, err := m.Encode()
	if err != nil {
		return result, err
	}
	if result.Changed = digest(data) != p.hash; result.Changed {
		err = d.Write(ctx, func(tx *db.Tx) error {
			result.Sequence, err = export.NextSequence(tx, p.Publisher)
			return err
		})
		if err != nil {
			return result, err
		}
		m.GeneratedAt, m.Guildpipe.Sequence = time.Now().UTC(), result.Sequence
		if data, err = m.Encode(); err != nil {
			return result, err
		}
		if err := b.folder.stage(publication.ManifestName, data); err != nil {
			return result, err
		}
	}
	if p.foreign { // First, since the next run will not know that they were another's.
		for _, name := range foreignParts {
			if err := b.folder.root.RemoveAll(name); err != nil {
				return result, err
			}
		}
	}
	if err := b.folder.commit(); err != nil {
		return result, err
	}
	memo.Manifest = digest(data)
	memo.Modified, err = b.folder.sweep(m)
	return result, err
}

// manifest describes the new layout under the previous time and sequence.
func (b *build) manifest() *publication.Manifest {
	m := &publication.Manifest{
		Version: publication.Version,
		Files:   map[string]string{"manifest": publication.ManifestName},
		Guildpipe: &publication.Extension{
			Schema: publication.Schema, Publisher: b.plan.Publisher, Sequence: b.plan.sequence(), Filter: b.plan.Filter,
			Ranges: map[string][]snowflake.ID{},
		},
	}
	if b.plan.previous != nil {
		m.GeneratedAt = b.plan.previous.GeneratedAt
	}
	for _, table := range publication.Tables {
		entry := publication.TableManifest{Name: table.Name, Columns: table.ColumnNames()}
		for _, r := range b.layout[table] {
			entry.Files, entry.Shards = append(entry.Files, r.shard.Path), append(entry.Shards, r.shard)
			entry.Rows += r.shard.Rows
			m.Guildpipe.Ranges[table.Name] = append(m.Guildpipe.Ranges[table.Name], r.from)
		}
		m.Tables = append(m.Tables, entry)
	}
	return m
}

// remember saves the memo, and forgets folders that no longer exist.
func (b *build) remember(ctx context.Context, d *db.DB, memo export.Memo) error {
	if b.changes != nil && reflect.DeepEqual(memo, b.plan.Memo) {
		return nil
	}
	b.plan.Memo = memo
	return d.Write(ctx, func(tx *db.Tx) error {
		paths, err := export.FolderPaths(tx)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				if err := export.Forget(tx, path); err != nil {
					return err
				}
			}
		}
		return export.Remember(tx, &b.plan.Folder, b.changes == nil, b.uses, b.links)
	})
}

func (b *build) report(o Options, r Result) {
	var before int64
	for _, old := range b.old[publication.Messages] {
		before += old.shard.Rows
	}
	if r.Withdrawn*10 > before {
		o.Log.Warnf("%s of %s are withdrawn, and readers will drop them too; --dry-run says why each channel stays out",
			display.Count(r.Withdrawn), display.Plural(before, "published message"))
	}
	if b.plan.Filter.PublicOnly {
		if r.Messages == 0 {
			o.Log.Warnf("nothing is public, so the publication has no messages; --dry-run says why each channel stays out")
		}
		if b.plan.wasFull {
			o.Log.Warnf("%s held a full publication; its files are gone, but copies and Git history still have them", o.Dir)
		}
		suspect := foreignParts
		if b.plan.foreign { // discrawl keeps a report on the whole archive there.
			suspect = []string{"README.md"}
		}
		for _, name := range suspect {
			if _, err := b.folder.root.Lstat(name); err == nil {
				o.Log.Warnf("%s is not part of the publication and may be private; remove it before you share the folder", filepath.Join(o.Dir, name))
			}
		}
	}
	switch {
	case r.Changed:
		o.Log.Infof("%s: sequence %d, %s, %s written", o.Dir, r.Sequence, display.Plural(r.Messages, "message"), display.Plural(r.Shards, "shard"))
	case r.Shards > 0:
		o.Log.Warnf("%s: repaired %s", o.Dir, display.Plural(r.Shards, "damaged or missing shard"))
	default:
		o.Log.Infof("%s: up to date at sequence %d, %s", o.Dir, r.Sequence, display.Plural(r.Messages, "message"))
	}
}
