package catalog

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

// ObserveMember applies news about a member. Absence from a list is no news.
func (w *Writer) ObserveMember(guild, user snowflake.ID, u Update) (bool, error) {
	old, err := readEntity(w.tx.Get(`SELECT raw_json, deleted_at, deletion_reason FROM members WHERE guild_id = ? AND user_id = ?`,
		string(guild), string(user)))
	if err != nil {
		return false, err
	}
	return w.observeEntity(state.RowOf(state.Members, guild, user), old, u, func(e entity) error {
		member := gjson.Parse(e.raw)
		profile := member.Get("user")
		name, global, nick := profile.Get("username").Str, profile.Get("global_name").Str, member.Get("nick").Str
		var joined string
		if at := stamp.Parse(member.Get("joined_at").Str); !at.IsZero() {
			joined = at.Truncate(time.Millisecond).Format(time.RFC3339Nano)
		}
		roles := "[]"
		if list := member.Get("roles"); list.IsArray() {
			roles = jsontext.Compact(list.Raw)
		}
		return w.tx.Do(`INSERT INTO members (guild_id, user_id, username, global_name, display_name, nick, discriminator, avatar, bot,
				joined_at, role_ids_json, raw_json, updated_at, deleted_at, deletion_source, deletion_reason)
			VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)
			ON CONFLICT (guild_id, user_id) DO UPDATE SET username = ?3, global_name = ?4, display_name = ?5, nick = ?6,
				discriminator = ?7, avatar = ?8, bot = ?9, joined_at = ?10, role_ids_json = ?11, raw_json = ?12, updated_at = ?13,
				deleted_at = ?14, deletion_source = ?15, deletion_reason = ?16`,
			append([]any{
				string(guild), string(user), name, db.Null(global), db.Null(cmp.Or(nick, global, name)), db.Null(nick),
				db.Null(profile.Get("discriminator").Str), db.Null(cmp.Or(member.Get("avatar").Str, profile.Get("avatar").Str)),
				profile.Get("bot").Bool(), db.Null(joined), roles, e.raw, stamp.Format(w.now),
			}, e.tombstone()...)...)
	})
}
