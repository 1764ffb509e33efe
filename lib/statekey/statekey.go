// Package statekey names the rows of the archive's sync_state table.
package statekey

import (
	"strings"

	"guildpipe/lib/snowflake"
)

// Key is a value of sync_state.scope.
type Key string

// Keys that belong to no guild or channel.
const (
	LastSuccess  Key = "sync:last_success"
	LastEvent    Key = "tail:last_event"
	TailWorker   Key = "worker:tail"
	ReplayCursor Key = "repair:sync_messages:after_failure_id"
)

// Topic is the last part of a channel's key.
type Topic string

// Topics that load derives from coverage. No stream can set them.
const (
	LatestMessage   Topic = "latest_message_id"
	BackfillBefore  Topic = "backfill_before_id"
	HistoryComplete Topic = "history_complete"
)

// Topics that sources set.
const (
	Unavailable              Topic = "unavailable"
	ThreadCatalogUnavailable Topic = "thread_catalog_unavailable"
	PublicThreadsAfter       Topic = "archived_public_threads_after"
	PrivateThreadsAfter      Topic = "archived_private_threads_after"
	PrivateThreadsLimit      Topic = "private_threads_limit"
)

// Values of the Unavailable and ThreadCatalogUnavailable marks.
const (
	UnknownChannel = "unknown_channel"
	MissingAccess  = "missing_access"
	MissingHistory = "missing_history_permissions"
)

// JoinedOnly is the value of PrivateThreadsLimit while the bot cannot list a
// channel's private threads, and so finds only those that it has joined.
const JoinedOnly = "joined_only"

// Channel returns the key of one fact about a channel.
func Channel(id snowflake.ID, topic Topic) Key {
	return Key("channel:" + string(id) + ":" + string(topic))
}

// Members returns the key of the time of a guild's last whole member list.
func Members(guild snowflake.ID) Key { return Key("guild:" + string(guild) + ":members:last_success") }

// TextRepair returns the key of the text repair's checkpoint under a policy.
func TextRepair(policyHash string) Key { return Key("repair:text-v2:" + policyHash) }

// AttachmentRetries returns the key of how often repair has tried a message's
// attachments in vain.
func AttachmentRetries(message snowflake.ID) Key { return Key("repair:attachments:" + string(message)) }

// Channel takes a channel's key apart. It returns zero values for other keys.
func (k Key) Channel() (snowflake.ID, Topic) {
	rest, ok := strings.CutPrefix(string(k), "channel:")
	if !ok {
		return "", ""
	}
	id, topic, _ := strings.Cut(rest, ":")
	return snowflake.ID(id), Topic(topic)
}

// Derived reports whether the archive computes this key for itself.
func (k Key) Derived() bool {
	_, topic := k.Channel()
	return topic == LatestMessage || topic == BackfillBefore || topic == HistoryComplete || k == LastSuccess
}

// Progress reports whether the key lets a later run skip work. Such a key is
// true only if every record before it arrived; a mark is true regardless.
func (k Key) Progress() bool {
	_, topic := k.Channel()
	return topic != Unavailable && topic != ThreadCatalogUnavailable && !strings.HasPrefix(string(k), "worker:")
}
