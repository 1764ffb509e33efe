package snapshot

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/export"
	"guildpipe/lib/public"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// plan is whose publication a folder is to hold, and of what. Making it changes nothing.
type plan struct {
	export.Folder
	// unclaimed is set if the archive does not yet remember the folder as planned.
	unclaimed bool
	// previous is the folder's manifest if it is a guildpipe one, and hash is of its bytes.
	previous *publication.Manifest
	hash     string
	// foreign is set if the folder holds another program's publication.
	foreign bool
	// wasFull is set if a public-only publication is replacing one that was not.
	wasFull bool
}

// makePlan applies every refusal.
func makePlan(tx *db.Tx, o Options, archivePath string) (*plan, error) {
	dir, err := resolve(o.Dir)
	if err != nil {
		return nil, err
	}
	if archivePath, err = resolve(archivePath); err != nil {
		return nil, err
	}
	if inside, _ := filepath.Rel(dir, archivePath); filepath.IsLocal(inside) {
		return nil, fmt.Errorf("the archive is inside %s, and would be shared with it; publish to a folder of its own", o.Dir)
	}
	known, err := export.FolderAt(tx, dir)
	if err != nil {
		return nil, err
	}
	p := &plan{Folder: export.Folder{Path: dir, Filter: o.Filter}}
	before, err := p.readFolder(tx, o, known)
	if err != nil {
		return nil, err
	}
	if before != nil {
		if before.PublicOnly && !o.Filter.PublicOnly {
			return nil, fmt.Errorf("%s holds a public-only publication, and a full one has private channels; add --public-only, or use another folder", o.Dir)
		}
		if len(p.Filter.Guilds) == 0 {
			p.Filter.Guilds = before.Guilds
		}
		p.wasFull = o.Filter.PublicOnly && !before.PublicOnly
	}
	if err := p.chooseGuilds(tx, o); err != nil {
		return nil, err
	}
	return p, p.identify(tx, known)
}

// readFolder decides whether the folder may be written, and returns the filter
// of the publication in it, if that is known.
func (p *plan) readFolder(tx *db.Tx, o Options, known *export.Folder) (*publication.Filter, error) {
	data, err := os.ReadFile(filepath.Join(p.Path, publication.ManifestName))
	if errors.Is(err, fs.ErrNotExist) {
		return p.readBareFolder(o, known)
	} else if err != nil {
		return nil, err
	}
	checked, err := publication.Check(data)
	switch {
	case err != nil && known != nil:
		return &known.Filter, nil // It is ours, and damaged.
	case err != nil && !o.Adopt:
		return nil, fmt.Errorf("%s: %s %w; use another folder, or --adopt to overwrite it", o.Dir, publication.ManifestName, err)
	case err != nil || checked.Guildpipe == nil:
		if p.foreign = true; !o.Adopt {
			return nil, fmt.Errorf("%s holds another publisher's publication; use another folder, or --adopt to replace it", o.Dir)
		}
		return nil, nil
	}
	p.previous, p.hash, p.Publisher = &checked.Manifest, digest(data), checked.Guildpipe.Publisher
	sequence, ours, err := export.Sequence(tx, p.Publisher)
	switch p.unclaimed = !ours || checked.Guildpipe.Sequence > sequence; {
	case err != nil:
		return nil, err
	case !ours && !o.Adopt:
		return nil, fmt.Errorf("%s belongs to another publisher (%s); check --db, or use --adopt to carry it on from this archive", o.Dir, p.Publisher)
	case p.unclaimed && !o.Adopt:
		return nil, fmt.Errorf("%s is at sequence %d, ahead of the archive's %d, so this archive may be an old copy that would "+
			"bring back withdrawn text; sync it and check its policy, then use --adopt", o.Dir, checked.Guildpipe.Sequence, sequence)
	}
	return &checked.Guildpipe.Filter, nil
}

// readBareFolder is readFolder where there is no manifest.
func (p *plan) readBareFolder(o Options, known *export.Folder) (*publication.Filter, error) {
	// A folder that cannot be listed cannot be written either, and the write says why.
	if entries, _ := os.ReadDir(p.Path); known != nil && len(entries) > 0 {
		return &known.Filter, nil // A run died before its manifest, or someone removed that.
	}
	tables, err := os.ReadDir(filepath.Join(p.Path, publication.TablesDir))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(tables) == 0 {
		return nil, nil
	}
	if p.foreign = true; !o.Adopt {
		return nil, fmt.Errorf("%s has a %s folder but no manifest, and this archive did not write it; use another folder, or --adopt to replace it",
			o.Dir, publication.TablesDir)
	}
	return nil, nil
}

// chooseGuilds checks the guilds named. A public-only filter always names its
// own, so that a guild which the bot joins later is not published unasked.
func (p *plan) chooseGuilds(tx *db.Tx, o Options) error {
	p.Filter.Guilds = slices.Compact(slices.SortedFunc(slices.Values(p.Filter.Guilds), snowflake.Compare))
	if len(o.Filter.Guilds) == 0 && (len(p.Filter.Guilds) > 0 || !p.Filter.PublicOnly) {
		return nil
	}
	catalog, err := export.Guilds(tx)
	if err != nil {
		return err
	}
	for _, id := range o.Filter.Guilds {
		if catalog.Guilds[id] == nil {
			return fmt.Errorf("the archive has no guild %s; it has %s", id, nameGuilds(catalog, catalog.GuildIDs(true)))
		}
	}
	if len(o.Filter.Guilds) > 0 {
		return nil
	}
	if p.Filter.Guilds = catalog.GuildIDs(p.Filter.IncludeMerged); len(p.Filter.Guilds) > 1 {
		return fmt.Errorf("the archive holds several guilds, so say which to publish with --guild: %s", nameGuilds(catalog, p.Filter.Guilds))
	}
	return nil
}

func nameGuilds(catalog *public.Catalog, ids []snowflake.ID) string {
	if len(ids) == 0 {
		return "none"
	}
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = fmt.Sprintf("%s (%s)", id, catalog.Guilds[id].Row.Text("name"))
	}
	return strings.Join(names, ", ")
}

// identify settles the publisher id. Readers withdraw by it, so a folder that is
// emptied, or made again elsewhere, keeps the id that it had.
func (p *plan) identify(tx *db.Tx, known *export.Folder) (err error) {
	if p.Publisher == "" && known != nil {
		p.Publisher = known.Publisher
	}
	if p.Publisher == "" {
		if p.Publisher, err = export.PublisherOf(tx, p.Filter); err != nil {
			return err
		}
	}
	if p.Publisher == "" {
		p.Publisher = strings.ToLower(rand.Text())
	}
	if known == nil || known.Publisher != p.Publisher || !known.Filter.Equal(p.Filter) {
		p.unclaimed = true
	} else {
		p.ID, p.Memo = known.ID, known.Memo
	}
	return nil
}

// layout returns the ranges to keep. Those of a full publication were cut by
// private rows, so a public-only one starts afresh.
func (p *plan) layout() map[*publication.Table][]keyRange {
	if p.previous == nil || p.wasFull {
		return nil
	}
	return layoutOf(p.previous)
}

// sequence returns the folder's, or 0.
func (p *plan) sequence() int64 {
	if p.previous == nil {
		return 0
	}
	return p.previous.Guildpipe.Sequence
}
