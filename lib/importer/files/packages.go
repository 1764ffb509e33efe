package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guildpipe/lib/importer"
	"guildpipe/lib/importer/datapackage"
)

// foreign reports whether a file is an export or JSON from the API, whatever its name.
func (j *job) foreign(f importer.File) bool {
	k, err := j.sniff(f)
	return err == nil && (k == export || k == savedMessages || k == savedCatalog)
}

// packaged reports whether a file is one of a package's many that are not ours
// to read. Its folders have no fixed names, so only the file itself can tell.
func (j *job) packaged(f importer.File, place datapackage.Place) bool {
	if place == datapackage.Outside || !isJSON(f) {
		return false
	}
	k, err := j.sniff(f)
	return err == nil && (k == otherJSON || k == savedCatalog && place == datapackage.Inside)
}

// namedParts takes the arguments that have the names of a package's parts. Those
// that are parts bring the files that describe them, and nothing else does.
func (j *job) namedParts() {
	var files []importer.File
	named, searched := map[string]bool{}, map[string]bool{}
	for _, f := range j.parts {
		if !named[f.Path] {
			named[f.Path], files = true, append(files, f)
		}
	}
	// add takes a folder's file of some name, once, and reports whether it did.
	add := func(dir, base string) (added bool) {
		if key := filepath.Join(dir, base); !searched[key] {
			searched[key] = true
			if f, ok := fileIn(dir, base); ok && !named[f.Path] {
				files, added = append(files, f), true
			}
		}
		return added
	}
	for _, f := range j.parts {
		dir := filepath.Dir(f.Path)
		if j.foreign(f) && !strings.EqualFold(filepath.Base(f.Path), datapackage.ChannelFile) {
			continue
		}
		add(dir, datapackage.ChannelFile)
		if top := filepath.Dir(dir); add(top, datapackage.IndexFile) { // Without it, the folders around may be anyone's.
			tops, _ := os.ReadDir(filepath.Dir(top)) // The import says if there is no account.
			for _, entry := range tops {
				add(filepath.Join(filepath.Dir(top), entry.Name()), datapackage.AccountFile)
			}
		}
	}
	j.packages = append(j.packages, datapackage.Find(files, j.foreign, func(f importer.File, _ datapackage.Place) {
		if named[f.Path] {
			j.named(f)
		}
	})...)
}

// fileIn finds a folder's file by its name in any letter case.
func fileIn(dir, base string) (importer.File, bool) {
	entries, _ := os.ReadDir(dir) // What cannot be listed describes nothing.
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), base) }); i >= 0 {
		name := filepath.Join(dir, entries[i].Name())
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			return onDisk(name, info.ModTime()), true
		}
	}
	return importer.File{}, false
}
