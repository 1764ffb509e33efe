package crawl

import (
	"math"
	"sync"
)

// urgentShare is the share of the measured work above which a channel's own rate
// limit, a tenth of the overall one, decides when the pass ends.
const urgentShare = 0.1

// progress estimates the share of a pass's pages that have been read.
type progress struct {
	mu         sync.Mutex
	done, left float64
	measured   float64 // the part of left that rests on pages read
	shown      float64
	known      bool // all gaps have been planned
}

func (p *progress) add(jobs []*job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, j := range jobs {
		p.left += j.pages
	}
}

// reveal says that there is now enough to go on.
func (p *progress) reveal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.known = true
}

// step counts a page of j, which is now thought to have pages left. The share
// that it returns never falls, and is 0 until it is known.
func (p *progress) step(j *job, pages float64) (share float64, urgent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	p.revise(j, pages)
	if p.known {
		p.shown = max(p.shown, math.Floor(1000*p.done/(p.done+max(p.left, 0))+1e-6)/1000)
	}
	return p.shown, pages > 1 && pages >= urgentShare*p.measured
}

// drop takes what is left of j out of the estimate.
func (p *progress) drop(j *job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.revise(j, 0)
}

func (p *progress) revise(j *job, pages float64) {
	if j.measured {
		p.measured -= j.pages
	}
	p.left += pages - j.pages
	p.measured += pages
	j.pages, j.measured = pages, true
}
