// Package httpcache reads the HTTP cache that Chromium, and so Discord's desktop
// client, keeps on disk, in its Simple and blockfile forms.
//
// It opens only files with a cache's names, directly in the cache's folder.
// The client may be writing meanwhile, so every length and address is checked.
package httpcache

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// MaxBody limits a response, both as stored and as decoded.
	MaxBody = 16 << 20
	maxKey  = 64 << 10
	maxInfo = 1 << 20
)

var (
	errDamaged  = errors.New("the entry is damaged or half written")
	errTooLarge = fmt.Errorf("the response is larger than the limit of %d MiB", MaxBody>>20)

	le = binary.LittleEndian
)

// Entry is one cached request. Read works only until the next entry is yielded.
type Entry struct {
	URL     string
	streams func() (info, body []byte, err error)
}

// Read returns the entry's response.
func (e Entry) Read() (Response, error) {
	info, body, err := e.streams()
	if err != nil {
		return Response{}, err
	}
	return parseResponse(info, body)
}

// Is reports whether dir is a cache's own folder.
func Is(dir string) bool {
	if isBlockfile(dir) || hasMagic(dir, le.AppendUint64(nil, simpleMagic)) {
		return true
	}
	names, _ := os.ReadDir(dir)
	return slices.ContainsFunc(names, isSimpleEntry)
}

// Entries yields the entries of the cache in dir, and an error for each one that
// cannot be read. An error does not end the sequence.
func Entries(dir string) iter.Seq2[Entry, error] {
	if isBlockfile(dir) {
		return blockfileEntries(dir)
	}
	return simpleEntries(dir)
}

func isBlockfile(dir string) bool { return hasMagic(dir, le.AppendUint32(nil, indexMagic)) }

func hasMagic(dir string, magic []byte) bool {
	f, err := open(dir, "index")
	if err != nil {
		return false
	}
	defer f.Close()
	head, err := f.read(0, int64(len(magic)))
	return err == nil && slices.Equal(head, magic)
}

// urlOf strips the prefixes that partition the cache from a key.
func urlOf(key string) string {
	if strings.Contains(key, "_dk_") {
		return key[strings.LastIndexByte(key, ' ')+1:]
	}
	return strings.TrimLeft(key, "0123456789/")
}

type file struct {
	*os.File
	size int64
}

// open refuses links, which could lead out of the cache, and pipes, which block.
func open(dir, name string) (*file, error) {
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &file{f, info.Size()}, nil
}

func (f *file) read(offset, n int64) ([]byte, error) {
	switch {
	case offset < 0 || n < 0 || offset+n > f.size:
		return nil, errDamaged
	case n > MaxBody:
		return nil, errTooLarge
	}
	b := make([]byte, n)
	_, err := f.ReadAt(b, offset)
	if errors.Is(err, io.EOF) {
		return nil, errDamaged
	}
	return b, err
}
