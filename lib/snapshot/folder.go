package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"guildpipe/lib/publication"
)

// stagingDir holds finished files until all are. A run that dies leaves it for
// the next to remove.
const stagingDir = ".guildpipe-staging"

// folder is the directory that a run writes. Nothing is read or written outside
// it, whatever links it holds.
type folder struct {
	root *os.Root
	lock *flock.Flock
	// private is set for a full publication, whose files only their owner may read.
	private bool
	// intact has the shards that are on disk as the manifest describes them.
	intact map[string]bool
	staged []string
}

// lockFolder creates a directory if need be, and becomes its only writer. The
// lock is on the directory itself, so that there is no file to publish by mistake.
func lockFolder(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil { //nolint:gosec // A publication is made to be read.
		return nil, fmt.Errorf("cannot make the folder: %w", err)
	}
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	case !locked:
		return nil, fmt.Errorf("another snapshot is writing to %s; wait for it to finish", dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &folder{root: root, lock: lock}, nil
}

func (f *folder) close() error { return errors.Join(f.unstage(), f.root.Close(), f.lock.Close()) }

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// check finds which shards are intact, and reports whether all are. It reads
// only those whose time of modification is not the one known.
func (f *folder) check(layout map[*publication.Table][]keyRange, known map[string]int64) bool {
	f.intact = map[string]bool{}
	all := true
	for _, ranges := range layout {
		for _, r := range ranges {
			info, err := f.root.Lstat(r.shard.Path)
			ok := err == nil && info.Mode().IsRegular() && info.Size() == r.shard.Size
			if ok && info.ModTime().UnixNano() != known[r.shard.Path] {
				data, err := f.root.ReadFile(r.shard.Path)
				ok = err == nil && digest(data) == r.shard.SHA256
			}
			f.intact[r.shard.Path], all = ok, all && ok
		}
	}
	return all
}

func stagedName(name string) string { return stagingDir + "/" + strings.ReplaceAll(name, "/", "-") }

// stage writes a file that commit will put in its place.
func (f *folder) stage(name string, data []byte) error {
	if err := f.root.MkdirAll(stagingDir, 0o700); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if f.private {
		mode = 0o600
	}
	f.staged = append(f.staged, name)
	if err := f.root.WriteFile(stagedName(name), data, mode); err != nil {
		return fmt.Errorf("%w; the publication is as it was", err)
	}
	return nil
}

func (f *folder) unstage() error {
	f.staged = nil
	return f.root.RemoveAll(stagingDir)
}

// commit puts the staged shards in place, durably, then the manifest if it is staged.
func (f *folder) commit() error {
	var group errgroup.Group
	group.SetLimit(16) // A disk commits several files in the time of one.
	for _, name := range f.staged {
		group.Go(func() error { return f.sync(stagedName(name)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	shards := slices.DeleteFunc(slices.Clone(f.staged), func(name string) bool { return name == publication.ManifestName })
	if err := f.install(shards, publication.TablesDir); err != nil || len(shards) == len(f.staged) {
		return err
	}
	return f.install([]string{publication.ManifestName})
}

// install moves staged files, then syncs their directories and any others named.
func (f *folder) install(names []string, dirs ...string) error {
	if len(names) == 0 {
		return nil
	}
	for _, name := range names {
		if err := f.root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := f.root.Rename(stagedName(name), name); err != nil {
			return err
		}
		dirs = append(dirs, path.Dir(name))
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if err := f.sync(dir); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) sync(name string) error {
	file, err := f.root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// clearWay removes whatever under tables/ stands where a directory or a shard
// belongs, such as a link. What a link points to is left alone.
func (f *folder) clearWay() error {
	return f.walkTables(func(name string, entry fs.DirEntry) bool {
		if depth := strings.Count(name, "/"); depth == 0 || depth == 1 && publication.TableNamed(path.Base(name)) != nil {
			return entry.IsDir()
		}
		return entry.Type().IsRegular() || entry.IsDir() && !strings.HasSuffix(name, publication.ShardSuffix)
	})
}

// sweep removes everything under tables/ that the manifest does not list, since
// it may hold what is no longer published. It returns each shard's time of modification.
func (f *folder) sweep(m *publication.Manifest) (map[string]int64, error) {
	listed := map[string]bool{publication.TablesDir: true}
	for _, table := range m.Tables {
		for _, name := range table.Files {
			listed[name], listed[path.Dir(name)] = true, true
		}
	}
	modified := map[string]int64{}
	return modified, f.walkTables(func(name string, entry fs.DirEntry) bool {
		if info, err := entry.Info(); err == nil && listed[name] && !entry.IsDir() {
			modified[name] = info.ModTime().UnixNano()
		}
		return listed[name]
	})
}

// walkTables visits tables/ and all that is in it, and removes what keep refuses.
func (f *folder) walkTables(keep func(name string, entry fs.DirEntry) bool) error {
	return fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		inside := name == publication.TablesDir || strings.HasPrefix(name, publication.TablesDir+"/")
		switch {
		case err != nil || name == ".":
			return err
		case inside && keep(name, entry):
			return nil
		case inside:
			err = f.root.RemoveAll(name)
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// foreignParts are what another writer publishes beside the tables.
var foreignParts = []string{"embeddings", "media", "producer.json"}

// resolve returns the one name of a path, which need not exist yet.
func resolve(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(name)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(name) != name {
		resolved, err = resolve(filepath.Dir(name))
		return filepath.Join(resolved, filepath.Base(name)), err
	}
	return resolved, err
}
