package discord

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 5

// ErrForeignHost is a file, or a redirect, that lies outside Discord.
var ErrForeignHost = errors.New("the file is not on Discord's CDN")

// Download starts one GET of a file, without the token and without retries.
// The caller bounds it with ctx, and closes the body.
func (c *Client) Download(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !c.serves(request.URL) {
		return nil, ErrForeignHost
	}
	request.Header.Set("User-Agent", userAgent)
	client := http.Client{Transport: c.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !c.serves(next.URL) {
			return ErrForeignHost
		}
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	return response, withoutURL(err)
}

func (c *Client) serves(u *url.URL) bool {
	if u.User != nil {
		return false
	}
	host := strings.ToLower(u.Host)
	if u.Scheme == c.config.API.Scheme && host == strings.ToLower(c.config.API.Host) {
		return true
	}
	return u.Scheme == "https" && (host == "cdn.discordapp.com" || host == "media.discordapp.net")
}
