package load

import (
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
)

// counts accounts for everything that came in: in is counted on arrival, and
// must equal the sum of the others.
type counts struct {
	in, stored, unchanged, excluded, rejected int
}

func (c *counts) applied(changed bool) {
	if changed {
		c.stored++
	} else {
		c.unchanged++
	}
}

func (c counts) String() string {
	return fmt.Sprintf("%s in = %s stored + %s unchanged + %s excluded + %s rejected", display.Count(c.in),
		display.Count(c.stored), display.Count(c.unchanged), display.Count(c.excluded), display.Count(c.rejected))
}

type tally struct {
	messages counts
	others   counts // guilds, channels, members, and lines that could not be read
	ignored  int    // records and events of unknown types
}

func (t tally) rejected() bool { return t.messages.rejected+t.others.rejected > 0 }

func (t tally) report(log *cmdline.Log, failures int) {
	if t.messages.in+t.others.in == 0 { // One short line, so that a source's error stays in view.
		log.Infof("nothing to store")
	} else {
		log.Infof("messages: %s", t.messages)
		log.Infof("others: %s", t.others)
	}
	if t.ignored > 0 {
		log.Infof("ignored %s of unknown types", display.Plural(t.ignored, "record"))
	}
	if failures > 0 {
		log.Warnf("recorded %s; query status says what to do", display.Plural(failures, "failure"))
	}
}

// progress is the bar on a terminal. It follows the source's own estimate.
type progress struct {
	out       io.Writer // nil if there is no terminal
	bar       *progressbar.ProgressBar
	estimated bool // the bar is no spinner
}

func (p *progress) show(done float64, messages int) {
	const steps = 1000
	if p.out == nil || messages == 0 {
		return
	}
	if p.bar == nil || done > 0 && !p.estimated {
		total := -1 // A spinner, until the source makes an estimate.
		if p.estimated = done > 0; p.estimated {
			total = steps
		}
		p.finish()
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(true), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
	}
	p.bar.Describe("load: " + display.Plural(messages, "message"))
	_ = p.bar.Set(min(int(done*steps), steps-1)) // A bar that cannot be drawn is no reason to stop.
}

func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
