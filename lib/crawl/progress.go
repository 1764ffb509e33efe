package crawl

import (
	"math"
	"sync"
)

// progress estimates the share of a pass's pages that have been read.
type progress struct {
	mu                sync.Mutex
	done, left, shown float64
}

// step counts a page of j, which is now thought to have pages left. The share
// that it returns never falls.
func (p *progress) step(j *job, pages float64) float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	p.left, j.pages = p.left-j.pages+pages, pages
	p.shown = max(p.shown, math.Floor(1000*p.done/(p.done+max(p.left, 0))+1e-6)/1000)
	return p.shown
}

// drop takes what is left of j out of the estimate.
func (p *progress) drop(j *job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left, j.pages = p.left-j.pages, 0
}
