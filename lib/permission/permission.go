// Package permission does Discord's permission arithmetic on provider JSON.
//
// Whatever is missing or malformed yields "not known", which proves nothing.
// Only a channel's own overwrites count, never its category's. A thread has
// none: pass its parent.
package permission

import (
	"slices"

	"github.com/bwmarrin/discordgo"
	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/snowflake"
)

// Bits is the low 64 bits of a permission set. None above them affects reading.
type Bits uint64

// The permissions that affect reading.
const (
	Administrator Bits = discordgo.PermissionAdministrator
	View          Bits = discordgo.PermissionViewChannel
	History       Bits = discordgo.PermissionReadMessageHistory
	Connect       Bits = discordgo.PermissionVoiceConnect
	ManageThreads Bits = discordgo.PermissionManageThreads

	all = ^Bits(0)
)

// Has reports whether b includes every bit of want.
func (b Bits) Has(want Bits) bool { return b&want == want }

// Guild is a guild's owner and roles. The zero value proves nothing.
type Guild struct {
	id, owner snowflake.ID
	roles     map[snowflake.ID]Bits
}

// ParseGuild reads a guild object that has its roles.
func ParseGuild(raw string) Guild {
	guild := gjson.Parse(raw)
	g := Guild{id: idOf(guild, "id"), owner: idOf(guild, "owner_id"), roles: map[snowflake.ID]Bits{}}
	for _, role := range guild.Get("roles").Array() {
		if bits, ok := parseBits(role.Get("permissions")); ok && idOf(role, "id") != "" {
			g.roles[idOf(role, "id")] = bits
		}
	}
	return g
}

// Member is a user and their roles. The zero value stands for @everyone.
type Member struct {
	ID    snowflake.ID
	Roles []snowflake.ID
}

// ParseMember reads the roles of a guild member object.
func ParseMember(user snowflake.ID, raw string) Member {
	m := Member{ID: user}
	for _, role := range gjson.Get(raw, "roles").Array() {
		m.Roles = append(m.Roles, snowflake.ID(role.Str))
	}
	return m
}

// Access is what someone may do in one channel.
type Access struct {
	Bits Bits
	// Known is false if a role or the overwrites could not be read.
	Known bool
	needs Bits
}

// Reads reports whether reading the channel's history is proven to be allowed.
func (a Access) Reads() bool { return a.Known && a.Bits.Has(a.needs) }

// Access works out what m may do in a channel that is not a thread.
func (g Guild) Access(m Member, channelRaw string) Access {
	c, _ := channel.Parse(channelRaw, g.id) // The id plays no part.
	access := Access{needs: View | History}
	if c.Kind.IsVoice() {
		access.needs |= Connect
	}
	if m.ID != "" && m.ID == g.owner {
		access.Bits, access.Known = all, true
		return access
	}
	bits, ok := g.roles[g.id]
	if !ok || c.Obfuscated {
		return access
	}
	for _, role := range m.Roles {
		bits |= g.roles[role]
	}
	overwrites := gjson.Get(channelRaw, "permission_overwrites")
	switch {
	case m.ID == "" && !overwrites.IsArray():
		// Not Discord's whole object, so no ground for calling it public.
	case bits.Has(Administrator):
		access.Bits, access.Known = all, true
	case overwrites.IsArray():
		access.Bits, access.Known = g.overwrite(bits, m, overwrites)
	}
	return access
}

// EveryoneReads reports whether @everyone is proven able to read a channel.
// parentRaw is used only if the channel is a thread. A private thread is never
// readable, whatever the permissions.
func (g Guild) EveryoneReads(channelRaw, parentRaw string) bool {
	c, _ := channel.Parse(channelRaw, g.id) // The id plays no part.
	if c.Kind == channel.Unknown || c.Kind == channel.PrivateThread || c.Obfuscated {
		return false
	}
	if c.Kind.IsThread() {
		channelRaw = parentRaw
	}
	return g.Access(Member{}, channelRaw).Reads()
}

// EveryoneBarred reports whether @everyone is known to be unable to read a
// channel that is not a thread.
func (g Guild) EveryoneBarred(channelRaw string) bool {
	everyone := g.Access(Member{}, channelRaw)
	return everyone.Known && !everyone.Reads()
}

// overwrite applies the three layers in Discord's order: @everyone, the
// member's roles pooled, the member.
func (g Guild) overwrite(bits Bits, m Member, overwrites gjson.Result) (Bits, bool) {
	var everyone, roles, member struct{ allow, deny Bits }
	for _, entry := range overwrites.Array() {
		id, kind := idOf(entry, "id"), entry.Get("type").Raw
		allow, allowOK := parseBits(entry.Get("allow"))
		deny, denyOK := parseBits(entry.Get("deny"))
		if !allowOK || !denyOK || id == "" || kind != "0" && kind != "1" {
			return 0, false
		}
		layer := &member
		switch {
		case kind == "0" && id == g.id:
			layer = &everyone
		case kind == "0" && slices.Contains(m.Roles, id):
			layer = &roles
		case kind == "0" || id != m.ID:
			continue
		}
		layer.allow |= allow
		layer.deny |= deny
	}
	bits = bits&^everyone.deny | everyone.allow
	bits = bits&^roles.deny | roles.allow
	return bits&^member.deny | member.allow, true
}

func idOf(object gjson.Result, key string) snowflake.ID { return snowflake.ID(object.Get(key).Str) }

// parseBits reads a decimal of any width. Overflow keeps exactly the low bits.
func parseBits(value gjson.Result) (Bits, bool) {
	digits := value.Str
	if value.Type == gjson.Number {
		digits = value.Raw
	}
	var bits Bits
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		bits = bits*10 + Bits(digit-'0')
	}
	return bits, digits != ""
}
