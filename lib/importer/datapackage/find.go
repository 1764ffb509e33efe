// Package datapackage imports the package that Discord sends for "Request my data".
//
// Its top folders are translated and any of them may be missing, so its parts
// are found by the names of the files in them, which are not translated.
package datapackage

import (
	"path"
	"strings"

	"guildpipe/lib/importer"
	"guildpipe/lib/snowflake"
)

// Package is the files that an import reads of one package.
type Package struct {
	root     string
	accounts []importer.File // candidates for the account's user.json
	index    *importer.File
	channels []*folder
}

// folder is one channel's.
type folder struct {
	id       snowflake.ID
	channel  *importer.File // nil if it is missing
	messages []importer.File
}

// IsPart reports whether a file has a name that a channel's folder holds.
func IsPart(name string) bool {
	base := baseOf(name)
	return (base == "channel.json" || base == "messages.json" || base == "messages.csv") && folderID(name) != ""
}

func baseOf(name string) string { return strings.ToLower(path.Base(name)) }

func folderID(name string) snowflake.ID {
	if id := snowflake.ID(strings.TrimPrefix(baseOf(path.Dir(name)), "c")); id.Valid() {
		return id
	}
	return ""
}

// Find picks the packages out of the files of a folder or ZIP. It also returns
// the other files: those that lie in a package's folder, and those that do not.
//
// People also save other formats as 123/messages.json; foreign tells those apart.
func Find(files []importer.File, foreign func(importer.File) bool) (packages []*Package, inside, outside []importer.File) {
	byRoot, folders, tops := map[string]*Package{}, map[string]*folder{}, map[string]*Package{}
	others := map[string]bool{}
	for _, f := range files {
		if IsPart(f.Path) && baseOf(f.Path) == "messages.json" && foreign(f) {
			others[path.Dir(f.Path)] = true
		}
	}
	for _, f := range files {
		dir := path.Dir(f.Path)
		if !IsPart(f.Path) || others[dir] || folders[dir] != nil {
			continue
		}
		root := path.Dir(path.Dir(dir))
		if byRoot[root] == nil {
			byRoot[root] = &Package{root: root}
			packages = append(packages, byRoot[root])
		}
		folders[dir], tops[path.Dir(dir)] = &folder{id: folderID(f.Path)}, byRoot[root]
		byRoot[root].channels = append(byRoot[root].channels, folders[dir])
	}
	for _, f := range files {
		switch dir, base := path.Dir(f.Path), baseOf(f.Path); {
		case folders[dir] != nil && IsPart(f.Path):
			if base == "channel.json" {
				folders[dir].channel = &f
			} else {
				folders[dir].messages = append(folders[dir].messages, f)
			}
		case base == "index.json" && tops[dir] != nil:
			tops[dir].index = &f
		case base == "user.json" && byRoot[path.Dir(dir)] != nil:
			byRoot[path.Dir(dir)].accounts = append(byRoot[path.Dir(dir)].accounts, f)
		case under(byRoot, dir) && !IsPart(f.Path):
			inside = append(inside, f)
		default:
			outside = append(outside, f)
		}
	}
	return packages, inside, outside
}

// under reports whether dir is one of a package's top folders, or is in one.
func under(byRoot map[string]*Package, dir string) bool {
	for parent := path.Dir(dir); parent != dir; dir, parent = parent, path.Dir(parent) {
		if byRoot[parent] != nil {
			return true
		}
	}
	return false
}
