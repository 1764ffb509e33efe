package textrepair

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
)

// checkSource returns a row's raw_json, and fails unless it is the provider's object
// for that very row. It asks less than Row.Source, since text can be derived from a
// stored message whose ids or times would not be accepted from a stream.
func checkSource(row *message.Row) (jsontext.Value, error) {
	object, err := jsontext.Outline(row.Raw, jsontext.MaxDepth, 1)
	if err != nil && !gjson.Valid(row.Raw) || !object.IsObject() {
		return object, errors.New("raw_json is not a JSON object")
	}
	var source message.Row
	var content jsontext.Value
	for key, value := range object.Members() {
		switch key {
		case "id":
			source.ID = snowflake.ID(value.Result().String())
		case "channel_id":
			source.ChannelID = snowflake.ID(value.Result().String())
		case "guild_id":
			source.GuildID = snowflake.ID(value.Result().String())
		case "content":
			content, source.Content = value, value.Text()
		}
	}
	column := row.Departure(&source)
	switch {
	case row.InOtherGuild(&source):
		column = cmp.Or(column, "guild_id")
	case !content.IsTextOrNull():
		column = cmp.Or(column, "content")
	}
	if column == "" {
		return object, nil
	}
	return object, fmt.Errorf("the %s in raw_json differs from the row's", column)
}
