package catalog

import (
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stamp"
)

func (w *Writer) guild(id snowflake.ID) (*entity, error) {
	return readEntity(w.tx.Get(`SELECT raw_json, deleted_at, deletion_reason FROM guilds WHERE id = ?`, id))
}

// ObserveGuild applies news about a guild.
func (w *Writer) ObserveGuild(id snowflake.ID, u Update) (bool, error) {
	old, err := w.guild(id)
	if err != nil {
		return false, err
	}
	return w.observeEntity(state.RowOf(state.Guilds, id), old, u, func(e entity) error {
		if err := w.guildOpened(id, old, e.raw, u.At); err != nil {
			return err
		}
		return w.tx.Do(`INSERT INTO guilds (id, name, icon, raw_json, updated_at, deleted_at, deletion_source, deletion_reason)
			VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE SET name = coalesce(nullif(?2, ''), name), icon = ?3,
				raw_json = ?4, updated_at = ?5, deleted_at = ?6, deletion_source = ?7, deletion_reason = ?8`,
			append([]any{id, gjson.Get(e.raw, "name").Str, db.Null(gjson.Get(e.raw, "icon").Str), e.raw, stamp.Format(w.now)}, e.tombstone()...)...)
	})
}

// ObserveRole puts a role into its guild's raw JSON, or takes it out if raw is
// empty. It does nothing for a guild that has not been collected.
func (w *Writer) ObserveRole(guild, role snowflake.ID, raw string, at time.Time) (bool, error) {
	old, err := w.guild(guild)
	if old == nil || !old.deletedAt.IsZero() {
		return false, err
	}
	if origin, err := state.RowOf(state.Guilds, guild).Origin(w.tx); err != nil || origin != message.Collected {
		return false, err
	}
	var roles []string
	for _, stored := range jsontext.Elements(gjson.Get(old.raw, "roles")) {
		if message.IDOf(stored.Get("id")) != role {
			roles = append(roles, stored.Raw)
		} else if raw != "" {
			roles, raw = append(roles, raw), ""
		}
	}
	if raw != "" {
		roles = append(roles, raw)
	}
	return w.ObserveGuild(guild, Update{Raw: jsontext.With(old.raw, "roles", jsontext.Array(roles)), At: at})
}
