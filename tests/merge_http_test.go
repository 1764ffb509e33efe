package tests

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"guildpipe/lib/pipetest"
)

// mergeSite serves a source's folder under /pub.
type mergeSite struct {
	url       string
	mu        sync.Mutex
	requested []string
}

// mergeServe starts a site. intercept, if set, returns true for a request that it has answered.
func mergeServe(s *mergeSource, intercept func(w http.ResponseWriter, r *http.Request) bool) *mergeSite {
	site := &mergeSite{}
	files := http.StripPrefix("/pub", http.FileServer(http.Dir(s.dir)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		site.mu.Lock()
		site.requested = append(site.requested, strings.TrimPrefix(r.URL.Path, "/pub/"))
		site.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			files.ServeHTTP(w, r)
		}
	}))
	s.e.T.Cleanup(server.Close)
	site.url = server.URL + "/pub"
	return site
}

// take returns the files requested since the last call, sorted.
func (s *mergeSite) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requested := slices.Sorted(slices.Values(s.requested))
	s.requested = nil
	return requested
}

func TestMergeFetchesChangedShardsOnly(t *testing.T) {
	t.Parallel()
	e, s := mergeWithUpdate(t)
	site := mergeServe(s.write(), func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, ".gz") {
			w.Header().Set("Content-Encoding", "gzip") // As some hosts label any .gz file.
		}
		return false
	})
	e.Run("merge", site.url).OK().Quiet()
	site.take()
	s.rows["messages"][2] = mergeMessage(103, "11", "edited")
	s.write()
	e.Run("merge", site.url+"/manifest.json").OK()
	mergeFinds(e, "edited", "103")

	defer e.HoldWriteLock()() // With nothing new, merge does not wait for a writer.
	e.Run("merge", site.url+"/").OK()
	if got := site.take(); !slices.Equal(got, []string{"manifest.json", "manifest.json", mergeLastShard}) {
		t.Errorf("fetched %v", got)
	}
}

func TestMergeRereadsTheManifestOnce(t *testing.T) {
	t.Parallel()
	e, s := mergeWithUpdate(t)
	stale, err := os.ReadFile(s.path("manifest.json"))
	s.must(err)
	s.write()
	var staleReplies atomic.Int32
	site := mergeServe(s, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "manifest.json") || staleReplies.Add(-1) < 0 {
			return false
		}
		_, _ = w.Write(stale)
		return true
	})
	reader := e.Another()
	staleReplies.Store(3)
	reader.Run("merge", site.url).Exit(1).Says("does not match the manifest")
	if left := staleReplies.Load(); left != 1 {
		t.Fatalf("read the manifest %d times", 3-left)
	}
	reader.Run("merge", site.url).OK().Quiet()
	mergeFinds(reader, "fourth", "103")
}

func TestMergeHoldsNoLockWhileItWaitsAndStopsCleanly(t *testing.T) {
	t.Parallel()
	e, s := mergeWithUpdate(t)
	var stalled atomic.Bool
	site := mergeServe(s.write(), func(_ http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, mergeLastShard) {
			return false
		}
		stalled.Store(true)
		<-r.Context().Done()
		return true
	})
	before := mergeWhole(e)
	running := e.Start(pipetest.Cmd("merge", site.url))
	running.Eventually("the request for the last shard", stalled.Load)
	e.HoldWriteLock()()
	running.Stop().Exit(130)
	mergeSame(e, "an interrupted merge wrote", mergeWhole(e), before)
}

func TestMergeOutlastsPassingFaultsAndNamesLastingOnes(t *testing.T) {
	t.Parallel()
	e, s := mergeWithUpdate(t)
	var status, faults atomic.Int32
	site := mergeServe(s.write(), func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, mergeLastShard) || faults.Add(-1) < 0 {
			return false
		}
		w.Header().Set("Content-Length", "100") // A 200 is then cut short.
		w.WriteHeader(int(status.Load()))
		return true
	})
	for code, says := range map[int32]string{404: "is missing", 403: "HTTP 403", 503: "HTTP 503"} {
		status.Store(code)
		faults.Store(100)
		e.Run("merge", site.url).Exit(1).Says(mergeLastShard, says, "nothing was merged")
	}
	e.Expect("first", `SELECT content FROM messages`)
	for _, code := range []int32{502, 200} {
		status.Store(code)
		faults.Store(1)
		e.Another().Run("merge", site.url).OK().Quiet()
	}
}

func TestMergeSendsCredentialsButNeverKeepsOrPrintsThem(t *testing.T) {
	t.Parallel()
	e := pipetest.New(t)
	site := mergeServe(mergeDiscrawl(e, 7).write(), func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == "zebra" && r.URL.Query().Get("key") == "zebra" {
			return false
		}
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	address := strings.Replace(site.url, "//", "//me:zebra@", 1)
	printed := e.Run("merge", address+"?key=zebras").Exit(1).Says("401").Stderr + e.Run("merge", "--verbose", address+"?key=zebra").OK().Stderr
	if strings.Contains(printed, "zebra") {
		t.Errorf("printed a secret: %s", printed)
	}
	mergeNowhere(e, "zebra")
	e.Run("merge", "--forget", site.url+"/").OK()
}
