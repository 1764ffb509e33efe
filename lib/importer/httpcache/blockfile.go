package httpcache

import (
	"cmp"
	"fmt"
	"iter"
)

// A blockfile cache is a hash table in "index" whose chains of entries, and
// their smaller streams, lie in the blocks of "data_N".
const (
	indexMagic       = 0xC103CAC3
	indexHeader      = 368
	tableLengthField = 28
	defaultTable     = 1 << 16
	blockHeader      = 8192
)

// Offsets within an entry.
const (
	nextField      = 4
	stateField     = 20 // 0 unless the entry is evicted or doomed
	keySizeField   = 32
	longKeyField   = 36
	sizesField     = 40
	addressesField = 56
	keyField       = 96
)

// address locates a run of blocks, or a file of its own.
type address uint32

func (a address) valid() bool { return a>>31 == 1 }

// blockSize is 0 for a file of its own, and negative for a type that holds no
// entries or streams.
func (a address) blockSize() int64 {
	return [8]int64{0, -1, 256, 1024, 4096, -1, -1, -1}[a>>28&7]
}

func (a address) capacity() int64 { return (int64(a>>24&3) + 1) * a.blockSize() }

type blockfile struct {
	dir  string
	data map[address]*file // by the N of data_N
}

func blockfileEntries(dir string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		table, err := readTable(dir)
		if err != nil {
			yield(Entry{}, fmt.Errorf("index: %w", err))
			return
		}
		c := blockfile{dir, map[address]*file{}}
		defer c.close()
		seen := map[address]bool{} // A damaged chain may loop.
		for ; len(table) > 0; table = table[4:] {
			for at := address(le.Uint32(table)); at.valid() && !seen[at]; {
				seen[at] = true
				entry, next, err := c.entry(at)
				if err != nil {
					err = fmt.Errorf("entry %08x: %w", uint32(at), err)
				}
				if (err != nil || entry.streams != nil) && !yield(entry, err) {
					return
				}
				at = next
			}
		}
	}
}

func readTable(dir string) ([]byte, error) {
	f, err := open(dir, "index")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	header, err := f.read(0, indexHeader)
	if err != nil {
		return nil, err
	}
	return f.read(indexHeader, 4*int64(cmp.Or(le.Uint32(header[tableLengthField:]), defaultTable)))
}

// entry returns the zero Entry for one that the cache has given up.
func (c *blockfile) entry(at address) (Entry, address, error) {
	if at.blockSize() <= 0 {
		return Entry{}, 0, errDamaged
	}
	b, err := c.read(at, at.capacity())
	if err != nil {
		return Entry{}, 0, err
	}
	field := func(offset int) uint32 { return le.Uint32(b[offset:]) }
	next := address(field(nextField))
	if field(stateField) != 0 {
		return Entry{}, next, nil
	}

	key, size, long := b[keyField:], int64(field(keySizeField)), address(field(longKeyField))
	if long.valid() && size <= maxKey {
		if key, err = c.read(long, size); err != nil {
			return Entry{}, next, err
		}
	}
	if size > int64(len(key)) {
		return Entry{}, next, errDamaged
	}
	streams := func() (info, body []byte, err error) {
		if info, err = c.read(address(field(addressesField)), int64(field(sizesField))); err == nil {
			body, err = c.read(address(field(addressesField+4)), int64(field(sizesField+4)))
		}
		return info, body, err
	}
	return Entry{urlOf(string(key[:size])), streams}, next, nil
}

func (c *blockfile) read(at address, n int64) ([]byte, error) {
	switch {
	case n == 0:
		return nil, nil
	case !at.valid():
		return nil, errDamaged
	case at.blockSize() == 0:
		f, err := open(c.dir, fmt.Sprintf("f_%06x", uint32(at&(1<<28-1))))
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return f.read(0, n)
	case n < 0 || n > at.capacity():
		return nil, errDamaged
	}
	number := at >> 16 & 0xff
	if c.data[number] == nil {
		f, err := open(c.dir, fmt.Sprintf("data_%d", number))
		if err != nil {
			return nil, err
		}
		c.data[number] = f
	}
	return c.data[number].read(blockHeader+int64(at&0xffff)*at.blockSize(), n)
}

func (c *blockfile) close() {
	for _, f := range c.data {
		_ = f.Close() // It was only read.
	}
}
