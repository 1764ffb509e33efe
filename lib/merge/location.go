package merge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"guildpipe/lib/publication"
)

// location is a place that holds a publication.
type location interface {
	// String is the same however the place was spelled, and holds no secret.
	String() string
	// open reads one file. Its name has passed the manifest's checks.
	open(ctx context.Context, name string) (io.ReadCloser, error)
}

// locate reads a folder or URL as a person gives it, with or without the manifest's name.
func locate(given string) (location, error) {
	if !strings.Contains(given, "://") {
		return newFolder(given)
	}
	u, err := url.Parse(given)
	if err != nil {
		return nil, fmt.Errorf("the address is not a valid URL: %w", errors.Unwrap(err)) // The wrapper repeats any password.
	}
	switch {
	case u.Scheme == "file" && (u.Host == "" || u.Host == "localhost"):
		return newFolder(u.Path)
	case (u.Scheme == "http" || u.Scheme == "https") && u.Host != "":
		return newSite(u), nil
	}
	return nil, fmt.Errorf("cannot read a %q address; give a folder or an http(s) URL, or use scripts/subscribe for Git", u.Scheme)
}

// folder is an absolute path with its links resolved.
type folder string

func newFolder(dir string) (folder, error) {
	if filepath.Base(dir) == publication.ManifestName {
		dir = filepath.Dir(dir)
	}
	dir, err := filepath.Abs(dir)
	if resolved, missing := filepath.EvalSymlinks(dir); missing == nil {
		dir = resolved
	}
	return folder(dir), err
}

func (f folder) String() string { return string(f) }

func (f folder) open(_ context.Context, name string) (io.ReadCloser, error) {
	// The root holds even if a link appears between the checks below and the open.
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, plain(err)
	}
	defer root.Close()
	walked := ""
	for part := range strings.SplitSeq(name, "/") {
		walked = path.Join(walked, part)
		switch info, err := root.Lstat(walked); {
		case err != nil:
			return nil, plain(err)
		case info.Mode()&fs.ModeSymlink != 0:
			return nil, fmt.Errorf("%s is a symbolic link, which a publication may not hold", walked)
		case walked == name && !info.Mode().IsRegular():
			return nil, errors.New("is not a regular file")
		}
	}
	return root.Open(name)
}

var errMissing = errors.New("is missing")

// plain drops the system call and path from an error, since the caller names the file.
func plain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errMissing
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot be read: %w", inner.Err)
	}
	return err
}
