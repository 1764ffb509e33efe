package discordtest

import (
	"fmt"
	"hash/crc32"
	"math"
	"net/http"
	"strconv"
	"time"
)

// Requests a second under Options.RateLimit.
const (
	BucketLimit = 5
	GlobalLimit = 50
)

// Scope says whose limit a 429 is about.
type Scope string

// The scopes of a 429.
const (
	UserScope   Scope = "user"
	GlobalScope Scope = "global"
)

// window counts the requests in the second that began with the first of them.
type window struct {
	ends time.Time
	used int
}

func (t *traffic) window(key string, now time.Time) *window {
	if t.windows == nil {
		t.windows = map[string]*window{}
	}
	if w := t.windows[key]; w == nil || !now.Before(w.ends) {
		t.windows[key] = &window{ends: now.Add(time.Second)}
	}
	return t.windows[key]
}

func (s *Server) limit(route Route, w http.ResponseWriter, r *http.Request) (out reply, refused bool) {
	t := &s.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	global := t.window("", now)
	if global.used++; global.used > GlobalLimit {
		t.stats.RateLimited++
		return tooManyRequests(w, GlobalScope, global.ends.Sub(now)), true
	}
	bucket := t.window(string(route)+r.PathValue("channel")+r.PathValue("guild"), now)
	bucket.used++
	header := w.Header()
	header.Set("X-RateLimit-Bucket", fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(route))))
	header.Set("X-RateLimit-Limit", strconv.Itoa(BucketLimit))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(max(0, BucketLimit-bucket.used)))
	header.Set("X-RateLimit-Reset", fmt.Sprintf("%.3f", float64(bucket.ends.UnixMilli()+1)/1000))
	header.Set("X-RateLimit-Reset-After", fmt.Sprintf("%.3f", seconds(bucket.ends.Sub(now))))
	if bucket.used > BucketLimit {
		t.stats.RateLimited++
		return tooManyRequests(w, UserScope, bucket.ends.Sub(now)), true
	}
	return reply{}, false
}

// seconds rounds up to a millisecond, so that a client who waits is never early.
func seconds(d time.Duration) float64 { return math.Ceil(d.Seconds()*1000) / 1000 }

func tooManyRequests(w http.ResponseWriter, scope Scope, wait time.Duration) reply {
	w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	w.Header().Set("X-RateLimit-Scope", string(scope))
	if scope == GlobalScope {
		w.Header().Set("X-RateLimit-Global", "true")
	}
	return reply{status: http.StatusTooManyRequests, body: encode(object{
		"message": "You are being rate limited.", "retry_after": seconds(wait), "global": scope == GlobalScope,
	})}
}
