package discordtest

import (
	"encoding/json"
	"fmt"
	"slices"

	"guildpipe/lib/snowflake"
)

const botName = "archivist"

// Member is a user in one guild.
type Member struct {
	ID snowflake.ID

	guild *Guild
	user  json.RawMessage
	nick  string
	roles []*Role
}

// AddMember makes a user who joins the guild.
func (g *Guild) AddMember(username string, roles ...*Role) *Member {
	defer g.s.lock()()
	m := g.addMember(g.s.oldID(), username)
	m.roles = slices.Clone(roles)
	m.announce("GUILD_MEMBER_ADD")
	return m
}

// Members returns the guild's current members, by id.
func (g *Guild) Members() []*Member {
	defer g.s.read()()
	return slices.Clone(g.members)
}

// addMember needs an id above those of all members so far.
func (g *Guild) addMember(id snowflake.ID, username string) *Member {
	m := &Member{ID: id, guild: g, user: encode(g.s.userObject(id, username))}
	g.members = append(g.members, m)
	return m
}

func (g *Guild) findMember(id snowflake.ID) (int, bool) {
	return slices.BinarySearchFunc(g.members, id, func(m *Member, id snowflake.ID) int { return snowflake.Compare(m.ID, id) })
}

// SetNick sets the member's nickname, or clears it.
func (m *Member) SetNick(nick string) { m.change(func() { m.nick = nick }) }

// SetRoles replaces the member's roles.
func (m *Member) SetRoles(roles ...*Role) { m.change(func() { m.roles = slices.Clone(roles) }) }

func (m *Member) change(change func()) {
	m.guild.changeAccess(nil, func() {
		change()
		m.announce("GUILD_MEMBER_UPDATE")
	})
}

// Leave takes the member out of the guild. Their messages stay.
func (m *Member) Leave() {
	g := m.guild
	defer g.s.lock()()
	if i, found := g.findMember(m.ID); found {
		g.members = slices.Delete(g.members, i, i+1)
		g.s.dispatch(g, intentMembers, "GUILD_MEMBER_REMOVE", object{"guild_id": g.ID, "user": m.user})
	}
}

// Rejoin brings back a member who left.
func (m *Member) Rejoin() {
	g := m.guild
	defer g.s.lock()()
	if i, found := g.findMember(m.ID); !found {
		g.members = slices.Insert(g.members, i, m)
		m.announce("GUILD_MEMBER_ADD")
	}
}

func (m *Member) announce(event string) {
	o := m.object()
	o["guild_id"] = m.guild.ID
	intent := intentMembers
	if m == m.guild.Bot { // A bot hears of itself without the intent.
		intent = 0
	}
	m.guild.s.dispatch(m.guild, intent, event, o)
}

func (m *Member) object() object {
	return object{
		"user": m.user, "nick": orNull(m.nick), "roles": each(m.roles, func(r *Role) snowflake.ID { return r.ID }),
		"joined_at": timestamp(m.ID.Time()), "avatar": nil, "banner": nil, "communication_disabled_until": nil,
		"premium_since": nil, "flags": 0, "pending": false, "mute": false, "deaf": false,
	}
}

func (s *Server) userObject(id snowflake.ID, username string) object {
	n := uint64(id.Int())
	o := object{
		"id": id, "username": username, "global_name": nil, "avatar": fmt.Sprintf("%016x%016x", mix(n), mix(n+1)),
		"discriminator": "0", "public_flags": 0, "flags": 0, "banner": nil, "accent_color": nil,
		"avatar_decoration_data": nil, "collectibles": nil, "primary_guild": nil,
	}
	if id == s.BotID {
		o["bot"] = true
	}
	return o
}
