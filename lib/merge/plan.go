package merge

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/merged"
	"guildpipe/lib/publication"
	"guildpipe/lib/stamp"
)

// ErrNeedsReplace is a publication that an ordinary merge must not apply.
var ErrNeedsReplace = errors.New("nothing was merged; if you expect this, run merge --replace, which replaces this source's rows only")

// plan is how a manifest differs from what the archive has merged.
type plan struct {
	manifest *publication.Checked
	source   merged.Source  // as the manifest describes it
	last     *merged.Source // as it was last merged; nil at first
	// displaced lists other sources that were last read from the same location.
	displaced []string
	// whole is set if every shard must be read, and the source's other rows withdrawn.
	whole  bool
	shards map[string]merged.Shard // as last merged; none if whole
	gate   merged.Gate
}

func describe(manifest *publication.Checked, from location) merged.Source {
	s := merged.Source{
		Name: from.String(), Location: from.String(), GeneratedAt: stamp.Format(manifest.GeneratedAt), Columns: manifest.Columns,
	}
	if ours := manifest.Guildpipe; ours != nil {
		s.Name, s.Withdraws, s.PublicOnly, s.Sequence = ours.Publisher, true, ours.Filter.PublicOnly, ours.Sequence
	}
	if messages := manifest.Table(publication.Messages.Name); messages != nil {
		s.Messages = messages.Rows
	}
	return s
}

// newPlan fails if the publication may not be applied. tx is nil when there is no archive to ask.
func newPlan(tx *db.Tx, manifest *publication.Checked, from location, replace bool) (*plan, error) {
	p := &plan{manifest: manifest, source: describe(manifest, from), whole: true}
	if tx != nil {
		if err := p.recall(tx, replace); err != nil {
			return nil, err
		}
	}
	if differences := p.differences(); len(differences) > 0 && !replace {
		return nil, fmt.Errorf("%s; %w", strings.Join(differences, "; "), ErrNeedsReplace)
	}
	for _, table := range publication.Tables {
		if listed := manifest.Columns[table.Name]; len(listed) > 0 && len(table.Lacking(listed)) > 0 {
			return nil, fmt.Errorf("%s: table %s lacks %s, without which its rows cannot be stored",
				publication.ManifestName, table.Name, publication.NameColumns(table.Lacking(listed)))
		}
	}
	return p, nil
}

func (p *plan) recall(tx *db.Tx, replace bool) error {
	sources, err := merged.Sources(tx)
	if err != nil {
		return err
	}
	for _, s := range sources {
		if s.Name == p.source.Name {
			p.last = &s
		} else if s.Location == p.source.Location {
			p.displaced = append(p.displaced, s.Name)
		}
	}
	// Public-only rows rank below full ones, so a change of kind affects even unchanged shards.
	if p.whole = p.last == nil || replace || p.last.PublicOnly != p.source.PublicOnly; p.whole {
		return nil
	}
	if p.shards, err = p.last.Shards(tx); err != nil {
		return err
	}
	p.gate, err = merged.NewGate(tx)
	return err
}

// differences lists what only --replace may accept.
func (p *plan) differences() []string {
	var found []string
	switch last, now := p.last, &p.source; {
	case last == nil:
	case now.Sequence < last.Sequence:
		found = append(found, fmt.Sprintf("the publication's sequence %d is older than sequence %d, which is already merged",
			now.Sequence, last.Sequence))
	case !now.Withdraws && now.GeneratedAt != "" && now.GeneratedAt < last.GeneratedAt:
		found = append(found, fmt.Sprintf("the publication of %s is older than that of %s, which is already merged",
			now.GeneratedAt, last.GeneratedAt))
	}
	for _, table := range publication.Tables {
		if difference := p.columnDifference(table); difference != "" {
			found = append(found, difference)
		}
	}
	return found
}

func (p *plan) columnDifference(table *publication.Table) string {
	now, listed := p.source.Columns[table.Name]
	if p.last != nil {
		if before, was := p.last.Columns[table.Name]; was && !listed {
			return "table " + table.Name + " has left the manifest"
		} else if was {
			return table.Change(before, now)
		}
	}
	if unknown := table.Unknown(now); len(unknown) > 0 {
		return fmt.Sprintf("%s has the unknown %s", table.Name, publication.NameColumns(unknown))
	}
	return ""
}

// due returns the shards that must be read: new or changed ones, and those with
// rows that the policy kept out and now admits. A shard with no hash in the
// manifest is due until a staged copy shows that it is unchanged.
func (p *plan) due(staged *stage) []publication.File {
	return slices.DeleteFunc(slices.Clone(p.manifest.Shards), func(f publication.File) bool {
		sum := f.SHA256
		if shard, ok := staged.get(f); ok {
			sum = shard.sha256
		}
		last, ok := p.shards[f.Name()]
		return ok && last.Table == f.Table.Name && last.SHA256 == sum && last.Rows == f.Rows &&
			!slices.ContainsFunc(last.Skipped, p.gate.Admits)
	})
}

// gone returns the shards that were merged and are no longer listed.
func (p *plan) gone() []merged.Shard {
	gone := maps.Clone(p.shards)
	for _, f := range p.manifest.Shards {
		if gone[f.Name()].Table == f.Table.Name {
			delete(gone, f.Name())
		}
	}
	return slices.Collect(maps.Values(gone))
}

// current reports whether there is nothing to write.
func (p *plan) current(staged *stage) bool {
	return !p.whole && len(p.due(staged)) == 0 && len(p.gone()) == 0 &&
		p.last.Sequence == p.source.Sequence && p.last.GeneratedAt == p.source.GeneratedAt &&
		p.last.Location == p.source.Location && maps.EqualFunc(p.last.Columns, p.source.Columns, slices.Equal)
}
