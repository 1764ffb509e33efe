package publication

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// Lines unpacks the shard and calls fn for each line, which is valid until fn
// returns. It fails if the shard is damaged, is past a limit, or has another
// number of lines than the manifest promised.
func (f File) Lines(packed io.Reader, fn func(line []byte) error) error {
	return f.lines(packed, MaxShard, fn)
}

func (f File) lines(packed io.Reader, limit int64, fn func(line []byte) error) error {
	unpacked, err := gzip.NewReader(bufio.NewReaderSize(packed, 64<<10))
	if err != nil {
		return fmt.Errorf("is not a gzip file: %w", err)
	}
	limited := &io.LimitedReader{R: unpacked, N: limit + 1}
	in := bufio.NewReaderSize(limited, 256<<10)
	var count int64
	for {
		line, err := nextLine(in)
		switch {
		case limited.N == 0:
			return fmt.Errorf("unpacks past the limit of %d MiB", limit>>20)
		case errors.Is(err, errLongLine):
			return fmt.Errorf("line %d: %w", count+1, err)
		case err != nil && err != io.EOF: //nolint:errorlint // A reader returns EOF itself.
			return fmt.Errorf("is damaged or cut short: %w", err)
		case len(line) == 0 && f.Counted && count != f.Rows:
			return fmt.Errorf("has %d rows, but the manifest says %d", count, f.Rows)
		case len(line) == 0:
			return nil
		case f.Counted && count == f.Rows:
			return fmt.Errorf("has more rows than the %d that the manifest says", f.Rows)
		}
		count++
		if err := fn(line); err != nil {
			return fmt.Errorf("line %d: %w", count, err)
		}
	}
}

var errLongLine = fmt.Errorf("is over the limit of %d MiB", MaxLine>>20)

// nextLine returns a line with its break. A long one is gathered in pieces, so
// that refusing it costs no more memory than the limit.
func nextLine(in *bufio.Reader) ([]byte, error) {
	var pieces [][]byte
	for size := 0; ; {
		piece, err := in.ReadSlice('\n')
		if size += len(piece); size > MaxLine+1 {
			return nil, errLongLine
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			pieces = append(pieces, bytes.Clone(piece))
		case pieces == nil:
			return piece, err
		default:
			return bytes.Join(append(pieces, piece), nil), err
		}
	}
}
