package discord

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"guildpipe/lib/snowflake"
)

// Each intent has one flag for reviewed applications and one for small ones.
const (
	membersIntent = 1<<14 | 1<<15
	contentIntent = 1<<18 | 1<<19
)

// Bot is who the token belongs to, and which privileged intents it has.
type Bot struct {
	ID snowflake.ID
	// Content is false if Discord would blank the messages that it sends.
	Content bool
	Members bool
}

// Bot checks the token and reads the application's intents.
func (c *Client) Bot(ctx context.Context) (Bot, error) {
	self, err := c.Self(ctx)
	if err != nil {
		return Bot{}, fmt.Errorf("checking the token: %w", err)
	}
	id := snowflake.ID(gjson.Get(self.Raw, "id").Str)
	if !id.Valid() {
		return Bot{}, errors.New("checking the token: the answer names no user; check --api-url")
	}
	application, err := c.Application(ctx)
	if err != nil {
		return Bot{}, fmt.Errorf("checking the bot's intents: %w", err)
	}
	flags := gjson.Get(application.Raw, "flags").Uint() | gjson.Get(application.Raw, "flags_new").Uint()
	return Bot{ID: id, Content: flags&contentIntent != 0, Members: flags&membersIntent != 0}, nil
}
