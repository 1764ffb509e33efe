package snapshot

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// keyRange is a shard and the lowest key that belongs in it.
type keyRange struct {
	from   snowflake.ID
	number int
	shard  publication.Shard // has no hash if it has never been written
}

// tableWriter makes one table's shards from its rows, which it is given key by
// key, in order. In a patch, the keys that it is not given keep the rows that
// the folder has, and shards with none of those keys are not even read.
type tableWriter struct {
	table  *publication.Table
	folder *folder
	old    []keyRange
	patch  bool
	target int
	// replaced, if set, is told of each key that is given or goes, with its lines
	// before and after. Outside a patch, damaged shards count as empty.
	replaced func(before, after []byte)

	ranges []keyRange // the result so far
	unused int        // the lowest shard number that is free
	at     int        // the place in old of the current range

	// These are set while the current range is open.
	packer  *packer
	stored  *storedLines
	chunk   *chunk
	lastKey snowflake.ID
}

func newTableWriter(f *folder, table *publication.Table, old []keyRange, patch bool, shardSize int) *tableWriter {
	w := &tableWriter{table: table, folder: f, old: old, patch: patch, target: targetSize(table, shardSize)}
	if len(old) == 0 {
		w.old = []keyRange{{}}
	}
	for _, r := range w.old {
		w.unused = max(w.unused, r.number+1)
	}
	return w
}

// targetSize bounds what a routine update rewrites: the last shard of each table
// that follows the messages, and scattered ones of the channels that they came to.
func targetSize(table *publication.Table, shardSize int) int {
	switch table {
	case publication.Messages:
		return shardSize
	case publication.Channels, publication.SyncState:
		return max(shardSize/48, 512)
	case publication.Members:
		return max(shardSize/24, 256)
	}
	return shardSize / 6
}

// put gives the lines of one key, of which there may be none.
func (w *tableWriter) put(key snowflake.ID, lines []byte) error {
	for w.at+1 < len(w.old) && snowflake.Compare(w.old[w.at+1].from, key) <= 0 {
		if err := w.leaveRange(); err != nil {
			return err
		}
	}
	w.open()
	if err := w.passStored(&key); err != nil {
		return err
	}
	var before []byte
	if w.stored.more && w.stored.key == key {
		before = w.stored.take()
	}
	if w.replaced != nil {
		w.replaced(before, lines)
	}
	return w.write(key, lines)
}

// finish returns the table's ranges.
func (w *tableWriter) finish() ([]keyRange, error) {
	for w.at < len(w.old) {
		if err := w.leaveRange(); err != nil {
			return nil, err
		}
	}
	return w.ranges, nil
}

// abandon releases what an unfinished writer holds.
func (w *tableWriter) abandon() {
	if w.stored != nil {
		w.stored.stop()
	}
}

func (w *tableWriter) open() {
	if w.packer != nil {
		return
	}
	current := w.old[w.at]
	w.packer = &packer{target: w.target, emit: w.emit, whole: member{from: current.from}}
	w.stored, w.lastKey = &storedLines{stop: func() {}}, ""
	if w.folder.intact[current.shard.Path] && (w.patch || w.replaced != nil) {
		w.stored = w.folder.read(w.table, current.shard)
	}
}

// passStored goes through the folder's rows below a key, or with none, all that are left.
func (w *tableWriter) passStored(below *snowflake.ID) error {
	for w.stored.more && (below == nil || snowflake.Compare(w.stored.key, *below) < 0) {
		key := w.stored.key
		if lines := w.stored.take(); !w.patch {
			w.replaced(lines, nil)
		} else if err := w.write(key, lines); err != nil {
			return err
		}
	}
	return w.stored.err
}

func (w *tableWriter) write(key snowflake.ID, lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	if len(lines) > publication.MaxLine && slices.ContainsFunc(bytes.Split(lines, newline), tooLong) {
		return fmt.Errorf("a row of %s for id %s is over the %d MiB that readers accept; shorten it with SQL, or withhold it",
			w.table.Name, key, publication.MaxLine>>20)
	}
	// A boundary is written in the manifest, so it must be text that JSON can hold.
	if w.chunk != nil && len(w.chunk.lines) >= min(maxChunk, 2*w.target) && key.Valid() {
		if err := w.packer.push(w.chunk); err != nil {
			return err
		}
		w.chunk = nil
	}
	if w.chunk == nil {
		w.chunk = &chunk{from: between(w.lastKey, key), lines: buffer()}
	}
	w.chunk.lines, w.lastKey = append(w.chunk.lines, lines...), key
	w.chunk.rows += int64(bytes.Count(lines, newline))
	return nil
}

var newline = []byte{'\n'}

func tooLong(line []byte) bool { return len(line) > publication.MaxLine }

func (w *tableWriter) leaveRange() error {
	defer func() { w.at, w.packer, w.chunk = w.at+1, nil, nil }()
	if w.patch && w.packer == nil {
		w.ranges = append(w.ranges, w.old[w.at])
		return nil
	}
	w.open()
	if err := w.passStored(nil); err != nil {
		return err
	}
	if w.chunk != nil {
		if err := w.packer.push(w.chunk); err != nil {
			return err
		}
	}
	return w.packer.finish()
}

// emit takes a finished shard. The first of a range keeps its path.
func (w *tableWriter) emit(m *member) error {
	old := w.old[w.at]
	r := keyRange{from: m.from, number: old.number}
	if m.from != old.from {
		r.number = w.unused
		w.unused++
	}
	file := m.gzip()
	r.shard = publication.Shard{Path: publication.ShardPath(w.table, r.number), Rows: m.rows, Size: int64(len(file)), SHA256: digest(file)}
	w.ranges = append(w.ranges, r)
	if r.shard == old.shard && w.folder.intact[old.shard.Path] {
		return nil
	}
	return w.folder.stage(r.shard.Path, file)
}

// layoutOf returns each table's ranges, or nil unless the manifest is laid out as ours are.
func layoutOf(m *publication.Manifest) map[*publication.Table][]keyRange {
	layout := map[*publication.Table][]keyRange{}
	for _, table := range publication.Tables {
		entry, starts := m.Table(table.Name), m.Guildpipe.Ranges[table.Name]
		if entry == nil || len(starts) == 0 || len(starts) != len(entry.Shards) || starts[0] != "" {
			return nil
		}
		for i, shard := range entry.Shards {
			r := keyRange{from: starts[i], shard: shard}
			_, err := fmt.Sscanf(shard.Path[strings.LastIndexByte(shard.Path, '/')+1:], "%d", &r.number)
			if err != nil || r.number < 0 || shard.Path != publication.ShardPath(table, r.number) ||
				i > 0 && snowflake.Compare(starts[i-1], starts[i]) >= 0 {
				return nil
			}
			layout[table] = append(layout[table], r)
		}
	}
	return layout
}
