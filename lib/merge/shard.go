package merge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"guildpipe/lib/archive/merged"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// A batch ends at whichever limit comes first.
const (
	batchRows  = 1024
	batchBytes = 1536 << 10
)

// shardReader decodes one shard on a goroutine of its own, since the archive's
// writer is the bottleneck. Only file and batches may be used until batches is closed.
type shardReader struct {
	file    publication.File
	batches chan []merged.Incoming // the new and changed rows

	err     error
	count   int64         // of all its lines
	lines   []merged.Line // every row taken, changed or not
	skipped map[snowflake.ID]int64

	gate    merged.Gate
	decoder *publication.Decoder
	earlier map[uint64]listing // rows of the shard's last version that have not turned up
	batch   []merged.Incoming
	size    int
}

// listing is a line, and how often a shard holds it.
type listing struct {
	key   merged.Key
	count int
}

func startReader(ctx context.Context, f publication.File, staged stagedShard, earlier []merged.Line, gate merged.Gate) *shardReader {
	r := &shardReader{
		file: f, batches: make(chan []merged.Incoming, 1), skipped: map[snowflake.ID]int64{}, gate: gate,
		decoder: f.Table.NewDecoder(f.Table.Unknown(f.Columns)), earlier: make(map[uint64]listing, len(earlier)),
	}
	go func() {
		defer close(r.batches)
		for _, line := range earlier {
			r.earlier[line.Digest] = listing{line.Key, r.earlier[line.Digest].count + 1}
		}
		err := f.Lines(staged.reader(), func(line []byte) error {
			if err := r.take(line); err != nil || len(r.batch) < batchRows && r.size < batchBytes {
				return cmp.Or(err, ctx.Err())
			}
			return r.send(ctx)
		})
		if err != nil {
			r.err = fmt.Errorf("%s %w", f.Path, err)
			return
		}
		r.err = r.send(ctx)
	}()
	return r
}

func (r *shardReader) take(line []byte) error {
	r.count++
	digest := xxhash.Sum64(line)
	if known := r.earlier[digest]; known.count > 0 {
		r.earlier[digest] = listing{known.key, known.count - 1}
		r.remember(digest, known.key)
		return nil
	}
	row, err := r.decoder.Decode(line)
	if err != nil || row.Values == nil || !merged.Takes(row.Table) || r.gate.Direct(row) {
		return err
	}
	incoming, err := r.gate.Prepare(row)
	if err != nil {
		return err
	}
	if row.Table.Index("channel_id") >= 0 && !r.gate.Admits(row.ID("channel_id")) {
		r.skipped[snowflake.ID(strings.Clone(row.Text("channel_id")))]++
		return nil
	}
	r.remember(digest, incoming.Key)
	r.batch, r.size = append(r.batch, incoming), r.size+len(line)
	return nil
}

// remember keeps memory bounded. Only a discrawl shard can pass the limit, and
// since that withdraws nothing, a short list just saves less work next time.
func (r *shardReader) remember(digest uint64, key merged.Key) {
	if len(r.lines) < publication.MaxShardRows {
		r.lines = append(r.lines, merged.Line{Digest: digest, Key: key})
	}
}

func (r *shardReader) send(ctx context.Context) error {
	if len(r.batch) == 0 {
		return nil
	}
	select {
	case r.batches <- r.batch:
		r.batch, r.size = make([]merged.Incoming, 0, len(r.batch)), 0
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// dropped returns a key for each line that the shard held before and holds no longer.
func (r *shardReader) dropped() []merged.Key {
	var keys []merged.Key
	for _, known := range r.earlier {
		for range known.count {
			keys = append(keys, known.key)
		}
	}
	return keys
}

func (r *shardReader) record(sha256 string) merged.Shard {
	return merged.Shard{
		Name: r.file.Name(), Table: r.file.Table.Name, SHA256: sha256, Rows: r.file.Rows,
		Skipped: slices.Sorted(maps.Keys(r.skipped)),
	}
}
