package discordtest

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"guildpipe/lib/snowflake"
)

const apiPrefix = "/api/v10"

// Route names an endpoint, in statistics and faults.
type Route string

// The routes.
const (
	RouteUser           Route = "/users/@me"
	RouteApplication    Route = "/applications/@me"
	RouteGatewayBot     Route = "/gateway/bot"
	RouteGuilds         Route = "/users/@me/guilds"
	RouteGuild          Route = "/guilds/{guild}"
	RouteRoles          Route = "/guilds/{guild}/roles"
	RouteChannels       Route = "/guilds/{guild}/channels"
	RouteActiveThreads  Route = "/guilds/{guild}/threads/active"
	RouteMembers        Route = "/guilds/{guild}/members"
	RouteMember         Route = "/guilds/{guild}/members/{user}"
	RouteChannel        Route = "/channels/{channel}"
	RouteMessages       Route = "/channels/{channel}/messages"
	RouteMessage        Route = "/channels/{channel}/messages/{message}"
	RoutePublicThreads  Route = "/channels/{channel}/threads/archived/public"
	RoutePrivateThreads Route = "/channels/{channel}/threads/archived/private"
	RouteJoinedThreads  Route = "/channels/{channel}/users/@me/threads/archived/private"

	// RouteCDN and RouteGateway lie outside the API: no token, no rate limit.
	RouteCDN     Route = "/attachments/{channel}/{attachment}/{name}"
	RouteGateway Route = "/socket/"
)

// Discord's error codes.
const (
	CodeUnknownChannel     = 10003
	CodeUnknownGuild       = 10004
	CodeUnknownMember      = 10007
	CodeUnknownMessage     = 10008
	CodeMissingAccess      = 50001
	CodeMissingPermissions = 50013
	CodeWrongChannelType   = 50024
	CodeInvalidForm        = 50035
)

// endpoint builds a reply while the world is locked for reading.
type endpoint func(*http.Request) reply

type reply struct {
	status      int
	contentType string
	body        []byte
	messages    int // how many it holds
}

func ok(v any) reply { return reply{status: http.StatusOK, body: encode(v)} }

func refusal(status, code int) reply {
	text := map[int]string{
		CodeUnknownChannel: "Unknown Channel", CodeUnknownGuild: "Unknown Guild", CodeUnknownMember: "Unknown Member",
		CodeUnknownMessage: "Unknown Message", CodeMissingAccess: "Missing Access", CodeMissingPermissions: "Missing Permissions",
		CodeWrongChannelType: "Cannot execute action on this channel type", CodeInvalidForm: "Invalid Form Body",
	}[code]
	text = cmp.Or(text, strconv.Itoa(status)+": "+http.StatusText(status))
	return reply{status: status, body: encode(object{"message": text, "code": code})}
}

func missingAccess() reply { return refusal(http.StatusForbidden, CodeMissingAccess) }

func invalidForm() reply { return refusal(http.StatusBadRequest, CodeInvalidForm) }

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	for route, answer := range map[Route]endpoint{
		RouteUser:           s.currentUser,
		RouteApplication:    s.application,
		RouteGatewayBot:     s.gatewayBot,
		RouteGuilds:         s.listGuilds,
		RouteGuild:          s.inGuild(func(g *Guild, _ *http.Request) reply { return ok(g.object()) }),
		RouteRoles:          s.inGuild(func(g *Guild, _ *http.Request) reply { return ok(each(g.roles, (*Role).object)) }),
		RouteChannels:       s.inGuild((*Guild).listChannels),
		RouteActiveThreads:  s.inGuild(func(g *Guild, _ *http.Request) reply { return ok(threadList(activeThreads(g.channels), false)) }),
		RouteMembers:        s.inGuild((*Guild).listMembers),
		RouteMember:         s.inGuild((*Guild).getMember),
		RouteChannel:        s.inChannel(func(c *Channel, _ *http.Request) reply { return ok(c.object()) }),
		RouteMessages:       s.inChannel((*Channel).listMessages),
		RouteMessage:        s.inChannel((*Channel).getMessage),
		RoutePublicThreads:  s.inChannel(listArchived(RoutePublicThreads)),
		RoutePrivateThreads: s.inChannel(listArchived(RoutePrivateThreads)),
		RouteJoinedThreads:  s.inChannel(listArchived(RouteJoinedThreads)),
	} {
		mux.Handle("GET "+apiPrefix+string(route), s.serve(route, answer))
	}
	mux.Handle("GET "+string(RouteCDN), s.serve(RouteCDN, s.download))
	mux.HandleFunc("GET "+string(RouteGateway), s.serveGateway)
	mux.Handle("/", s.serve("unknown", func(*http.Request) reply { return refusal(http.StatusNotFound, 0) }))
	return mux
}

