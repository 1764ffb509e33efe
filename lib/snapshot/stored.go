package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/tidwall/gjson"

	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
)

// errDamaged means that a shard which seemed intact is not.
var errDamaged = errors.New("a shard is damaged")

// storedLines reads a published shard key by key, one line ahead.
type storedLines struct {
	key  snowflake.ID
	more bool
	err  error

	table       *publication.Table
	line, group []byte
	next        func() ([]byte, bool)
	stop        func()
}

// read opens a shard.
func (f *folder) read(table *publication.Table, shard publication.Shard) *storedLines {
	s := &storedLines{table: table}
	s.next, s.stop = iter.Pull(func(yield func([]byte) bool) {
		data, err := f.root.ReadFile(shard.Path)
		if err == nil && digest(data) != shard.SHA256 {
			err = errors.New("its hash is not the manifest's")
		}
		if err == nil {
			err = publication.File{Table: table, Shard: shard, Counted: true}.Lines(bytes.NewReader(data), func(line []byte) error {
				if !yield(line) {
					return errors.New("it was abandoned")
				}
				return nil
			})
		}
		if err != nil {
			s.err = fmt.Errorf("%w: %s: %w", errDamaged, shard.Path, err)
		}
	})
	s.advance()
	return s
}

func (s *storedLines) advance() {
	if s.line, s.more = s.next(); s.more {
		s.key = s.table.ShardKey(gjson.GetBytes(s.line, s.table.ShardBy).Str)
	}
}

// take returns the lines of the current key, valid until the next call, and moves on.
func (s *storedLines) take() []byte {
	s.group = s.group[:0]
	for key := s.key; s.more && s.key == key; s.advance() {
		s.group = append(s.group, s.line...)
	}
	return s.group
}
