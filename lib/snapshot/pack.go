package snapshot

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"runtime"
	"sync"

	"github.com/klauspost/compress/flate"

	"guildpipe/lib/snowflake"
)

// A shard is one gzip member made of chunks that are deflated apart, in
// parallel, each ending on a byte. Chunks are cut by the published bytes alone,
// so the same rows always give the same file.

const (
	level = 2
	// maxChunk is large enough that starting a chunk with no history costs little.
	maxChunk = 512 << 10
	// maxRatio bounds a shard's unpacked size, and so its rows, when they pack very well.
	maxRatio = 24
)

// workers bounds each parallel stage. One reader of SQLite cannot feed more.
func workers() int { return min(runtime.GOMAXPROCS(0), 4) }

// chunk is whole lines of one range. The rows of one key are never parted.
type chunk struct {
	from   snowflake.ID // where a shard that began with it would begin
	rows   int64
	lines  []byte
	packed []byte
	done   chan struct{}
}

var (
	deflaters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, level) // It fails only for a level out of range.
		return w
	}}
	buffers sync.Pool
)

// buffer returns an empty slice with room for about a chunk.
func buffer() []byte {
	if b, ok := buffers.Get().(*[]byte); ok {
		return (*b)[:0]
	}
	return make([]byte, 0, maxChunk+maxChunk/8)
}

func recycle(b []byte) {
	if maxChunk <= cap(b) && cap(b) <= 2*maxChunk {
		buffers.Put(&b)
	}
}

// pack deflates the chunk and closes done.
func (c *chunk) pack() {
	defer close(c.done)
	w, _ := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	out := bytes.NewBuffer(make([]byte, 0, len(c.lines)/5))
	w.Reset(out)
	_, _ = w.Write(c.lines) // Writes to memory do not fail.
	_ = w.Flush()
	c.packed = out.Bytes()
}

// member is a shard being put together. A copy is not changed by later calls to add.
type member struct {
	from           snowflake.ID
	pieces         [][]byte
	rows           int64
	size, unpacked int
	crc            uint32
}

func (m *member) add(c *chunk) {
	m.pieces = append(m.pieces, c.packed)
	m.rows, m.size, m.unpacked = m.rows+c.rows, m.size+len(c.packed), m.unpacked+len(c.lines)
	m.crc = crc32.Update(m.crc, crc32.IEEETable, c.lines)
}

// weight is what is compared with a table's target size.
func (m *member) weight() int { return max(m.size, m.unpacked/maxRatio) }

// gzip frames the pieces as RFC 1952 says: a header with no name or time, an
// empty final block, the checksum and the length.
func (m *member) gzip() []byte {
	const header, finalBlock = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff", "\x03\x00"
	file := append(make([]byte, 0, m.size+20), header...)
	for _, piece := range m.pieces {
		file = append(file, piece...)
	}
	file = binary.LittleEndian.AppendUint32(append(file, finalBlock...), m.crc)
	return binary.LittleEndian.AppendUint32(file, uint32(m.unpacked)) //nolint:gosec // The format keeps it modulo 2^32.
}

// packer turns the chunks of one range into shards. It parts a range only once
// that is a quarter over the target, so that a full shard can take some more
// rows without shedding a sliver each time.
type packer struct {
	target int
	emit   func(*member) error

	pending []*chunk // being deflated, in order
	whole   member
	// Once whole has reached the target, first is whole as it was then, and rest
	// is what came after.
	first, rest *member
}

func (p *packer) push(c *chunk) error {
	c.done = make(chan struct{})
	go c.pack()
	p.pending = append(p.pending, c)
	return p.drain(workers())
}

func (p *packer) drain(leave int) error {
	for ; len(p.pending) > leave; p.pending = p.pending[1:] {
		c := p.pending[0]
		<-c.done
		if p.first == nil && p.whole.weight() >= p.target {
			p.first, p.rest = new(p.whole), &member{from: c.from}
		}
		p.whole.add(c)
		if p.first != nil {
			p.rest.add(c)
		}
		recycle(c.lines)
		if p.first != nil && p.whole.weight() > p.target+p.target/4 {
			if err := p.emit(p.first); err != nil {
				return err
			}
			p.whole, p.first, p.rest = *p.rest, nil, nil
		}
	}
	return nil
}

// finish emits the range's last shard, which may be empty.
func (p *packer) finish() error {
	if err := p.drain(0); err != nil {
		return err
	}
	return p.emit(&p.whole)
}

// between returns a boundary above one key and at most the next: the roundest
// such number, so that it names no message once the next is withdrawn.
func between(last, next snowflake.ID) snowflake.ID {
	if !next.Valid() {
		return next
	}
	digits, differ := []byte(next), 0
	if len(last) == len(next) {
		for last[differ] == next[differ] {
			differ++
		}
	}
	for i := differ + 1; i < len(digits); i++ {
		digits[i] = '0'
	}
	return snowflake.ID(digits)
}
