package gateway

import (
	"errors"
	"fmt"

	"github.com/gorilla/websocket"
)

// Close codes that do more than ask for a resume.
const (
	closeNotAuthenticated = 4003
	closeBadToken         = 4004
	closeBadSequence      = 4007
	closeSessionTimedOut  = 4009
	closeBadShard         = 4010
	closeNeedsShards      = 4011
	closeBadVersion       = 4012
	closeBadIntents       = 4013
	closeIntentRefused    = 4014

	// closeToResume is ours. Unlike 1000 and 1001, it leaves the session alive.
	closeToResume = 4900
)

// fatalCause returns the cause and remedy of a close that is final, else "".
func fatalCause(code int) string {
	switch code {
	case closeBadToken:
		return "Discord refused the bot token; reset it under Bot in the Developer Portal and set DISCORD_BOT_TOKEN to the new one"
	case closeBadShard, closeNeedsShards:
		return "Discord wants this bot's connection split into shards, as it does from 2,500 guilds; archive with a bot that is in fewer guilds"
	case closeBadVersion:
		return "Discord no longer serves version 10 of the Gateway; upgrade guildpipe"
	case closeBadIntents:
		return "Discord does not know the intents that were asked for; upgrade guildpipe"
	case closeIntentRefused:
		return "the bot lacks the Message Content intent; turn it on under Bot, Privileged Gateway Intents, in the Developer Portal"
	}
	return ""
}

// digest draws the consequences of what ended a connection, and returns the
// error to report.
func (c *client) digest(err error) error {
	code := 0
	if closed := new(websocket.CloseError); errors.As(err, &closed) {
		code = closed.Code
	}
	switch {
	case code == closeIntentRefused && c.Members:
		// Discord does not say which intent; only this one can be spared.
		c.Members = false
		c.listener.MembersRefused()
		c.forgetSession()
	case fatalCause(code) != "":
		return &FatalError{fmt.Errorf("the Gateway closed with code %d: %s", code, fatalCause(code))}
	case code == closeBadSequence, code == closeSessionTimedOut,
		code == closeNotAuthenticated && c.failedResumes > 0,
		c.failedResumes >= maxFailedResumes:
		c.forgetSession()
	}
	return err
}

func (c *client) forgetSession() { c.session, c.failedResumes = session{}, 0 }
