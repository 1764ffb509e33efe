package files

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"guildpipe/lib/importer"
	"guildpipe/lib/importer/datapackage"
)

// maxEntry limits the unpacked size of a ZIP entry that is read. Package zip
// holds an entry to the size that it declares.
const maxEntry = 8 << 30

const encryptedFlag = 1

// path takes one argument.
func (j *job) path(name string) {
	info, err := os.Stat(name)
	if err != nil {
		j.reject(name, err)
		return
	}
	switch full, _ := filepath.Abs(name); {
	case info.IsDir():
		j.folder(name)
	case !info.Mode().IsRegular(): // A pipe can be read only once.
		j.last = append(j.last, onDisk(name, time.Time{}))
	case datapackage.IsPart(filepath.ToSlash(full)):
		j.parts = append(j.parts, onDisk(full, info.ModTime()))
	default:
		j.named(onDisk(name, info.ModTime()))
	}
}

func onDisk(name string, modified time.Time) importer.File {
	return importer.File{Path: filepath.ToSlash(name), Modified: modified, Open: func() (io.ReadCloser, error) { return os.Open(name) }}
}

func (j *job) folder(name string) {
	// A package is known by the names of its folders, which "." would hide.
	root, err := filepath.Abs(name)
	if err != nil {
		j.reject(name, err)
		return
	}
	var files []importer.File
	seen := map[string]bool{}
	// Links wait their turn, so that a folder is known by its own name if it can be.
	for dirs := []string{root}; len(dirs) > 0; dirs = dirs[1:] {
		// The final separator makes WalkDir follow a root that is a link.
		start := dirs[0] + string(filepath.Separator)
		_ = filepath.WalkDir(start, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				j.reject(file, err)
			case file != start && clutter(entry.Name()):
				if entry.IsDir() {
					return fs.SkipDir
				}
			case entry.IsDir():
				target, err := filepath.EvalSymlinks(file)
				if err != nil {
					j.reject(file, err)
				}
				if err != nil || seen[target] {
					return fs.SkipDir
				}
				seen[target] = true
			default:
				if info, err := os.Stat(file); err != nil {
					j.reject(file, err) // A broken link may have been to a folder of exports.
				} else if info.IsDir() {
					dirs = append(dirs, file)
				} else if info.Mode().IsRegular() {
					files = append(files, onDisk(file, info.ModTime()))
				}
			}
			return j.run.Err()
		})
	}
	j.contents(name, files)
}

// clutter reports whether a file or folder is an operating system's.
func clutter(name string) bool {
	return (strings.HasPrefix(name, ".") && name != "." && name != "..") || name == "__MACOSX"
}

// zip reads a ZIP's entries in place. Nothing is unpacked to disk.
func (j *job) zip(name string) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		j.reject(name, zipFile.refusal())
		return
	}
	archive, err := zip.OpenReader(name)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		j.reject(name, fmt.Errorf("the ZIP is cut off or damaged (%w); download it again", err))
		return
	}
	j.zips = append(j.zips, archive)
	var files []importer.File
	for _, entry := range archive.File {
		inner := path.Clean("/" + strings.ReplaceAll(entry.Name, `\`, "/"))
		if !entry.Mode().IsDir() && !slices.ContainsFunc(strings.Split(inner, "/"), clutter) {
			open := func() (io.ReadCloser, error) { return openEntry(entry) }
			files = append(files, importer.File{Path: path.Clean(name) + inner, Modified: entry.Modified, Open: open})
		}
	}
	j.contents(name, files)
}

func openEntry(entry *zip.File) (io.ReadCloser, error) {
	switch {
	case entry.UncompressedSize64 > maxEntry:
		return nil, fmt.Errorf("unpacks to more than the limit of %d GiB for a ZIP entry; unpack it yourself", maxEntry>>30)
	case entry.Flags&encryptedFlag != 0:
		return nil, errors.New("the entry is encrypted; unpack the ZIP yourself")
	}
	return entry.Open()
}

// bare drops the operation and the path from a file error.
func bare(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
