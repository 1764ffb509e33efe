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

// The names of a package's files.
const (
	ChannelFile = "channel.json" // beside a channel's messages
	IndexFile   = "index.json"   // in the top folder of the channels, and of the guilds
	AccountFile = "user.json"    // in the account's top folder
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
	return (base == ChannelFile || base == "messages.json" || base == "messages.csv") && folderID(name) != ""
}

func baseOf(name string) string { return strings.ToLower(path.Base(name)) }

func folderID(name string) snowflake.ID {
	if id := snowflake.ID(strings.TrimPrefix(baseOf(path.Dir(name)), "c")); id.Valid() {
		return id
	}
	return ""
}

// Place is where a file lies that is no part of a package's import.
type Place int

// The places.
const (
	Outside Place = iota
	Beside        // in a folder that may be a package's top folder, or anyone's
	Inside        // in a folder named by an id, under a package's account or guilds
)

// Find picks the packages out of the files of a folder or ZIP, and passes each
// other file to rest.
//
// People also save other formats as 123/messages.json; foreign tells those apart.
func Find(files []importer.File, foreign func(importer.File) bool, rest func(importer.File, Place)) (packages []*Package) {
	folders := channelFolders(files, foreign)
	byRoot, tops := map[string]*Package{}, map[string]*Package{}
	at := func(root string) *Package {
		if byRoot[root] == nil {
			byRoot[root] = &Package{root: root}
			packages = append(packages, byRoot[root])
		}
		return byRoot[root]
	}
	var others []importer.File
	for _, f := range files {
		dir := path.Dir(f.Path)
		if c := folders[dir]; c != nil && IsPart(f.Path) {
			p := at(path.Dir(path.Dir(dir)))
			if c.channel == nil && c.messages == nil {
				p.channels, tops[path.Dir(dir)] = append(p.channels, c), p
			}
			if baseOf(f.Path) == ChannelFile {
				c.channel = &f
			} else {
				c.messages = append(c.messages, f)
			}
			continue
		}
		// A package with no messages can be known only by its English folders.
		if name := baseOf(dir) + "/" + baseOf(f.Path); (name == "account/"+AccountFile || name == "servers/"+IndexFile) && !foreign(f) {
			at(path.Dir(dir))
		}
		others = append(others, f)
	}
	own, read := map[string]bool{}, map[string]bool{}
	for _, f := range others {
		dir, base := path.Dir(f.Path), baseOf(f.Path)
		p := byRoot[path.Dir(dir)]
		if p == nil || base != IndexFile && base != AccountFile || foreign(f) {
			continue
		}
		if own[dir], read[f.Path] = tops[dir] == nil, true; base == AccountFile {
			p.accounts = append(p.accounts, f)
		} else if tops[dir] != nil {
			p.index = &f
		}
	}
	for _, f := range others {
		if !read[f.Path] {
			rest(f, placeOf(f, byRoot, own))
		}
	}
	return packages
}

// channelFolders returns an empty folder for each that is a channel's. A number
// alone may be a year, so it needs the "c" before it or a channel.json.
func channelFolders(files []importer.File, foreign func(importer.File) bool) map[string]*folder {
	described := map[string]bool{}
	for _, f := range files {
		if baseOf(f.Path) == ChannelFile {
			described[path.Dir(f.Path)] = true
		}
	}
	folders := map[string]*folder{}
	var others []string
	for _, f := range files {
		switch dir := path.Dir(f.Path); {
		case !IsPart(f.Path), !described[dir] && !strings.HasPrefix(baseOf(dir), "c"):
		case !foreign(f):
			folders[dir] = &folder{id: folderID(f.Path)}
		case baseOf(f.Path) != ChannelFile: // An old package's has the shape of the API's.
			others = append(others, dir)
		}
	}
	for _, dir := range others {
		delete(folders, dir)
	}
	return folders
}

func placeOf(f importer.File, byRoot map[string]*Package, own map[string]bool) Place {
	if IsPart(f.Path) {
		return Outside
	}
	for dir := path.Dir(f.Path); path.Dir(dir) != dir; dir = path.Dir(dir) {
		if own[dir] && folderID(f.Path) != "" {
			return Inside
		} else if byRoot[path.Dir(dir)] != nil {
			return Beside
		}
	}
	return Outside
}
