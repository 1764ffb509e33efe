package crawl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"guildpipe/lib/channel"
	"guildpipe/lib/discord"
	"guildpipe/lib/failure"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
	"guildpipe/lib/stream"
)

const (
	// maxAncestors is more than thread, channel and category ever take.
	maxAncestors = 8
	// lookupMemory is how long a failed lookup answers for others that need it.
	lookupMemory = time.Minute
)

// DeniedError is a policy outcome, not a failure: the channel is out of scope.
type DeniedError struct{ Reason failure.Reason }

func (e *DeniedError) Error() string { return "out of scope: " + string(e.Reason) }

// Denied returns why err is a policy outcome, if it is one.
func Denied(err error) (failure.Reason, bool) {
	if denied, ok := errors.AsType[*DeniedError](err); ok {
		return denied.Reason, true
	}
	return "", false
}

// ancestry lets one lookup serve every descendant that waits for it.
type ancestry struct {
	mu     sync.Mutex
	failed map[snowflake.ID]failedLookup
}

type failedLookup struct {
	at  time.Time
	err error
}

// Admit returns nil if the channel's content may be requested now, after
// looking up any ancestors that the policy needs. It returns a *DeniedError if
// it may not; any other error leaves the question open, as work to record.
func (c *Crawler) Admit(ctx context.Context, guild, id snowflake.ID) error {
	missing, err := c.decide(ctx, id)
	if missing == "" {
		return err
	}
	c.ancestry.mu.Lock()
	defer c.ancestry.mu.Unlock()
	maps.DeleteFunc(c.ancestry.failed, func(_ snowflake.ID, f failedLookup) bool { return time.Since(f.at) > lookupMemory })
	for range maxAncestors {
		if missing, err = c.decide(ctx, id); missing == "" {
			break
		}
		failed, known := c.ancestry.failed[missing]
		if !known {
			if _, _, failed.err = c.Lookup(ctx, guild, missing); failed.err == nil {
				continue
			}
			if ctx.Err() == nil {
				failed.at = time.Now()
				c.ancestry.failed[missing] = failed
			}
		}
		return unresolved(id, missing, failed.err)
	}
	return err
}

// unresolved keeps an ancestor's refusal from passing for the channel's own.
func unresolved(id, missing snowflake.ID, err error) error {
	switch {
	case missing == id || discord.IsFatal(err):
		return err
	case discord.IsUnknown(err, discord.UnknownChannel):
		return fmt.Errorf("its scope is unknown: Discord does not know its ancestor %s", missing)
	case discord.IsRefused(err):
		return fmt.Errorf("its scope is unknown: give the bot View Channel on its ancestor %s", missing)
	}
	return fmt.Errorf("its scope is unknown: looking up its ancestor %s: %w", missing, err)
}

// decide asks the gate. Beside an error, it names the ancestor to look up, if any.
func (c *Crawler) decide(ctx context.Context, id snowflake.ID) (missing snowflake.ID, err error) {
	verdict, err := c.Gate.Decide(ctx, id)
	switch {
	case err != nil:
		return "", local(err)
	case verdict.Admit:
		return "", nil
	case verdict.Deleted:
		return "", &DeniedError{failure.Superseded}
	case verdict.Decision == scope.Excluded:
		return "", &DeniedError{failure.Excluded}
	}
	return verdict.Missing, fmt.Errorf("its scope is unknown: %s", verdict.Why)
}

// InScope is Admit without lookups.
func (c *Crawler) InScope(ctx context.Context, id snowflake.ID) error {
	_, err := c.decide(ctx, id)
	return err
}

// guard rechecks scope at the last moment, since a request can wait long for its turn.
func (c *Crawler) guard(id snowflake.ID) discord.Guard {
	return func(ctx context.Context) error { return c.InScope(ctx, id) }
}

// Lookup fetches one channel or thread and emits it. The time is when the
// request began, and is set beside an error too.
func (c *Crawler) Lookup(ctx context.Context, guild, id snowflake.ID) (channel.Channel, time.Time, error) {
	reply, err := c.Client.Channel(ctx, id)
	if err != nil {
		return channel.Channel{}, reply.At, err
	}
	found, err := channel.Parse(reply.Raw, guild)
	if err != nil || found.ID != id || found.GuildID == "" {
		return channel.Channel{}, reply.At, &discord.BodyError{Problem: "not the guild channel that was asked for"}
	}
	return found, reply.At, c.emitChannel(found, reply.At)
}

func (c *Crawler) emitChannel(found channel.Channel, at time.Time) error {
	return c.Emit(&stream.Record{Kind: stream.Channel, At: at, GuildID: found.GuildID, ChannelID: found.ID, Raw: found.Raw})
}

// Corroborate makes the one exact lookup that follows an Unknown Channel. Only
// the same answer again settles the failure, and even that deletes nothing.
// mark is the value of the channel's unavailable mark.
func (c *Crawler) Corroborate(ctx context.Context, work failure.Work, generation time.Time, mark string) error {
	key := statekey.Channel(work.ChannelID, statekey.Unavailable)
	_, at, err := c.Lookup(ctx, work.GuildID, work.ChannelID)
	switch {
	case discord.IsUnknown(err, discord.UnknownChannel):
		if err := c.Set(key, statekey.UnknownChannel, "", at); err != nil {
			return err
		}
		return c.Resolve(work, generation, failure.ProviderUnavailable)
	case err == nil && mark == statekey.UnknownChannel:
		return c.Set(key, "", "", at)
	}
	return EndsRun(ctx, err)
}

// EndsRun returns err if the run cannot go on after it, and otherwise nil.
func EndsRun(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*localError](err); ok || discord.IsFatal(err) {
		return err
	}
	return ctx.Err()
}
