package public

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"guildpipe/lib/channel"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// Guilds returns the published rows of guilds, in id order.
func (r *Rules) Guilds() []publication.Row {
	inUse := map[snowflake.ID]bool{}
	for id, ch := range r.catalog.Channels {
		if r.standings[id].Open() {
			inUse[ch.GuildID] = true
		}
	}
	var rows []publication.Row
	for _, id := range slices.SortedFunc(maps.Keys(r.catalog.Guilds), snowflake.Compare) {
		switch guild := r.catalog.Guilds[id]; {
		case !r.admits(id, guild.Origin):
		case !r.filter.PublicOnly:
			rows = append(rows, r.scrubbed(guild.Row))
		case inUse[id]:
			row := guild.Row.Only("id", "name", "icon", "updated_at")
			raw := guild.Row.Text("raw_json")
			cut := jsontext.With(r.allowed(raw, guildFields), "name", jsontext.Quote(row.Text("name")))
			row.SetText("raw_json", jsontext.With(cut, "roles", r.everyone(gjson.Get(raw, "roles"), id, roleFields)))
			rows = append(rows, row)
		}
	}
	return rows
}

// Channel returns what is published of a channel, if anything.
func (r *Rules) Channel(row publication.Row) (publication.Row, bool) {
	switch standing := r.standings[row.ID("id")]; {
	case standing == Stub:
		return stub(row), true
	case !standing.Open():
		return row, false
	case r.filter.PublicOnly:
		return r.publicChannel(row, standing), true
	case standing == Nameless:
		row = r.scrubbed(row)
		row.SetText("name", "")
		row.SetText("raw_json", jsontext.Without(row.Text("raw_json"), "name", "original"))
		return row, true
	}
	return r.scrubbed(row), true
}

// publicChannel leaves out the policy's hash and dates, and takes the name and
// topic from the columns, in case someone has redacted only those.
func (r *Rules) publicChannel(stored publication.Row, standing Standing) publication.Row {
	row := stored.Only("id", "guild_id", "parent_id", "kind", "name", "topic", "position", "is_nsfw", "is_archived",
		"is_locked", "thread_parent_id", "archive_timestamp", "updated_at", "collection_scope")
	object, _ := wellFormed(stored.Text("raw_json")) // If it is not, nothing of it is kept.
	raw := r.appendObject(nil, object, channelFields)
	raw = raw[:len(raw)-1] // Open it again.
	if standing == Nameless {
		row.SetText("name", "")
	} else if owner := object.Get("owner_id"); owner.Exists() {
		raw = r.appendMember(raw, "owner_id", owner, nil)
	}
	for _, name := range []string{"name", "topic"} {
		if text := row.Text(name); text != "" {
			raw = jsontext.AppendString(appendName(raw, name), text)
		}
	}
	if overwrites := object.Get("permission_overwrites"); overwrites.IsArray() {
		raw = append(appendName(raw, "permission_overwrites"), r.everyone(overwrites, row.ID("guild_id"), overwriteFields)...)
	}
	row.SetText("raw_json", string(append(raw, '}')))
	return row
}

// stub says only that a category exists. Even its time comes from its id.
func stub(stored publication.Row) publication.Row {
	row := stored.Only("id", "guild_id", "collection_scope")
	row.SetText("kind", string(channel.Category))
	row.SetText("updated_at", stamp.Format(row.ID("id").Time()))
	row.SetText("raw_json", `{"id":`+jsontext.Quote(row.Text("id"))+`,"guild_id":`+jsontext.Quote(row.Text("guild_id"))+`,"type":4}`)
	return row
}

// everyone returns a list of roles or overwrites with only @everyone's left.
func (r *Rules) everyone(list gjson.Result, guild snowflake.ID, s shape) string {
	var kept []string
	for _, entry := range jsontext.Elements(list) {
		if message.IDOf(entry.Get("id")) == guild {
			kept = append(kept, r.allowed(entry.Raw, s))
		}
	}
	return jsontext.Array(kept)
}

// Member returns what is published of a member, if anything. seen says whether
// the user wrote, or is mentioned in, a published message of that guild.
func (r *Rules) Member(row publication.Row, origin message.Origin, seen bool) (publication.Row, bool) {
	switch {
	case !r.admits(row.ID("guild_id"), origin) || r.withholds(row.ID("user_id")):
		return row, false
	case !r.filter.PublicOnly:
		return row, true
	case !seen:
		return row, false
	}
	cut := row.Only("guild_id", "user_id", "username", "global_name", "display_name", "nick", "discriminator", "avatar",
		"bot", "joined_at", "updated_at", "deleted_at", "deletion_source", "deletion_reason")
	cut.SetText("role_ids_json", "[]")
	cut.SetText("raw_json", r.allowed(row.Text("raw_json"), memberFields))
	return cut, true
}

// State reports whether a full publication has a channel's row of sync_state.
// A public-only one has none.
func (r *Rules) State(row publication.Row) bool {
	id := row.ShardKey()
	if r.standings[id] == Unknown { // A mark on a channel that was never readable, in some guild.
		return !r.filter.PublicOnly && id != "" && len(r.filter.Guilds) == 0 && !r.withholding()
	}
	return !r.filter.PublicOnly && r.standings[id].Open()
}

// scrubbed returns a copy of a guild or channel without embedded withheld objects.
func (r *Rules) scrubbed(row publication.Row) publication.Row {
	row.Values = slices.Clone(row.Values)
	if !r.withholding() {
		return row
	}
	raw := "{}"
	if object, ok := wellFormed(row.Text("raw_json")); ok {
		raw = (&cutter{Rules: r, bundle: &Bundle{}}).scrub(object)
	}
	row.SetText("raw_json", raw)
	return row
}
