package publication

import "guildpipe/lib/message"

// Message returns a row of Messages in its typed form.
func (r Row) Message() message.Row {
	return message.Row{
		ID: r.ID("id"), GuildID: r.ID("guild_id"), ChannelID: r.ID("channel_id"), AuthorID: r.ID("author_id"),
		Type: r.Int("message_type"), CreatedAt: r.Text("created_at"), EditedAt: r.Text("edited_at"),
		DeletedAt: r.Text("deleted_at"), Content: r.Text("content"), Normalized: r.Text("normalized_content"),
		ReplyTo: r.ID("reply_to_message_id"), Pinned: r.Int("pinned") != 0, HasAttachments: r.Int("has_attachments") != 0,
		Raw: r.Text("raw_json"), UpdatedAt: r.Text("updated_at"),
		Parts: r.Text("text_parts_json"), TextVersion: r.Int("text_version"),
	}
}
