package gateway

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// identifyReserve is the part of Discord's daily allowance that is never used.
// Discord resets the token of a bot that spends it all, and other programs may
// share the bot.
const identifyReserve = 50

// entrance reads the reply to GET /gateway/bot, and returns where to identify.
func (c *client) entrance(body string) (string, error) {
	limit := gjson.Get(body, "session_start_limit")
	if left := limit.Get("remaining"); left.Exists() && left.Int() <= identifyReserve {
		reset := time.Duration(min(limit.Get("reset_after").Int(), (24*time.Hour).Milliseconds())) * time.Millisecond
		c.pacer.holdIdentifies(time.Now().Add(reset))
		return "", fmt.Errorf("the bot may start only %d more Gateway sessions today, and would lose its token at none; look for another program that reconnects in a loop", left.Int())
	}
	named := gjson.Get(body, "url").Str
	if named == "" {
		return "", errors.New("the API named no Gateway URL")
	}
	address, err := trusted(c.API, named)
	if err != nil {
		return "", &FatalError{err}
	}
	return address, nil
}

// trusted returns the URL to dial for one that a server named. The token is
// sent there, so it must be Discord's own over TLS, or on the API's host and
// no less secure than the API.
func trusted(api *url.URL, named string) (string, error) {
	u, err := url.Parse(named)
	if err != nil {
		return "", errors.New("the Gateway's URL is malformed; check --api-url")
	}
	host := strings.ToLower(u.Hostname())
	discords := u.Scheme == "wss" && strings.HasSuffix(host, ".discord.gg")
	besideAPI := host == strings.ToLower(api.Hostname()) && (u.Scheme == "wss" || u.Scheme == "ws" && api.Scheme == "http")
	if !discords && !besideAPI {
		return "", fmt.Errorf("will not send the token to the Gateway at %q, which is neither Discord's nor on the API's host with its level of security; check --api-url", u.Scheme+"://"+u.Host)
	}
	query := u.Query()
	query.Set("v", "10")
	query.Set("encoding", "json")
	query.Del("compress")
	u.RawQuery, u.User, u.Fragment = query.Encode(), nil, ""
	return u.String(), nil
}