func (s *Server) inGuild(answer func(*Guild, *http.Request) reply) endpoint {
	return func(r *http.Request) reply {
		i := slices.IndexFunc(s.guilds, func(g *Guild) bool { return string(g.ID) == r.PathValue("guild") && !g.removed })
		switch {
		case i < 0:
			return refusal(http.StatusNotFound, CodeUnknownGuild)
		case s.guilds[i].outage:
			return refusal(http.StatusServiceUnavailable, 0)
		}
		return answer(s.guilds[i], r)
	}
}

func (s *Server) inChannel(answer func(*Channel, *http.Request) reply) endpoint {
	return func(r *http.Request) reply {
		c := s.channels[snowflake.ID(r.PathValue("channel"))]
		switch {
		case c == nil || c.deleted:
			return refusal(http.StatusNotFound, CodeUnknownChannel)
		case c.Guild.outage:
			return refusal(http.StatusServiceUnavailable, 0)
		case !c.visible():
			return missingAccess()
		}
		return answer(c, r)
	}
}

// number reads a whole number within bounds from the query.
func number(r *http.Request, name string, absent, least, most int64) (n int64, valid bool) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return absent, true
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && least <= n && n <= most
}

const highestID = 1<<63 - 1

func (s *Server) currentUser(*http.Request) reply {
	user := s.userObject(s.BotID, botName)
	user["mfa_enabled"], user["locale"] = false, "en-US"
	return ok(user)
}

func (s *Server) application(*http.Request) reply {
	flags := 0
	if !s.options.NoContentIntent {
		flags |= 1 << 19
	}
	if !s.options.NoMembersIntent {
		flags |= 1 << 15
	}
	return ok(object{
		"id": s.BotID, "name": botName, "icon": nil, "description": "", "type": nil, "verify_key": strings.Repeat("0", 64),
		"flags": flags, "flags_new": strconv.Itoa(flags), "redirect_uris": []string{}, "interactions_endpoint_url": nil,
		"role_connections_verification_url": nil, "owner": s.userObject(s.BotID, botName), "team": nil,
		"approximate_guild_count": len(s.guilds), "approximate_user_install_count": 0,
		"approximate_user_authorization_count": 0, "explicit_content_filter": 0, "eligible_oauth2_scopes": []string{},
	})
}

func (s *Server) gatewayBot(*http.Request) reply {
	return ok(object{"url": s.socketURL("new"), "shards": 1, "session_start_limit": object{
		"total": 1000, "remaining": max(0, 1000-len(s.sessions)), "reset_after": 86_400_000, "max_concurrency": 1,
	}})
}

func (s *Server) joined() []*Guild {
	return filter(s.guilds, func(g *Guild) bool { return !g.removed })
}

func (s *Server) listGuilds(r *http.Request) reply {
	limit, limitOK := number(r, "limit", 200, 1, 200)
	after, afterOK := number(r, "after", 0, 0, highestID)
	if !limitOK || !afterOK {
		return invalidForm()
	}
	guilds := filter(s.joined(), func(g *Guild) bool { return g.ID.Int() > after })
	return ok(each(guilds[:min(len(guilds), int(limit))], (*Guild).partialObject))
}

func (g *Guild) listChannels(*http.Request) reply {
	return ok(each(filter(g.listed(), func(c *Channel) bool { return g.s.options.ListHidden || c.visible() }), (*Channel).object))
}

