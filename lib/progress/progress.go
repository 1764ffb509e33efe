// Package progress reports on stderr how far a batch of messages has come, and which of them failed.
package progress

import (
	"time"

	"github.com/schollz/progressbar/v3"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/snowflake"
)

// namedFailures is how many messages a run names on stderr.
const namedFailures = 10

// Reporter is the log of one run.
type Reporter struct {
	*cmdline.Log
	bar      *progressbar.ProgressBar
	failures int
}

// Failed counts a message that failed, and names it if it is among the first.
func (r *Reporter) Failed(id snowflake.ID, cause error) {
	if r.failures++; r.failures <= namedFailures {
		r.Warnf("message %s: %v", id, cause)
	}
}

// Show shows a count on a terminal. A total of -1 is not known. The next line of the log erases it.
func (r *Reporter) Show(done, total int) {
	out := r.Terminal()
	if out == nil || total == 0 {
		return
	}
	if r.bar == nil {
		r.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(20), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetDescription("messages"))
	}
	_ = r.bar.Set(done) // It fails only past the total, when work has arrived meanwhile.
}

// Finish counts the failures that were not named, and returns the outcome of a run that ended with err.
func (r *Reporter) Finish(err error) error {
	if r.failures > namedFailures {
		r.Warnf("and %s more; query status lists them", display.Count(r.failures-namedFailures))
	}
	return cmdline.Finish(r.failures > 0, err)
}
