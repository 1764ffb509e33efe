package importer

import (
	"bufio"
	"errors"
	"io"
	"time"

	"guildpipe/lib/importer/jsonscan"
	"guildpipe/lib/stream"
)

// File is a file on disk or in a ZIP.
type File struct {
	// Path has forward slashes. For a ZIP's entry it starts with the ZIP's path.
	Path string
	// Modified stands in for the time of a source that states none, so that the
	// order in which files are imported does not decide which is the newer.
	Modified time.Time
	Open     func() (io.ReadCloser, error)
}

// Read calls read with the file's text.
func (f File) Read(read func(*bufio.Reader) error) error {
	in, err := f.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	return stream.Unpack(f.Path, in, read)
}

// Take passes the scanner's next value to use. A value that is bad, or that use
// refuses, is rejected by its line and the file goes on. An error means that
// the file cannot.
func (r *Run) Take(f File, s *jsonscan.Scanner, use func(value string) error) error {
	line := s.Line()
	value, err := s.Value()
	if err == nil {
		err = use(value)
	} else if _, bad := errors.AsType[*jsonscan.ValueError](err); !bad {
		return err
	}
	if err != nil {
		r.RejectLine(f, line, err)
	}
	return r.Err()
}

// RejectLine reports a fault at one line of a file.
func (r *Run) RejectLine(f File, line int, err error) {
	if errors.Is(err, jsonscan.ErrCutOff) {
		r.Rejectf("%s: line %d: %v; every whole message before that is imported, so save it again for the rest", f.Path, line, err)
	} else {
		r.Rejectf("%s: line %d: %v", f.Path, line, err)
	}
}
