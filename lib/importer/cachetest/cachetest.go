// Package cachetest writes Chromium HTTP caches for tests. It shares no code
// with the reader that it judges.
package cachetest

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

var le = binary.LittleEndian

// Entry is one cached response.
type Entry struct {
	Key       string
	Body      string
	Encoding  string    // gzip, br, zstd or deflate; default none
	Status    int       // default 200
	At        time.Time // default 2024-06-01
	Truncated bool
	OuterZstd bool // the layer that the cache itself may add
}

// Cookie is in the headers of every entry.
const Cookie = "cookie-that-must-stay-in-the-cache"

func (e Entry) body() []byte {
	body := compress(e.Encoding, []byte(e.Body))
	if e.OuterZstd {
		return compress("zstd", body)
	}
	return body
}

func compress(encoding string, plain []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch encoding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "br":
		w = brotli.NewWriterLevel(&out, 1)
	case "zstd":
		w, _ = zstd.NewWriter(&out)
	default:
		return plain
	}
	_, _ = w.Write(plain) // A buffer takes everything.
	_ = w.Close()
	return out.Bytes()
}

func (e Entry) info() []byte {
	if e.Status == 0 {
		e.Status = 200
	}
	if e.At.IsZero() {
		e.At = time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)
	}
	headers := fmt.Sprintf("HTTP/1.1 %d\x00set-cookie: %s\x00", e.Status, Cookie)
	if e.Encoding != "" {
		headers += "Content-Encoding: " + e.Encoding + "\x00"
	}
	flags, times := uint32(3), 2
	if e.Truncated {
		flags |= 1 << 12
	}
	b := le.AppendUint32(nil, flags)
	if e.OuterZstd {
		b, times = le.AppendUint32(le.AppendUint32(nil, flags|1<<31), 1<<4|1<<2), 3
	}
	for i := range times { // The response's time is the second.
		b = le.AppendUint64(b, uint64(e.At.Add(time.Duration(i-1)*time.Hour).UnixMicro()+11644473600000000))
	}
	b = append(le.AppendUint32(b, uint32(len(headers)+1)), headers+"\x00"...)
	return append(le.AppendUint32(nil, uint32(len(b))), b...)
}

// Simple returns the name and the content of the entry's file in a Simple cache.
func (e Entry) Simple() (name string, content []byte) {
	trailer := func(b, stream []byte, flags, size uint32) []byte {
		b = le.AppendUint32(le.AppendUint64(b, 0xf4fa6f45970d41d8), flags)
		return le.AppendUint64(le.AppendUint32(b, crc32.ChecksumIEEE(stream)), uint64(size))
	}
	b := le.AppendUint32(le.AppendUint64(nil, 0xfcfb6d1ba7725c30), 5)
	b = le.AppendUint64(le.AppendUint32(b, uint32(len(e.Key))), 0)
	body, info, keyHash, nameHash := e.body(), e.info(), sha256.Sum256([]byte(e.Key)), sha1.Sum([]byte(e.Key))
	b = trailer(append(append(b, e.Key...), body...), body, 1, 0)
	b = trailer(append(append(b, info...), keyHash[:]...), info, 3, uint32(len(info)))
	return fmt.Sprintf("%016x_0", le.Uint64(nameHash[:])), b
}

// WriteSimple makes a Simple cache in dir.
func WriteSimple(t testing.TB, dir string, entries ...Entry) {
	t.Helper()
	files := map[string][]byte{"index": le.AppendUint64(nil, 0xfcfb6d1ba7725c30)}
	for _, e := range entries {
		name, content := e.Simple()
		files[name] = content
	}
	write(t, dir, files)
}

// WriteBlockfile makes a blockfile cache in dir. Its table has two buckets, so
// that entries form chains.
func WriteBlockfile(t testing.TB, dir string, entries ...Entry) {
	t.Helper()
	files := map[string][]byte{}
	store := func(data []byte) uint32 {
		for i, size := range []int{256, 1024, 4096} {
			if blocks := max(1, (len(data)+size-1)/size); blocks <= 4 {
				name := fmt.Sprintf("data_%d", i+1)
				if files[name] == nil {
					files[name] = append(le.AppendUint32(nil, 0xC104CAC3), make([]byte, 8188)...)
				}
				first := (len(files[name]) - 8192) / size
				files[name] = append(append(files[name], data...), make([]byte, blocks*size-len(data))...)
				return 1<<31 | uint32((i+2)<<28|(blocks-1)<<24|(i+1)<<16|first)
			}
		}
		number := len(files) + 1
		files[fmt.Sprintf("f_%06x", number)] = data
		return 1<<31 | uint32(number)
	}
	index := make([]byte, 368+2*4)
	le.PutUint32(index, 0xC103CAC3)
	le.PutUint32(index[28:], 2)
	for i, e := range entries {
		bucket, record := index[368+4*(i%2):], make([]byte, 96)
		copy(record[4:8], bucket)
		le.PutUint32(record[32:], uint32(len(e.Key)))
		for n, stream := range [][]byte{e.info(), e.body()} {
			le.PutUint32(record[40+4*n:], uint32(len(stream)))
			le.PutUint32(record[56+4*n:], store(stream))
		}
		if len(e.Key) < 4*256-96 {
			record = append(record, e.Key+"\x00"...)
		} else {
			le.PutUint32(record[36:], store([]byte(e.Key)))
		}
		le.PutUint32(bucket, store(record))
	}
	files["index"] = index
	write(t, dir, files)
}

func write(t testing.TB, dir string, files map[string][]byte) {
	t.Helper()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// API returns the key under which the client caches a path of Discord's API.
func API(path string) string {
	return "1/0/https://discord.com/api/v9/" + strings.TrimPrefix(path, "/")
}
