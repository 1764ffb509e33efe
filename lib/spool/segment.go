package spool

import (
	"encoding/binary"
	"errors"
	"os"
)

const (
	// segmentSize is the step in which a backlog gives its disk space back.
	segmentSize = 16 << 20
	headerSize  = 8
)

// segment is a nameless file of entries, each after its length.
type segment struct {
	file          *os.File
	read, written int64
}

func newSegment(dir string) (*segment, error) {
	file, err := os.CreateTemp(dir, ".guildpipe-spool-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &segment{file: file}, nil
}

func (s *segment) full() bool    { return s.written >= segmentSize }
func (s *segment) drained() bool { return s.read == s.written }

func (s *segment) append(entry string) error {
	framed := binary.BigEndian.AppendUint64(make([]byte, 0, headerSize+len(entry)), uint64(len(entry)))
	n, err := s.file.WriteAt(append(framed, entry...), s.written)
	if err == nil {
		s.written += int64(n)
	}
	return err
}

func (s *segment) next() (string, error) {
	var header [headerSize]byte
	if _, err := s.file.ReadAt(header[:], s.read); err != nil {
		return "", err
	}
	entry := make([]byte, binary.BigEndian.Uint64(header[:]))
	if _, err := s.file.ReadAt(entry, s.read+headerSize); err != nil {
		return "", err
	}
	s.read += headerSize + int64(len(entry))
	return string(entry), nil
}
