package tail

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"guildpipe/lib/snowflake"
)

// tally counts the unfinished events of each channel.
type tally struct {
	mu     sync.Mutex
	counts map[snowflake.ID]int
}

// add changes a channel's count, and returns it.
func (t *tally) add(id snowflake.ID, n int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n += t.counts[id]; n == 0 {
		delete(t.counts, id)
		return 0
	}
	if t.counts == nil {
		t.counts = map[snowflake.ID]int{}
	}
	t.counts[snowflake.ID(strings.Clone(string(id)))] = n
	return n
}

func (t *tally) channels() []snowflake.ID {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.counts))
}
