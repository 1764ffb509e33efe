package cmdline

import (
	"os"
	"runtime/debug"
)

// LimitHeap lowers the collector's soft limit, for a command whose SQLite
// connection holds much memory that the collector cannot see.
func LimitHeap(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}
