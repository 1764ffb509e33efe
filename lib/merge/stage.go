package merge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"guildpipe/lib/publication"
)

// fetchers is how many shards are fetched at once.
const fetchers = 4

var errMismatch = errors.New("does not match the manifest")

// stage holds verified copies of shards. What is applied is then what was
// checked, and the write lock never waits for a network or a slow disk.
//
// Its files have no names, so even a killed merge leaves nothing behind.
type stage struct {
	dir    string
	files  [fetchers]*os.File
	mu     sync.Mutex
	copies map[publication.Shard]stagedShard
}

type stagedShard struct {
	file         *os.File
	offset, size int64
	sha256       string
}

func (s stagedShard) reader() io.Reader { return io.NewSectionReader(s.file, s.offset, s.size) }

// newStage stages beside the archive where it can: the temporary folder may be in memory.
func newStage(archivePath string) *stage {
	s := &stage{dir: filepath.Dir(archivePath), copies: map[publication.Shard]stagedShard{}}
	if _, err := os.Stat(s.dir); err != nil {
		s.dir = os.TempDir()
	}
	return s
}

func (s *stage) get(f publication.File) (stagedShard, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	staged, ok := s.copies[f.Shard]
	return staged, ok
}

// dropUnhashed forgets the copies that a newer manifest could not tell from newer ones.
func (s *stage) dropUnhashed() {
	for shard := range s.copies {
		if shard.SHA256 == "" {
			delete(s.copies, shard)
		}
	}
}

func (s *stage) close() {
	for _, file := range s.files {
		if file != nil {
			_ = file.Close() // Nothing in it is needed again.
		}
	}
}

// fetch copies and verifies those of the shards that are not staged yet.
func (s *stage) fetch(ctx context.Context, from location, shards []publication.File) error {
	work := make(chan publication.File, len(shards))
	for _, f := range shards {
		if _, ok := s.get(f); !ok {
			work <- f
		}
	}
	close(work)
	group, ctx := errgroup.WithContext(ctx)
	for i := range min(fetchers, len(work)) {
		group.Go(func() (err error) {
			if s.files[i] == nil {
				if s.files[i], err = namelessFile(s.dir); err != nil {
					return err
				}
			}
			for f := range work {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := read(ctx, from, f.Path, func(in io.Reader) error { return s.add(s.files[i], f, in) }); err != nil {
					return fmt.Errorf("%s %w", f.Path, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func namelessFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".merge-*")
	if err != nil {
		return nil, fmt.Errorf("cannot stage shards: %w; merge needs to write in %s", err, dir)
	}
	return file, os.Remove(file.Name())
}

func (s *stage) add(file *os.File, f publication.File, in io.Reader) error {
	offset, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	limit := cmp.Or(f.Size, publication.MaxShard)
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, hash), io.LimitReader(in, limit+1))
	sum := hex.EncodeToString(hash.Sum(nil))
	switch {
	case err != nil:
		return fmt.Errorf("cannot be copied: %w", err)
	case size > publication.MaxShard:
		return fmt.Errorf("is over the limit of %d GiB", publication.MaxShard>>30)
	case size > limit:
		return fmt.Errorf("%w: its size is over the %d bytes listed", errMismatch, f.Size)
	case size < f.Size:
		return fmt.Errorf("%w: it is short, with a size of %d bytes for %d", errMismatch, size, f.Size)
	case f.SHA256 != "" && sum != f.SHA256:
		return fmt.Errorf("%w: its sha256 hash differs, so it is damaged or was replaced", errMismatch)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copies[f.Shard] = stagedShard{file, offset, size, sum}
	return nil
}

func (s *stage) holds(shards []publication.File) bool {
	return !slices.ContainsFunc(shards, func(f publication.File) bool {
		_, ok := s.get(f)
		return !ok
	})
}
