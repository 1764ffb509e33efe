package textrepair

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// checkSource fails unless a row's raw_json is the provider's object for that
// very row. It asks less than Row.Source, since text can be derived from a
// stored message whose ids or times would not be accepted from a stream.
func checkSource(row *message.Row) error {
	if !gjson.Valid(row.Raw) || !gjson.Parse(row.Raw).IsObject() {
		return errors.New("raw_json is not a JSON object")
	}
	var source message.Row
	var content gjson.Result
	for key, value := range gjson.Parse(row.Raw).All() {
		switch key.Str {
		case "id":
			source.ID = snowflake.ID(value.String())
		case "channel_id":
			source.ChannelID = snowflake.ID(value.String())
		case "guild_id":
			source.GuildID = snowflake.ID(value.String())
		case "content":
			content, source.Content = value, value.Str
		}
	}
	column := row.Departure(&source)
	switch {
	case row.InOtherGuild(&source):
		column = cmp.Or(column, "guild_id")
	case content.Type != gjson.String && content.Type != gjson.Null:
		column = cmp.Or(column, "content")
	}
	if column == "" {
		return nil
	}
	return fmt.Errorf("the %s in raw_json differs from the row's", column)
}
