// Package merge applies a publication to an archive, all or nothing.
//
// It compares the manifest with what was merged before, stages and verifies the
// shards that changed, and only then takes the write lock.
package merge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/merged"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/publication"
)

// Options says what to do, and to which archive.
type Options struct {
	Archive string
	// Replace accepts any known columns and any sequence, and rereads every shard.
	Replace bool
	// DryRun does all the work and undoes it, so its report is exact.
	DryRun bool
	Log    *cmdline.Log
}

// job is one run of merge.
type job struct {
	Options
	from     location
	manifest *publication.Checked
	staged   *stage
}

// Run merges the publication in a folder or at a URL.
func Run(ctx context.Context, given string, options Options) (*Report, error) {
	from, err := locate(given)
	if err != nil {
		return nil, err
	}
	j := &job{Options: options, from: from, staged: newStage(options.Archive)}
	defer j.staged.close()
	if err := j.readManifest(ctx); err != nil {
		return nil, err
	}
	report, err := j.attempt(ctx)
	if errors.Is(err, errMismatch) || errors.Is(err, errMissing) { // The publisher may have been midway through an update.
		j.staged.dropUnhashed()
		if err := j.readManifest(ctx); err != nil {
			return nil, err
		}
		report, err = j.attempt(ctx)
	}
	switch {
	case errors.Is(err, errMismatch) || errors.Is(err, errMissing):
		return nil, fmt.Errorf("%s: %w; nothing was merged; try again, or ask the publisher to run snapshot", from, err)
	case errors.Is(err, ErrNeedsReplace):
		return nil, fmt.Errorf("%s: %w", from, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w; nothing was merged", from, err)
	}
	return report, nil
}

func (j *job) readManifest(ctx context.Context) error {
	err := read(ctx, j.from, publication.ManifestName, func(in io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(in, publication.MaxManifest+1))
		if err == nil {
			j.manifest, err = publication.Check(data)
		}
		return err
	})
	if errors.Is(err, errMissing) {
		err = fmt.Errorf("%w; give the folder that holds it, or use scripts/subscribe for a Git repository", err)
	}
	if err != nil {
		return fmt.Errorf("%s: %s %w", j.from, publication.ManifestName, err)
	}
	return nil
}

func (j *job) attempt(ctx context.Context) (*Report, error) {
	p, err := j.lookAhead(ctx)
	if err != nil {
		return nil, err
	}
	for {
		if err := j.staged.fetch(ctx, j.from, p.due(j.staged)); err != nil {
			return nil, err
		}
		report := &Report{Source: p.source.Name, Shards: len(j.manifest.Shards)}
		if p.current(j.staged) {
			return report, nil
		}
		err := j.write(ctx, func(tx *db.Tx) (err error) {
			if p, err = newPlan(tx, j.manifest, j.from, j.Replace); err != nil {
				return err
			}
			return p.apply(ctx, tx, j.staged, report)
		})
		if err == nil {
			j.warn(p, report)
		}
		if !errors.Is(err, errUnstaged) {
			return report, err
		}
	}
}

// lookAhead plans without the write lock, and without creating or upgrading the archive.
func (j *job) lookAhead(ctx context.Context) (p *plan, err error) {
	d, err := archive.OpenReadOnly(ctx, j.Archive)
	if errors.Is(err, archive.ErrMissing) || errors.Is(err, archive.ErrOlder) {
		return newPlan(nil, j.manifest, j.from, j.Replace)
	} else if err != nil {
		return nil, err
	}
	err = d.Read(ctx, func(tx *db.Tx) (err error) {
		p, err = newPlan(tx, j.manifest, j.from, j.Replace)
		return err
	})
	return p, errors.Join(err, d.Close())
}

func (j *job) warn(p *plan, report *Report) {
	for _, name := range p.displaced {
		if p.last == nil {
			j.Log.Warnf("%s has a new publisher; the rows of the old one stay until you run: merge --forget %s", j.from, name)
		}
	}
	for _, table := range publication.Tables {
		if unknown := table.Unknown(p.source.Columns[table.Name]); len(unknown) > 0 && p.whole {
			j.Log.Warnf("ignoring the unknown %s of table %s", publication.NameColumns(unknown), table.Name)
		}
		// Only a manifest with no hashes gets this far with a wrong count, which its format calls advisory.
		if listed := j.manifest.Table(table.Name); listed != nil && p.whole && listed.Rows > report.lines[table] {
			j.Log.Warnf("table %s has %d rows, but the manifest says %d; a shard may be incomplete", table.Name, report.lines[table], listed.Rows)
		}
	}
}

var errDryRun = errors.New("dry run")

// write runs fn in one transaction, which a dry run undoes.
func (o Options) write(ctx context.Context, fn func(*db.Tx) error) error {
	path := o.Archive
	if o.DryRun { // It neither creates nor upgrades an archive.
		d, err := archive.OpenReadOnly(ctx, path)
		if errors.Is(err, archive.ErrMissing) {
			var scratch string
			scratch, err = os.MkdirTemp("", "guildpipe-merge-")
			defer os.RemoveAll(scratch)
			path = filepath.Join(scratch, "archive.db")
		} else if err == nil {
			err = d.Close()
		}
		if err != nil {
			return err
		}
	}
	d, err := archive.Open(ctx, path)
	if err != nil {
		return err
	}
	d.Notef = o.Log.Warnf
	err = merged.Write(ctx, d, func(tx *db.Tx) error {
		if err := fn(tx); err != nil || !o.DryRun {
			return err
		}
		return errDryRun
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return errors.Join(err, d.Close())
}
