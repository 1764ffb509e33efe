package desktop

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"guildpipe/lib/snowflake"
)

// request is what the URL of a cache entry says.
type request struct {
	path  string // without the query, which may hold what the user searched for
	route bool   // a page of the client, not a call of the API
	// guild is set if all that the reply holds is of that guild; for a route,
	// guild and channel are those that it shows.
	guild, channel snowflake.ID
}

var (
	// endpoints lists the replies that are read. No others are even decoded.
	endpoints = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^/api(?:/v\d+)?/(?:` +
			`channels/\d+(?:/messages(?:/\d+|/pins|/search)?|/pins|/threads/[a-z/]+)?` +
			`|guilds/(\d+)(?:/channels|/threads/active|/messages/search)?` +
			`|users/@me/(?:channels|guilds|mentions))$`)
	})
	routes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/channels/(\d+|@me)/(\d+)(?:/\d+)?$`) })
)

func parseRequest(address, apiHost string) (request, bool) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Host != apiHost && !isDiscord(u.Host)) {
		return request{}, false
	}
	if match := endpoints().FindStringSubmatch(u.Path); match != nil {
		return request{path: u.Path, guild: snowflake.ID(match[1])}, true
	}
	if match := routes().FindStringSubmatch(u.Path); match != nil {
		return request{path: u.Path, route: true, guild: snowflake.ID(match[1]), channel: snowflake.ID(match[2])}, true
	}
	return request{}, false
}

func isDiscord(host string) bool {
	host = strings.TrimPrefix(strings.TrimPrefix(host, "ptb."), "canary.")
	return slices.Contains([]string{"discord.com", "discordapp.com"}, host)
}
