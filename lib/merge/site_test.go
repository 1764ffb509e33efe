package merge

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

func siteAt(t *testing.T, server *httptest.Server) *site {
	t.Cleanup(server.Close)
	u, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(u)
	s.client.Transport = server.Client().Transport
	return s
}

func TestASilentServerEndsTheDownload(t *testing.T) {
	t.Parallel()
	s := siteAt(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})))
	s.silence = 50 * time.Millisecond
	err := read(t.Context(), s, "shard", func(in io.Reader) error {
		_, err := io.ReadAll(in)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "sent nothing") {
		t.Errorf("got %v", err)
	}
}

func TestARedirectMayNotLeaveHTTPS(t *testing.T) {
	t.Parallel()
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer plain.Close()
	s := siteAt(t, httptest.NewTLSServer(http.RedirectHandler(plain.URL, http.StatusFound)))
	if _, err := s.open(t.Context(), "shard"); !errors.Is(err, errRedirect) {
		t.Errorf("got %v", err)
	}
}

func TestALocationHasOneNameHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	dir, err := newFolder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for want, spellings := range map[string][]string{
		"https://localhost/a%20b": {"https://localhost/a b", "HTTPS://me:secret@LocalHost/a%20b/manifest.json?key=1#top", "https://localhost/a%20b//"},
		dir.String():              {dir.String() + "/", dir.String() + "/./manifest.json", "file://" + dir.String()},
	} {
		for _, spelling := range spellings {
			if got, err := locate(spelling); err != nil || got.String() != want {
				t.Errorf("%s is %v (%v), want %s", spelling, got, err, want)
			}
		}
	}
}
