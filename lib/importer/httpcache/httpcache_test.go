package httpcache_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/importer/cachetest"
	"guildpipe/lib/importer/httpcache"
)

var backends = map[string]func(testing.TB, string, ...cachetest.Entry){
	"simple": cachetest.WriteSimple, "blockfile": cachetest.WriteBlockfile,
}

func readAll(dir string) (responses map[string]httpcache.Response, faults []error) {
	responses = map[string]httpcache.Response{}
	for entry, err := range httpcache.Entries(dir) {
		var r httpcache.Response
		if err == nil {
			r, err = entry.Read()
		}
		if err != nil {
			faults = append(faults, err)
		} else {
			responses[entry.URL] = r
		}
	}
	return responses, faults
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryEncodingAndSizeIsReadBack(t *testing.T) {
	at := time.Date(2025, 3, 4, 5, 6, 7, 8000, time.UTC)
	prefixes := []string{"", "1/0/", "1/0/_dk_https://a.test https://a.test "}
	var entries []cachetest.Entry
	want := map[string]string{}
	for _, encoding := range []string{"", "gzip", "br", "zstd", "deflate"} {
		for i, size := range []int{0, 200, 3000, 9000, 70000} {
			url := fmt.Sprintf("https://a.test/%s/%s", encoding, strings.Repeat("k", size/50))
			want[url] = strings.Repeat("0123456789", size/10)
			entries = append(entries, cachetest.Entry{Key: prefixes[i%3] + url, Body: want[url], Encoding: encoding, At: at, OuterZstd: i == 2})
		}
	}
	for name, write := range backends {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir, entries...)
			got, faults := readAll(dir)
			if !httpcache.Is(dir) || len(faults) > 0 || len(got) != len(want) {
				t.Fatalf("%d of %d entries; faults %v", len(got), len(want), faults)
			}
			for url, body := range want {
				if r := got[url]; string(r.Body) != body || r.Status != 200 || !r.At.Equal(at) {
					t.Errorf("%.40s: status %d at %v, %d bytes", url, r.Status, r.At, len(r.Body))
				}
			}
		})
	}
}

func TestBadResponsesAreFaultsOfTheirOwn(t *testing.T) {
	for name, write := range backends {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir,
				cachetest.Entry{Key: "https://a.test/bomb", Body: strings.Repeat(" ", httpcache.MaxBody+1), Encoding: "zstd"},
				cachetest.Entry{Key: "https://a.test/part", Body: "[", Truncated: true},
				cachetest.Entry{Key: "https://a.test/odd", Body: "x", Encoding: "dcb"},
				cachetest.Entry{Key: "https://a.test/gone", Body: "x", Status: 404},
				cachetest.Entry{Key: "https://a.test/good", Body: "x"})
			got, faults := readAll(dir)
			if len(got) != 2 || got["https://a.test/gone"].Body != nil || string(got["https://a.test/good"].Body) != "x" {
				t.Errorf("responses = %v", got)
			}
			for _, cause := range []string{"16 MiB", "did not finish", `"dcb"`} {
				if !strings.Contains(fmt.Sprint(faults), cause) {
					t.Errorf("no %s in %v", cause, faults)
				}
			}
		})
	}
}

func TestADamagedSimpleEntryIsNeverMisread(t *testing.T) {
	const url, body = "https://a.test/", "the body"
	name, content := cachetest.Entry{Key: url, Body: body}.Simple()
	dir := t.TempDir()
	for i := range content {
		must(t, os.WriteFile(filepath.Join(dir, name), content[:i], 0o600))
		if got, faults := readAll(dir); len(got) != 0 || len(faults) != 1 {
			t.Fatalf("cut at %d: %v, %v", i, got, faults)
		}
		content[i] ^= 0x10
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		content[i] ^= 0x10
		if got, _ := readAll(dir); got[url].Status != 0 && string(got[url].Body) != body {
			t.Fatalf("byte %d changed: body %q", i, got[url].Body)
		}
	}
}

func TestALoopingChainEnds(t *testing.T) {
	dir := t.TempDir()
	cachetest.WriteBlockfile(t, dir, cachetest.Entry{Key: "https://a.test/", Body: "x"})
	index, err := os.ReadFile(filepath.Join(dir, "index"))
	must(t, err)
	blocks, err := os.ReadFile(filepath.Join(dir, "data_1"))
	must(t, err)
	copy(blocks[8192+256*int(binary.LittleEndian.Uint16(index[368:]))+4:], index[368:372])
	must(t, os.WriteFile(filepath.Join(dir, "data_1"), blocks, 0o600))
	n := 0
	for _, err := range httpcache.Entries(dir) {
		must(t, err)
		if n++; n > 1 {
			t.Fatal("the entry came twice")
		}
	}
	if n == 0 {
		t.Fatal("the entry did not come")
	}
}

func FuzzEntries(f *testing.F) {
	seed := f.TempDir()
	entry := cachetest.Entry{Key: "1/0/https://a.test/", Body: "[1,2,3]", Encoding: "br"}
	cachetest.WriteBlockfile(f, seed, entry, cachetest.Entry{Key: "k", Body: "{}", Encoding: "gzip"})
	index, err := os.ReadFile(filepath.Join(seed, "index"))
	must(f, err)
	blocks, err := os.ReadFile(filepath.Join(seed, "data_1"))
	must(f, err)
	name, content := entry.Simple()
	f.Add(content, index[368:], blocks[8192:])

	simple, blockfile := f.TempDir(), f.TempDir()
	f.Fuzz(func(t *testing.T, content, table, data []byte) {
		must(t, os.WriteFile(filepath.Join(simple, name), content, 0o600))
		must(t, os.WriteFile(filepath.Join(blockfile, "index"), append(index[:368:368], table...), 0o600))
		must(t, os.WriteFile(filepath.Join(blockfile, "data_1"), append(blocks[:8192:8192], data...), 0o600))
		if got, faults := readAll(simple); len(got)+len(faults) != 1 {
			t.Fatalf("one file gave %v and %v", got, faults)
		}
		if got, faults := readAll(blockfile); len(got)+len(faults) > len(table)+len(data)+1 {
			t.Fatalf("more entries than bytes: %d and %d", len(got), len(faults))
		}
	})
}
