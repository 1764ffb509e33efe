package discordtest

import (
	"slices"

	"guildpipe/lib/snowflake"
)

// Guild is a server that the bot has joined.
type Guild struct {
	ID       snowflake.ID
	Everyone *Role   // starts with Read
	BotRole  *Role   // starts with ManageThreads
	Owner    *Member // writes the messages that name no author
	Bot      *Member

	s        *Server
	name     string
	roles    []*Role
	members  []*Member  // by id
	channels []*Channel // threads and deleted ones too
	removed  bool
	outage   bool
}

// Role is a role of a guild.
type Role struct {
	ID snowflake.ID

	guild       *Guild
	name        string
	permissions Permission
}

// AddGuild makes a guild with an owner, the bot and no channels.
func (s *Server) AddGuild(name string) *Guild {
	defer s.lock()()
	g := s.addGuild(name)
	s.dispatch(g, intentGuilds, "GUILD_CREATE", g.gatewayObject())
	return g
}

func (s *Server) addGuild(name string) *Guild {
	g := &Guild{ID: s.oldID(), s: s, name: name}
	g.Everyone = g.addRole(g.ID, "@everyone", Read)
	g.BotRole = g.addRole(s.oldID(), "Archivist", ManageThreads)
	g.Bot = g.addMember(s.BotID, botName)
	g.Bot.roles = []*Role{g.BotRole}
	g.Owner = g.addMember(s.oldID(), "owner")
	s.guilds = append(s.guilds, g)
	return g
}

// Rename changes the guild's name.
func (g *Guild) Rename(name string) { g.change(func() { g.name = name }) }

func (g *Guild) change(change func()) {
	defer g.s.lock()()
	change()
	g.s.dispatch(g, intentGuilds, "GUILD_UPDATE", g.object())
}

// RemoveBot kicks the bot: the guild is no longer listed and answers Unknown Guild.
func (g *Guild) RemoveBot() {
	defer g.s.lock()()
	g.s.dispatch(g, intentGuilds, "GUILD_DELETE", object{"id": g.ID})
	g.removed = true
}

// BeginOutage makes the guild unavailable: REST answers 503 and the Gateway is quiet.
func (g *Guild) BeginOutage() {
	defer g.s.lock()()
	g.s.dispatch(g, intentGuilds, "GUILD_DELETE", g.stub())
	g.outage = true
}

// Restore ends an outage, or invites a removed bot again.
func (g *Guild) Restore() {
	defer g.s.lock()()
	g.removed, g.outage = false, false
	g.s.dispatch(g, intentGuilds, "GUILD_CREATE", g.gatewayObject())
}

// AddRole makes a role.
func (g *Guild) AddRole(name string, p Permission) *Role {
	defer g.s.lock()()
	r := g.addRole(g.s.oldID(), name, p)
	g.s.dispatch(g, intentGuilds, "GUILD_ROLE_CREATE", object{"guild_id": g.ID, "role": r.object()})
	return r
}

func (g *Guild) addRole(id snowflake.ID, name string, p Permission) *Role {
	r := &Role{ID: id, guild: g, name: name, permissions: p}
	g.roles = append(g.roles, r)
	return r
}

// SetPermissions replaces the role's permissions.
func (r *Role) SetPermissions(p Permission) {
	g := r.guild
	g.changeAccess(nil, func() {
		r.permissions = p
		g.s.dispatch(g, intentGuilds, "GUILD_ROLE_UPDATE", object{"guild_id": g.ID, "role": r.object()})
	})
}

// Delete removes the role from the guild, its members and its channels.
func (r *Role) Delete() {
	g := r.guild
	g.changeAccess(nil, func() {
		same := func(other *Role) bool { return other == r }
		g.roles = slices.DeleteFunc(g.roles, same)
		for _, m := range g.members {
			m.roles = slices.DeleteFunc(m.roles, same)
		}
		for _, c := range g.channels {
			c.removeOverwrite(r.ID)
		}
		g.s.dispatch(g, intentGuilds, "GUILD_ROLE_DELETE", object{"guild_id": g.ID, "role_id": r.ID})
	})
}

