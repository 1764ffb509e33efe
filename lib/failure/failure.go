// Package failure is the vocabulary of the failure ledger.
package failure

import "guildpipe/lib/snowflake"

// Operation is the kind of work that failed.
type Operation string

// The operations.
const (
	SyncMessages Operation = "sync_messages" // a channel's history, or one message in it
	SyncCatalog  Operation = "sync_catalog"  // a guild, its lists, or a channel lookup
	TailMessage  Operation = "tail_message"
	TailMetadata Operation = "tail_metadata"
	DeriveText   Operation = "derive_text"
	RepairText   Operation = "repair_text"
	EmbedMessage Operation = "embed_message"
)

// Source is where the work's input came from.
type Source string

// The sources.
const (
	Discord    Source = "discord"
	Local      Source = "local"
	Embeddings Source = "embeddings"
)

// Values of Work.RelatedKind.
const (
	MessageEvent = "message_event" // RelatedID is create, update or delete
	GatewayEvent = "gateway_event" // RelatedID is EVENT_NAME:user id, or EVENT_NAME:
	CatalogPart  = "catalog_part"  // RelatedID is a Part
)

// Work identifies one piece of work. The ledger has one row for each.
type Work struct {
	Operation   Operation    `json:"operation"`
	Source      Source       `json:"source"`
	GuildID     snowflake.ID `json:"guild_id,omitzero"`
	ChannelID   snowflake.ID `json:"channel_id,omitzero"`
	MessageID   snowflake.ID `json:"message_id,omitzero"`
	RelatedKind string       `json:"related_kind,omitzero"`
	RelatedID   string       `json:"related_id,omitzero"`
}

// Failure is one failed attempt at some work.
type Failure struct {
	Work    Work   `json:"work"`
	Class   string `json:"error_class"`
	Message string `json:"error_message"`
}

// Reason says why a failure is no longer pending.
type Reason string

// The reasons.
const (
	Succeeded           Reason = "" // an ordinary success
	MessageReconciled   Reason = "exact_message_reconciled"
	MetadataReconciled  Reason = "metadata_reconciled"
	Excluded            Reason = "excluded_by_collection_policy"
	Superseded          Reason = "superseded_by_deletion"
	ProviderUnavailable Reason = "provider_unavailable_404"
	ReceiptRetained     Reason = "non_provider_receipt_retained"
	TextRepairCompleted Reason = "text_repair_completed"

	// AccessRefused settles work that the bot may no longer do. What it leaves
	// uncollected is a limit of coverage, which a mark remembers.
	AccessRefused Reason = "provider_access_refused"
	// NothingToReplay settles a failure that named nothing to ask Discord for.
	NothingToReplay Reason = "nothing_to_replay"
	// Unsupported settles work of discrawl's that guildpipe does not do or retry.
	Unsupported Reason = "unsupported_operation"
)

// Supported reports whether some command takes up the work when it has failed.
func (o Operation) Supported() bool {
	return o.ConcernsMessages() || o == SyncCatalog || o == TailMetadata || o == RepairText
}

// ConcernsMessages reports whether the work is moot once its channel is out of scope.
func (o Operation) ConcernsMessages() bool {
	return o == SyncMessages || o == TailMessage || o == DeriveText || o == EmbedMessage
}
