package stream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unsafe"

	"guildpipe/lib/jsontext"
)

// MaxLine is the length in bytes of the longest line that is read.
const MaxLine = 64 << 20

const chunkSize = 512 << 10

// ErrTooLong is the fault of a line past MaxLine.
var ErrTooLong = errors.New("longer than 64 MiB")

// chunk is some whole lines of one file, or one thing that went wrong there.
type chunk struct {
	file  string // "" for standard input
	first int    // the number of its first line
	lines string
	bad   error // line first cannot be read
	fatal error // the rest of the file cannot be read
}

// readFile sends the lines of one input, until send returns false.
func readFile(name string, stdin io.Reader, send func(chunk) bool) error {
	in := stdin
	if name != "" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	return Unpack(name, in, func(text *bufio.Reader) error {
		if Extension(name) == ".json" {
			return readDocuments(name, text, send)
		}
		return readLines(name, text, send)
	})
}

// readLines sends whatever whole lines each read completes, so that a live
// stream is never held back. Chunks own their memory.
func readLines(name string, in io.Reader, send func(chunk) bool) error {
	var buf []byte // an unfinished line, with room to read more
	number, skipping := 1, false
	for {
		if room := cap(buf) - len(buf); room < chunkSize/8 || room > chunkSize && len(buf) < chunkSize/2 { // Or a long line is over.
			buf = append(make([]byte, 0, roomFor(len(buf))), buf...)
		}
		n, err := in.Read(buf[len(buf):min(cap(buf), len(buf)+chunkSize)])
		start := len(buf)
		buf = buf[:start+n]
		if skipping {
			_, rest, ended := bytes.Cut(buf, []byte{'\n'})
			buf, skipping = append(buf[:0], rest...), !ended
		}
		end := bytes.LastIndexByte(buf[start:], '\n') + 1
		if end > 0 {
			end += start
		}
		if errors.Is(err, io.EOF) {
			end = len(buf)
		}
		if end > 0 {
			lines := unsafe.String(&buf[0], end) //nolint:gosec // These bytes are never written again.
			if !send(chunk{file: name, first: number, lines: lines}) {
				return nil
			}
			number, buf = number+strings.Count(lines, "\n"), buf[end:]
		} else if len(buf) > MaxLine {
			if !send(chunk{file: name, first: number, bad: ErrTooLong}) {
				return nil
			}
			number, buf, skipping = number+1, nil, true
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
}

// roomFor returns the size of the buffer that goes on with an unfinished line. The
// last doubling is skipped: the two buffers would be held at once.
func roomFor(length int) int {
	if length > MaxLine/8 {
		return MaxLine + chunkSize
	}
	return max(chunkSize, 2*length)
}

// readDocuments sends each JSON document of a file as a line, however it is
// indented. The elements of an outer array are documents of their own, so an
// array may be of any size. Documents are numbered as lines are.
func readDocuments(name string, in io.Reader, send func(chunk) bool) error {
	limited := &io.LimitedReader{R: in}
	decoder := json.NewDecoder(limited)
	var lines strings.Builder
	first, number := 1, 1
	flush := func() bool {
		sent := lines.Len() == 0 || send(chunk{file: name, first: first, lines: lines.String()})
		lines.Reset()
		first = number
		return sent
	}
	for inArray := false; ; {
		limited.N = MaxLine
		var document json.RawMessage
		var err error
		more := decoder.More()
		switch {
		case inArray && !more, !inArray && more && nextByte(decoder) == '[':
			_, err = decoder.Token()
			if inArray = !inArray; errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
		default:
			if err = decoder.Decode(&document); err == nil {
				lines.WriteString(jsontext.Compact(string(document)) + "\n")
				number++
			}
		}
		if (err != nil || lines.Len() >= chunkSize/2) && !flush() {
			return nil
		}
		switch {
		case err != nil && limited.N == 0:
			return fmt.Errorf("document %d: %w", number, ErrTooLong)
		case errors.Is(err, io.EOF) && !inArray:
			return nil
		case err != nil:
			return fmt.Errorf("document %d, near byte %d: %w", number, decoder.InputOffset(), err)
		}
	}
}

// nextByte returns the byte that More has just looked at.
func nextByte(decoder *json.Decoder) byte {
	var next [1]byte
	_, _ = decoder.Buffered().Read(next[:])
	return next[0]
}
