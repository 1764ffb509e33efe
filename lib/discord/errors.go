package discord

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"
)

// Code is the number in the body of one of Discord's refusals.
type Code int

// The codes that decide what happens next.
const (
	UnknownChannel    Code = discordgo.ErrCodeUnknownChannel
	UnknownGuild      Code = discordgo.ErrCodeUnknownGuild
	UnknownMember     Code = discordgo.ErrCodeUnknownMember
	UnknownMessage    Code = discordgo.ErrCodeUnknownMessage
	WrongChannelType  Code = discordgo.ErrCodeCannotExecuteActionOnThisChannelType
	missingAccess     Code = discordgo.ErrCodeMissingAccess
	missingPermission Code = discordgo.ErrCodeMissingPermissions
	overloaded        Code = discordgo.ErrCodeAPIResourceIsCurrentlyOverloaded
)

// ErrBadToken matches a 401. Once it is seen, the client sends nothing more.
var ErrBadToken = errors.New("the bot token was refused; reset it in Discord's Developer Portal (Bot, Reset Token) and update DISCORD_BOT_TOKEN or the token file")

// StatusError is an answer other than 200.
type StatusError struct {
	Status  int
	Code    Code // 0 if the body was not Discord's
	Message string
}

func (e *StatusError) Error() string {
	message := e.Message
	if e.Is(ErrBadToken) {
		message = ErrBadToken.Error()
	} else if e.Status == http.StatusNotFound && e.Code == UnknownChannel {
		message = unknownChannelWords
	}
	if e.Code == 0 {
		return fmt.Sprintf("HTTP %d: %s", e.Status, message)
	}
	return fmt.Sprintf("HTTP %d, code %d: %s", e.Status, e.Code, message)
}

// Is makes a 401 match ErrBadToken.
func (e *StatusError) Is(target error) bool {
	return target == ErrBadToken && e.Status == http.StatusUnauthorized
}

// unknownChannelWords is how the ledger, which keeps only text, tells that a
// failure was Unknown Channel. Other writers of the archive use the same words.
const unknownChannelWords = "Unknown Channel"

// WaitError says that Discord asked for a longer wait than the client takes.
// Requests that the wait applies to fail at once until it is over.
type WaitError struct {
	Until  time.Time
	Global bool // it applies to every request
}

func (e *WaitError) Error() string {
	return fmt.Sprintf("rate limited by Discord; run again after %s", e.Until.UTC().Add(time.Second).Format(time.RFC3339))
}

// BodyError is a 200 whose body cannot be used.
type BodyError struct{ Problem string }

func (e *BodyError) Error() string { return "unusable answer: " + e.Problem }

// IsUnknown reports whether err is a 404 that carries code. A 404 without one
// may come from a proxy, and proves nothing.
func IsUnknown(err error, code Code) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Status == http.StatusNotFound && status.Code == code
}

// IsRefused reports whether Discord itself denied the bot access.
func IsRefused(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Status == http.StatusForbidden && (status.Code == missingAccess || status.Code == missingPermission)
}

// IsFatal reports whether no other request can succeed in this run either.
func IsFatal(err error) bool {
	wait, ok := errors.AsType[*WaitError](err)
	return ok && wait.Global || errors.Is(err, ErrBadToken)
}

// CodeOf returns the code of a refusal, or 0.
func CodeOf(err error) Code {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

// NetworkError is a request that got no whole answer.
type NetworkError struct{ Problem string }

func (e *NetworkError) Error() string { return "no answer from Discord: " + e.Problem }

// SaysUnknownChannel reports whether a ledger message records Unknown Channel.
func SaysUnknownChannel(message string) bool { return strings.Contains(message, unknownChannelWords) }
