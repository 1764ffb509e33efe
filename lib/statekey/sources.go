package statekey

import "guildpipe/lib/snowflake"

// PrivateThreadsLimit is set to JoinedOnly while the bot cannot list a
// channel's private threads, and so finds only those that it has joined.
const (
	PrivateThreadsLimit Topic = "private_threads_limit"
	JoinedOnly                = "joined_only"
)

// AttachmentRetries returns the key of how often repair has tried a message's
// attachments in vain.
func AttachmentRetries(message snowflake.ID) Key { return Key("repair:attachments:" + string(message)) }
