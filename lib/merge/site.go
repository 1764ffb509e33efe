package merge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"guildpipe/lib/publication"
)

const (
	// silenceLimit is how long a server may send nothing. A slow download has no other limit.
	silenceLimit = time.Minute
	attempts     = 3
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
	maxRedirects = 10
)

// site is a publication's folder on a web server.
type site struct {
	base    *url.URL // Its credentials and query go with every request.
	client  *http.Client
	silence time.Duration
}

func newSite(u *url.URL) *site {
	u.Host, u.Fragment = strings.ToLower(u.Host), ""
	u.Path = strings.TrimRight(strings.TrimSuffix(u.Path, "/"+publication.ManifestName), "/")
	return &site{base: u, silence: silenceLimit, client: &http.Client{
		// Some servers label a .gz file as a transfer encoding; its hash is that of the packed bytes.
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, MaxIdleConnsPerHost: fetchers},
		CheckRedirect: checkRedirect,
	}}
}

var errRedirect = errors.New("redirect refused")

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	next.Header.Del("Referer") // It would carry the address's query to another host.
	switch {
	case len(earlier) >= maxRedirects:
		return fmt.Errorf("%w: more than %d in a row", errRedirect, maxRedirects)
	case earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("%w: it leads from https to %s", errRedirect, next.URL.Scheme)
	}
	return nil
}

func (s *site) String() string {
	return (&url.URL{Scheme: s.base.Scheme, Host: s.base.Host, Path: s.base.Path}).String()
}

// passingError is a failure that another attempt may not meet.
type passingError struct {
	error
	wait time.Duration // what the server asked for
}

func (e passingError) Unwrap() error { return e.error }

func (s *site) open(ctx context.Context, name string) (io.ReadCloser, error) {
	address := *s.base
	address.Path, address.RawPath = address.Path+"/"+name, ""
	ctx, cancel := context.WithCancelCause(ctx)
	body := &download{cancel: cancel, silence: s.silence, timer: time.AfterFunc(s.silence, func() {
		cancel(fmt.Errorf("the server sent nothing for %s", s.silence))
	})}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, errors.Join(errors.Unwrap(err), body.Close())
	}
	request.Header.Set("User-Agent", "guildpipe-merge")
	request.Header.Set("Cache-Control", "no-cache") // Files keep their names when they change.
	response, err := s.client.Do(request)           //nolint:bodyclose // download.Close does.
	if err != nil {
		// The wrapper holds the whole address, secrets included.
		if err = fmt.Errorf("cannot be fetched: %w", errors.Unwrap(err)); !errors.Is(err, errRedirect) {
			err = passingError{error: err}
		}
		return nil, errors.Join(err, body.Close())
	}
	body.body = response.Body
	if err := statusError(response); err != nil {
		return nil, errors.Join(err, body.Close())
	}
	return body, nil
}

func statusError(response *http.Response) error {
	code := response.StatusCode
	err := fmt.Errorf("cannot be fetched: HTTP %d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusOK:
		return nil
	case code == http.StatusNotFound || code == http.StatusGone:
		return fmt.Errorf("%w (HTTP %d)", errMissing, code)
	case code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
		return passingError{err, time.Duration(seconds) * time.Second}
	}
	return err
}

// download is a response body that fails when the server falls silent.
type download struct {
	body    io.ReadCloser
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (d *download) Read(p []byte) (int, error) {
	d.timer.Reset(d.silence)
	n, err := d.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = passingError{error: err}
	}
	return n, err
}

func (d *download) Close() error {
	d.timer.Stop()
	defer d.cancel(nil)
	if d.body == nil {
		return nil
	}
	return d.body.Close()
}

// read hands one file to use, and starts over if the network or the server fails for a moment.
func read(ctx context.Context, from location, name string, use func(io.Reader) error) error {
	for attempt := 1; ; attempt++ {
		file, err := from.open(ctx, name)
		if err == nil {
			err = errors.Join(use(file), file.Close())
		}
		passing, ok := errors.AsType[passingError](err)
		if !ok || attempt == attempts || passing.wait > longestPause {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(passing.wait, firstPause<<(attempt-1))):
		}
	}
}
