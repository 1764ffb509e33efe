package httpcache

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"iter"
	"os"
	"strconv"
	"strings"
)

// A Simple entry is one file: header, key, body, trailer, response info, an
// optional hash of the key, trailer.
const (
	simpleMagic  = 0xfcfb6d1ba7725c30
	trailerMagic = 0xf4fa6f45970d41d8
	frameSize    = 24 // of the header, and of a trailer

	hasCRC     = 1
	hasKeyHash = 2
)

func isSimpleEntry(entry fs.DirEntry) bool {
	hash, ok := strings.CutSuffix(entry.Name(), "_0")
	_, err := strconv.ParseUint(hash, 16, 64)
	return ok && len(hash) == 16 && err == nil
}

func simpleEntries(dir string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		names, err := os.ReadDir(dir)
		if err != nil && !yield(Entry{}, err) {
			return
		}
		for _, name := range names {
			if isSimpleEntry(name) && !yieldSimple(dir, name.Name(), yield) {
				return
			}
		}
	}
}

func yieldSimple(dir, name string, yield func(Entry, error) bool) bool {
	f, err := open(dir, name)
	if errors.Is(err, fs.ErrNotExist) { // Evicted since the folder was listed.
		return true
	} else if err != nil {
		return yield(Entry{}, err)
	}
	defer f.Close()
	key, err := simpleKey(f)
	if err != nil {
		return yield(Entry{}, fmt.Errorf("%s: %w", name, err))
	}
	streams := func() ([]byte, []byte, error) { return simpleStreams(f, frameSize+int64(len(key))) }
	return yield(Entry{urlOf(string(key)), streams}, nil)
}

func simpleKey(f *file) ([]byte, error) {
	header, err := f.read(0, frameSize)
	if err != nil {
		return nil, err
	}
	size := le.Uint32(header[12:])
	if le.Uint64(header) != simpleMagic || size > maxKey {
		return nil, errDamaged
	}
	return f.read(frameSize, int64(size))
}

// simpleStreams works from the end, as only the last trailer's size is reliable.
func simpleStreams(f *file, bodyStart int64) (info, body []byte, err error) {
	infoEnd := f.size - frameSize
	last, err := readTrailer(f, infoEnd)
	if err != nil {
		return nil, nil, err
	}
	if last.flags&hasKeyHash != 0 {
		infoEnd -= sha256.Size
	}
	if last.size > maxInfo {
		return nil, nil, errDamaged
	}
	infoStart := infoEnd - int64(last.size)
	if info, err = last.stream(f, infoStart, infoEnd); err != nil {
		return nil, nil, err
	}
	first, err := readTrailer(f, infoStart-frameSize)
	if err != nil {
		return nil, nil, err
	}
	body, err = first.stream(f, bodyStart, infoStart-frameSize)
	return info, body, err
}

type trailer struct{ flags, crc, size uint32 }

func readTrailer(f *file, offset int64) (trailer, error) {
	b, err := f.read(offset, frameSize)
	if err != nil {
		return trailer{}, err
	}
	if le.Uint64(b) != trailerMagic {
		return trailer{}, errDamaged
	}
	return trailer{le.Uint32(b[8:]), le.Uint32(b[12:]), le.Uint32(b[16:])}, nil
}

func (t trailer) stream(f *file, start, end int64) ([]byte, error) {
	b, err := f.read(start, end-start)
	if err == nil && t.flags&hasCRC != 0 && crc32.ChecksumIEEE(b) != t.crc {
		return nil, errDamaged
	}
	return b, err
}