// changeAccess makes a change, then dispatches an update of the changed
// channel, if any, and of each one that the bot gained or lost sight of.
func (g *Guild) changeAccess(changed *Channel, change func()) {
	defer g.s.lock()()
	before := map[*Channel]bool{}
	for _, c := range g.listed() {
		before[c] = c.visible()
	}
	change()
	if changed != nil {
		changed.announce("UPDATE")
	}
	for _, c := range g.listed() {
		if before[c] == c.visible() {
			continue
		}
		if c != changed && !g.s.options.ListHidden {
			c.announce("UPDATE")
		}
		if active := activeThreads(c.children); len(active) > 0 {
			list := threadList(active, false)
			list["guild_id"], list["channel_ids"] = g.ID, []snowflake.ID{c.ID}
			delete(list, "has_more")
			g.s.dispatch(g, intentGuilds, "THREAD_LIST_SYNC", list)
		}
	}
}

// listed returns the channels that exist, without threads.
func (g *Guild) listed() []*Channel {
	return filter(g.channels, func(c *Channel) bool { return !c.deleted && !c.Type.isThread() })
}

func (r *Role) object() object {
	return object{
		"id": r.ID, "name": r.name, "permissions": r.permissions.String(), "position": slices.Index(r.guild.roles, r),
		"color": 0, "colors": object{"primary_color": 0, "secondary_color": nil, "tertiary_color": nil},
		"hoist": false, "managed": r == r.guild.BotRole, "mentionable": false, "icon": nil, "unicode_emoji": nil, "flags": 0,
	}
}

func (g *Guild) stub() object { return object{"id": g.ID, "unavailable": true} }

func (g *Guild) partialObject() object {
	return object{
		"id": g.ID, "name": g.name, "icon": nil, "banner": nil, "owner": false,
		"permissions": g.permissions(g.Bot).String(), "features": []string{},
	}
}

func (g *Guild) object() object {
	o := object{
		"id": g.ID, "name": g.name, "owner_id": g.Owner.ID, "roles": each(g.roles, (*Role).object),
		"nsfw": false, "nsfw_level": 0, "region": "deprecated", "preferred_locale": "en-US",
		"features": []string{}, "emojis": []object{}, "stickers": []object{}, "afk_timeout": 300,
		"widget_enabled": false, "premium_progress_bar_enabled": false,
		"max_members": 500000, "max_stage_video_channel_users": 50, "max_video_channel_users": 25,
	}
	for _, key := range []string{
		"system_channel_flags", "verification_level", "default_message_notifications", "mfa_level",
		"explicit_content_filter", "premium_tier", "premium_subscription_count",
	} {
		o[key] = 0
	}
	for _, key := range []string{
		"icon", "description", "home_header", "splash", "discovery_splash", "banner", "application_id",
		"afk_channel_id", "system_channel_id", "widget_channel_id", "max_presences", "vanity_url_code",
		"rules_channel_id", "safety_alerts_channel_id", "public_updates_channel_id", "incidents_data",
	} {
		o[key] = nil
	}
	return o
}

// gatewayObject is the data of GUILD_CREATE. Its channels lack guild_id, and
// its only member is the bot.
func (g *Guild) gatewayObject() object {
	if g.outage {
		return g.stub()
	}
	o := g.object()
	o["channels"] = each(g.listed(), func(c *Channel) object {
		channel := c.gatewayObject()
		delete(channel, "guild_id")
		return channel
	})
	o["threads"] = each(activeThreads(g.channels), (*Channel).object)
	o["members"] = []object{g.Bot.object()}
	o["member_count"], o["unavailable"], o["joined_at"] = len(g.members), false, timestamp(g.ID.Time())
	return o
}

// each maps a slice. The result is never nil, so it encodes as an array.
func each[T, U any](in []T, f func(T) U) []U {
	out := make([]U, len(in))
	for i, v := range in {
		out[i] = f(v)
	}
	return out
}

func filter[T any](in []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(in), func(v T) bool { return !keep(v) })
}
