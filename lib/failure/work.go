package failure

import "guildpipe/lib/snowflake"

// Part is what a SyncCatalog request asked for.
type Part string

// The parts.
const (
	Bot             Part = "bot"            // the token, the intents and the list of guilds
	ContentIntent   Part = "content_intent" // the Message Content intent is off
	Guild           Part = "guild"          // its roles, the bot's membership and its channels
	ActiveThreads   Part = "active_threads"
	Members         Part = "members"
	ArchivedThreads Part = "archived_threads" // of a channel
	Channel         Part = "channel"          // an exact lookup
)

// Catalog returns the work of reading one part of the catalog.
func Catalog(part Part, guild, channel snowflake.ID) Work {
	return Work{Operation: SyncCatalog, Source: Discord, GuildID: guild, ChannelID: channel, RelatedKind: CatalogPart, RelatedID: string(part)}
}

// History returns the work of reading a channel's messages.
func History(guild, channel snowflake.ID) Work {
	return Work{Operation: SyncMessages, Source: Discord, GuildID: guild, ChannelID: channel}
}
