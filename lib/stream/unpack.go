package stream

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const unpackBuffer = 64 << 10

// Extension returns a file's extension in lower case, looking past .gz and .zst.
func Extension(name string) string {
	name = strings.ToLower(name)
	return filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst"))
}

// Unpack calls read with the text of the file called name: decompressed if the
// name ends in .gz or .zst, and decoded as its byte order mark says.
func Unpack(name string, in io.Reader, read func(*bufio.Reader) error) error {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".gz":
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return fmt.Errorf("not a gzip file: %w", err)
		}
		in = unpacked
	case ".zst":
		unpacked, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxLine))
		if err != nil {
			return err
		}
		defer unpacked.Close()
		in = unpacked
	}
	text := bufio.NewReaderSize(in, unpackBuffer)
	if first, err := text.Peek(1); errors.Is(err, io.EOF) {
		text.Reset(strings.NewReader("")) // A terminal would not say so twice.
	} else if len(first) == 1 && first[0] >= 0xEF { // Spares other input the decoder's copying.
		text = bufio.NewReaderSize(transform.NewReader(text, unicode.BOMOverride(transform.Nop)), unpackBuffer)
	}
	return read(text)
}
