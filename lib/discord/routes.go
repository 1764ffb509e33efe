package discord

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"guildpipe/lib/snowflake"
)

// The most that Discord sends in one page.
const (
	GuildsPerPage   = 200
	MessagesPerPage = 100
	MembersPerPage  = 1000
	threadsPerPage  = 100
)

// object names a route. The first id is its major parameter.
func object(pattern string, ids ...snowflake.ID) route {
	r := route{name: pattern, path: pattern}
	for _, id := range ids {
		r.path = strings.Replace(r.path, "{}", url.PathEscape(string(id)), 1)
	}
	if len(ids) > 0 {
		r.major = ids[0]
	}
	return r
}

func array(pattern string, ids ...snowflake.ID) route {
	r := object(pattern, ids...)
	r.list = true
	return r
}

func (r route) page(limit int, after int64) route {
	r.path += fmt.Sprintf("?limit=%d&after=%d", limit, after)
	return r
}

// Self returns the bot's user.
func (c *Client) Self(ctx context.Context) (Reply, error) {
	return c.get(ctx, object("/users/@me"), nil)
}

// Application returns the bot's application, whose flags name its intents.
func (c *Client) Application(ctx context.Context) (Reply, error) {
	return c.get(ctx, object("/applications/@me"), nil)
}

// Gateway returns the Gateway's URL and what is left of the identify allowance.
func (c *Client) Gateway(ctx context.Context) (Reply, error) {
	return c.get(ctx, object("/gateway/bot"), nil)
}

// Guilds returns a page of the bot's guilds, in part.
func (c *Client) Guilds(ctx context.Context, after int64) (Reply, error) {
	return c.get(ctx, array("/users/@me/guilds").page(GuildsPerPage, after), nil)
}

// Guild returns a guild with its roles.
func (c *Client) Guild(ctx context.Context, guild snowflake.ID) (Reply, error) {
	return c.get(ctx, object("/guilds/{}", guild), nil)
}

// Channels returns a guild's channels, without threads or hidden channels.
func (c *Client) Channels(ctx context.Context, guild snowflake.ID) (Reply, error) {
	return c.get(ctx, array("/guilds/{}/channels", guild), nil)
}

// Channel returns one channel or thread.
func (c *Client) Channel(ctx context.Context, channel snowflake.ID) (Reply, error) {
	return c.get(ctx, object("/channels/{}", channel), nil)
}

// ActiveThreads returns an object whose threads are all that the bot can see.
func (c *Client) ActiveThreads(ctx context.Context, guild snowflake.ID) (Reply, error) {
	return c.get(ctx, object("/guilds/{}/threads/active", guild), nil)
}

// ThreadList is one of a channel's lists of archived threads.
type ThreadList string

// The lists. The first two page by archive time, and the last by thread id.
const (
	PublicThreads  ThreadList = "threads/archived/public"
	PrivateThreads ThreadList = "threads/archived/private"
	JoinedThreads  ThreadList = "users/@me/threads/archived/private"
)

// ArchivedThreads returns an object with threads, latest first, and has_more.
func (c *Client) ArchivedThreads(ctx context.Context, parent snowflake.ID, list ThreadList, before string) (Reply, error) {
	r := object("/channels/{}/"+string(list), parent)
	r.path += fmt.Sprintf("?limit=%d", threadsPerPage)
	if before != "" {
		r.path += "&before=" + url.QueryEscape(before)
	}
	return c.get(ctx, r, nil)
}

// Messages returns the oldest page of messages above an id, newest first. An
// urgent request goes ahead of others that wait for the overall rate.
func (c *Client) Messages(ctx context.Context, channel snowflake.ID, after int64, urgent bool, guard Guard) (Reply, error) {
	r := array("/channels/{}/messages", channel).page(MessagesPerPage, after)
	r.salvage, r.urgent = true, urgent
	return c.get(ctx, r, guard)
}

// Message returns one message.
func (c *Client) Message(ctx context.Context, channel, message snowflake.ID, guard Guard) (Reply, error) {
	return c.get(ctx, object("/channels/{}/messages/{}", channel, message), guard)
}

// Members returns a page of members, by user id. It needs the members intent.
func (c *Client) Members(ctx context.Context, guild snowflake.ID, after int64) (Reply, error) {
	return c.get(ctx, array("/guilds/{}/members", guild).page(MembersPerPage, after), nil)
}

// Member returns one member. It needs no intent.
func (c *Client) Member(ctx context.Context, guild, user snowflake.ID) (Reply, error) {
	return c.get(ctx, object("/guilds/{}/members/{}", guild, user), nil)
}
