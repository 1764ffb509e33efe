// Package files imports exports and saved JSON, telling formats apart by shape.
package files

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"

	"guildpipe/lib/importer"
	"guildpipe/lib/importer/datapackage"
	"guildpipe/lib/stream"
)

// Run imports files, folders and ZIPs as one run. "-" stands for stdin. Something
// that cannot be imported is named, and the rest goes on.
func Run(ctx context.Context, paths []string, stdin io.Reader, out io.Writer, options importer.Options) error {
	return importer.Do(ctx, out, stream.FromFiles, options, func(run *importer.Run) {
		j := job{run: run}
		defer j.close()
		for _, path := range paths {
			if path == "-" {
				open := func() (io.ReadCloser, error) { return interruptible(ctx, stdin), nil }
				j.last = append(j.last, importer.File{Path: "stdin", Open: open})
			} else if run.Err() == nil {
				j.path(path)
			}
		}
		j.namedParts()
		for _, p := range j.packages {
			p.Import(run)
		}
		for _, f := range j.last {
			j.read(f)
		}
		if len(run.Unplaced) > 0 {
			run.Rejectf("%v; crawl that guild first, or name it with --channel ID --assume-guild ID", run.Unplaced)
		}
	})
}

// interruptible lets ctx end a read of in, which would otherwise wait for its writer.
func interruptible(ctx context.Context, in io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { _ = w.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(w, in)
		_ = w.CloseWithError(err) // It cannot fail.
	}()
	return r
}

// job reads exports and channels as it finds them. Packages, and then other JSON,
// wait until the end, since they may need the others to know their channels' guilds.
type job struct {
	run      *importer.Run
	packages []*datapackage.Package
	parts    []importer.File // arguments that may be parts of packages
	last     []importer.File
	zips     []io.Closer
}

func (j *job) close() {
	for _, zip := range j.zips {
		_ = zip.Close() // It was only read.
	}
}

// contents takes the files of one folder or ZIP.
func (j *job) contents(name string, files []importer.File) {
	found := false
	packages := datapackage.Find(j.withoutMedia(files), j.foreign, func(f importer.File, place datapackage.Place) {
		found = !j.packaged(f, place) && j.found(f) || found
	})
	j.packages = append(j.packages, packages...)
	if !found && len(packages) == 0 {
		j.run.Rejectf("%s: no export, data package or saved JSON is in it", name)
	}
}

func isJSON(f importer.File) bool {
	return slices.Contains([]string{".json", ".jsonl", ".ndjson"}, stream.Extension(f.Path))
}

// found takes a file that nobody named, and reports whether it may be an export.
// Other files that lie beside exports are passed over in silence.
func (j *job) found(f importer.File) bool {
	switch extension := stream.Extension(f.Path); {
	case isJSON(f), extension == ".zip":
		j.named(f)
		return true
	case slices.Contains([]string{".html", ".htm", ".csv", ".txt"}, extension):
		if k, err := j.sniff(f); err != nil || k != unknown && k != empty {
			j.named(f)
			return true
		}
	}
	return false
}

// named takes a file that must be imported or rejected.
func (j *job) named(f importer.File) {
	switch k, err := j.sniff(f); {
	case err != nil:
		j.reject(f.Path, err)
	case k == export, k == savedCatalog:
		j.read(f)
	case k == savedMessages, k == otherJSON:
		j.last = append(j.last, f)
	case k == zipFile:
		j.zip(f.Path)
	default:
		j.reject(f.Path, k.refusal())
	}
}

func (j *job) sniff(f importer.File) (k kind, err error) {
	if err := j.run.Err(); err != nil {
		return unknown, err
	}
	err = f.Read(func(text *bufio.Reader) error {
		head, err := text.Peek(text.Size())
		if k = kindOf(string(head)); len(head) == 0 && !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	})
	return k, err
}

func (j *job) read(f importer.File) {
	if j.run.Err() != nil {
		return
	}
	err := f.Read(func(text *bufio.Reader) error {
		head, _ := text.Peek(text.Size()) // The scanner meets the same error.
		if err := kindOf(string(head)).refusal(); err != nil {
			return err
		}
		return readJSON(j.run, f, text, oneALine(string(head)))
	})
	if err != nil {
		j.reject(f.Path, err)
	}
}

func (j *job) reject(name string, err error) {
	j.run.Rejectf("%s: %v", name, bare(err))
}