func (g *Guild) listMembers(r *http.Request) reply {
	limit, limitOK := number(r, "limit", 1, 1, 1000)
	after, afterOK := number(r, "after", 0, 0, highestID)
	switch {
	case g.s.options.NoMembersIntent:
		return missingAccess()
	case !limitOK || !afterOK:
		return invalidForm()
	}
	members := filter(g.members, func(m *Member) bool { return m.ID.Int() > after })
	return ok(each(members[:min(len(members), pageSize(int(limit), g.s.options.MemberPage))], (*Member).object))
}

func (g *Guild) getMember(r *http.Request) reply {
	i, found := g.findMember(snowflake.ID(r.PathValue("user")))
	if !found {
		return refusal(http.StatusNotFound, CodeUnknownMember)
	}
	return ok(g.members[i].object())
}

func (c *Channel) listMessages(r *http.Request) reply {
	ids, valid := c.page(r)
	switch {
	case !valid:
		return invalidForm()
	case !c.botMay(c.entry()):
		return missingAccess()
	case !c.botMay(History):
		ids = nil
	}
	ids = slices.Clone(ids)
	slices.Reverse(ids)
	v := c.s.restView()
	body := appendList(make([]byte, 0, 1200*len(ids)), ids, func(b []byte, id int64) []byte { return c.message(id).appendJSON(b, v) })
	return reply{status: http.StatusOK, body: body, messages: len(ids)}
}

// page returns the ids that a request for messages selects, ascending.
func (c *Channel) page(r *http.Request) (ids []int64, valid bool) {
	limit, valid := number(r, "limit", 50, 1, 100)
	cursors := filter([]string{"after", "before", "around"}, r.URL.Query().Has)
	name := append(cursors, "before")[0]
	cursor, cursorOK := number(r, name, highestID, 0, highestID)
	if !valid || !cursorOK || len(cursors) > 1 {
		return nil, false
	}
	size := pageSize(int(limit), c.s.options.MessagePage)
	start, found := slices.BinarySearch(c.ids, cursor)
	switch {
	case name == "before":
		start -= size
	case name == "around":
		start -= size / 2
	case found:
		start++
	}
	return c.ids[max(start, 0):min(start+size, len(c.ids))], true
}

func (c *Channel) getMessage(r *http.Request) reply {
	if !c.readable() {
		return missingAccess()
	}
	m := c.find(snowflake.ID(r.PathValue("message")).Int())
	if m == nil {
		return refusal(http.StatusNotFound, CodeUnknownMessage)
	}
	return reply{status: http.StatusOK, body: m.appendJSON(nil, c.s.restView()), messages: 1}
}

// listArchived answers one of the three lists of archived threads.
func listArchived(route Route) func(*Channel, *http.Request) reply {
	private, joined := route != RoutePublicThreads, route == RouteJoinedThreads
	return func(c *Channel, r *http.Request) reply {
		order := func(t *Channel) int64 { return t.archivedAt.UnixMicro() }
		before, beforeOK := microsecondCursor(r)
		if joined {
			order = func(t *Channel) int64 { return t.ID.Int() }
			before, beforeOK = number(r, "before", highestID, 0, highestID)
		}
		limit, limitOK := number(r, "limit", 50, 2, 100)
		switch {
		case !c.Type.holdsThreads() || private && c.Type != Text:
			return refusal(http.StatusBadRequest, CodeWrongChannelType)
		case !c.botMay(History) || route == RoutePrivateThreads && !c.botMay(ManageThreads):
			return missingAccess()
		case !beforeOK || !limitOK:
			return invalidForm()
		}
		threads := filter(c.children, func(t *Channel) bool {
			return t.archived && !t.deleted && (t.Type == PrivateThread) == private && (t.joined || !joined) && order(t) < before
		})
		slices.SortFunc(threads, func(a, b *Channel) int { return cmp.Or(cmp.Compare(order(b), order(a)), newestFirst(a, b)) })
		size := min(len(threads), pageSize(int(limit), c.s.options.ThreadPage))
		return ok(threadList(threads[:size], size < len(threads)))
	}
}

func microsecondCursor(r *http.Request) (before int64, valid bool) {
	text := r.URL.Query().Get("before")
	if text == "" {
		return highestID, true
	}
	t, err := time.Parse(time.RFC3339Nano, text)
	return t.UnixMicro(), err == nil
}
