// Package stream reads and writes the records that pass between the commands.
// docs/stream.md describes the format for other programs.
package stream

import (
	"time"

	"guildpipe/lib/failure"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

// Version is the stream version that begin records name.
const Version = 1

// Kind is the value of a record's first field.
type Kind string

// The kinds of record.
const (
	Begin      Kind = "begin"      // Version, Run, Source
	Guild      Kind = "guild"      // GuildID; Raw is the guild, with its roles
	Channel    Kind = "channel"    // GuildID, ChannelID; Raw is the channel or thread
	Members    Kind = "members"    // GuildID, Count; Raw is an array of members
	Page       Kind = "page"       // GuildID, ChannelID, Covers, Digest, Attachments; Raw is an array of messages
	Message    Kind = "message"    // GuildID, ChannelID, Attachments; Raw is one message, fetched by id
	Attachment Kind = "attachment" // GuildID, ChannelID, MessageID, Missing, Attachments: attempts that came with no message
	Event      Kind = "event"      // Event, GuildID, ChannelID, Attachments, Refetched; Raw is the dispatch's data
	Failure    Kind = "failure"    // Failure
	Outcome    Kind = "outcome"    // Outcome; for denied content also GuildID, ChannelID, Count
	Checkpoint Kind = "checkpoint" // Checkpoint
	End        Kind = "end"        // Status, Narrowed

	// Bare is a line with no record field: messages or a row of them, in Raw.
	Bare Kind = ""
)

// Source names the command that began a run.
type Source string

// The sources.
const (
	FromCrawl   Source = "crawl"
	FromTail    Source = "tail"
	FromRepair  Source = "repair"
	FromDesktop Source = "desktop"
	FromFiles   Source = "files"
)

// Status says how a run ended.
type Status string

// The ways a run ends. A source that fails writes no end record.
const (
	OK          Status = "ok"
	Degraded    Status = "degraded"
	Interrupted Status = "interrupted"
)

// Record is one line of a stream. Each Kind lists the fields that it uses.
type Record struct {
	Kind Kind `json:"record"`
	// Seq counts a run's records from 1, so that load can tell that one is lost.
	Seq int64 `json:"seq,omitzero"`
	// At is when the request began or the event was received.
	At time.Time `json:"at,omitzero"`

	Version int    `json:"version,omitzero"`
	Run     string `json:"run,omitzero"`
	Source  Source `json:"source,omitzero"`
	Status  Status `json:"status,omitzero"`
	// Narrowed says that the run was told to leave channels unread, so that its
	// success does not show the archive to be up to date.
	Narrowed bool `json:"narrowed,omitzero"`

	Event EventType `json:"event,omitzero"`
	// Replay marks a removal that a lookup proved, where the Gateway's own
	// event was lost.
	Replay bool `json:"replay,omitzero"`

	GuildID   snowflake.ID `json:"guild_id,omitzero"`
	ChannelID snowflake.ID `json:"channel_id,omitzero"`
	MessageID snowflake.ID `json:"message_id,omitzero"`

	// Missing says that Discord answered Unknown Message for MessageID.
	Missing bool `json:"missing,omitzero"`

	// Import names the format that a guild, channel, members or page record
	// was imported from. Such a record proves nothing and only fills blanks.
	Import message.Format `json:"import,omitzero"`

	// Covers is the range of ids that a page is complete for. A walk from the
	// channel's beginning starts at 0, and {0, 0} says "read, and empty".
	Covers *snowflake.Range `json:"covers,omitzero"`
	// Digest is DigestOf the page's ids. Writer fills it in.
	Digest string `json:"digest,omitzero"`
	// Count is the number of members in Raw, which Writer fills in, or of
	// messages that an outcome stands for.
	Count int `json:"count,omitzero"`
	// Progress is the source's estimate of the share of the run that is done.
	Progress float64 `json:"progress,omitzero"`

	// Attachments holds the extraction attempts made for the record's messages.
	// An attachment with none keeps what the archive has; if it is new, it is
	// stored as skipped when not eligible, and otherwise as unknown.
	Attachments []message.Extraction `json:"attachments,omitzero"`

	Failure    *failure.Failure `json:"failure,omitzero"`
	Outcome    *Resolution      `json:"outcome,omitzero"`
	Checkpoint *State           `json:"checkpoint,omitzero"`

	// Raw is the provider's JSON, byte for byte.
	Raw string `json:"-"`
	// Refetched is the whole message, fetched because an update was partial.
	Refetched string `json:"-"`
	// Text is the JSON array that project adds, one entry for each message.
	Text string `json:"-"`
	// Line is the record as it was read, with fields that we do not know.
	Line string `json:"-"`
	// Place is where Process read the record.
	Place Place `json:"-"`

	raw, text jsontext.Value // as Decode found them
}

// Resolution settles failures.
type Resolution struct {
	// Work is the failure to settle. Without it, the outcome stands for
	// denied content, and settles all pending work in the record's channel.
	Work *failure.Work `json:"work,omitzero"`
	// Generation is when the failure that was reconciled was last seen. One
	// seen after that stays pending.
	Generation time.Time      `json:"generation"`
	Reason     failure.Reason `json:"reason"`
}

// State sets one row of sync_state, or removes it if Value is empty.
type State struct {
	Key   statekey.Key `json:"key"`
	Value string       `json:"value"`
	// Basis is the source's note of what the value rests on, such as a
	// fingerprint of the permissions under which access was refused.
	Basis string `json:"basis,omitzero"`
}

// EventType is the name of a Gateway dispatch.
type EventType string

// The dispatches that load applies. It ignores and counts the others.
const (
	MessageCreate     EventType = "MESSAGE_CREATE"
	MessageUpdate     EventType = "MESSAGE_UPDATE"
	MessageDelete     EventType = "MESSAGE_DELETE"
	MessageDeleteBulk EventType = "MESSAGE_DELETE_BULK"
	ChannelCreate     EventType = "CHANNEL_CREATE"
	ChannelUpdate     EventType = "CHANNEL_UPDATE"
	ChannelDelete     EventType = "CHANNEL_DELETE"
	ThreadCreate      EventType = "THREAD_CREATE"
	ThreadUpdate      EventType = "THREAD_UPDATE"
	ThreadDelete      EventType = "THREAD_DELETE"
	ThreadListSync    EventType = "THREAD_LIST_SYNC"
	GuildCreate       EventType = "GUILD_CREATE"
	GuildUpdate       EventType = "GUILD_UPDATE"
	GuildDelete       EventType = "GUILD_DELETE"
	RoleCreate        EventType = "GUILD_ROLE_CREATE"
	RoleUpdate        EventType = "GUILD_ROLE_UPDATE"
	RoleDelete        EventType = "GUILD_ROLE_DELETE"
	MemberAdd         EventType = "GUILD_MEMBER_ADD"
	MemberUpdate      EventType = "GUILD_MEMBER_UPDATE"
	MemberRemove      EventType = "GUILD_MEMBER_REMOVE"
)
