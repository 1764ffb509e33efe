package tail

import (
	"context"
	"time"

	"guildpipe/lib/failure"
	"guildpipe/lib/gateway"
	"guildpipe/lib/stream"
)

// worthAWarning is a wait that a routine reconnection never reaches.
const worthAWarning = 5 * time.Second

// Dispatch implements gateway.Listener.
func (t *tail) Dispatch(d gateway.Dispatch) error {
	kind := stream.EventType(d.Type)
	if kind == gateway.Ready || kind == gateway.Resumed {
		t.Log.Infof("connected to the Gateway")
		t.status.connected(kind == gateway.Ready)
	}
	switch {
	case kind == "":
		t.malformed("a frame from the Gateway could not be read")
	case subjectOf(kind) != ofNothing:
		return t.inbox.push(kind, d.At, d.Data)
	case kind != gateway.Resumed:
		t.status.ignored()
	}
	return nil
}

// Disconnected implements gateway.Listener.
func (t *tail) Disconnected(cause error, wait time.Duration) {
	why, say := failure.Redact(cause.Error()), t.Log.Infof
	if wait > worthAWarning {
		say = t.Log.Warnf
	}
	t.status.disconnected(why)
	say("%s; connecting again in %v", why, wait.Round(100*time.Millisecond))
}

// MembersRefused implements gateway.Listener.
func (t *tail) MembersRefused() {
	t.status.withoutMembers()
	t.Log.Warnf("running without the Server Members intent, so joins, departures and nicknames are not followed; " +
		"turn it on in the Developer Portal under Bot, Privileged Gateway Intents")
}

// malformed counts what could not be used, and has REST look for what it held.
func (t *tail) malformed(what string) {
	if n := t.status.malformed(); n&(n-1) == 0 { // The 1st, 2nd, 4th... so that a flood does not fill the log.
		t.Log.Warnf("%s, and was skipped (%d so far)", what, n)
	}
	t.schedule.soon()
}

// route handles the inbox. It makes no request.
func (t *tail) route(online context.Context, e event) error {
	local := context.WithoutCancel(online)
	switch {
	case e.subject == ofSession:
		t.sessionBegan(e)
		return nil
	case !e.identified():
		t.malformed("a " + string(e.kind) + " event lacks its ids")
		return nil
	case e.kind == stream.GuildCreate:
		defer t.guildArrived(e.guild)
	}
	if e.guild != "" && !t.filter.takesGuild(e.guild) || e.subject == ofMessage && !t.filter.takesMessages(e) {
		t.status.ignored()
		return nil
	}
	if parked, err := t.park(local, e); parked || err != nil {
		return err
	}
	return t.release(local, e)
}

// deliver passes on an event whose ancestry is as well known as it will be.
// An event that the policy denies goes too: turning it away is admit's job.
func (t *tail) deliver(ctx context.Context, e event) error {
	if e.guild == "" {
		known, err := t.Gate.Channel(ctx, e.channel)
		if err != nil {
			return err
		} else if known != nil {
			e.guild = known.GuildID
		}
	}
	taken, err := t.takes(ctx, e)
	if err != nil || !taken {
		t.status.ignored()
		return err
	}
	if e.partial {
		return t.addErrand(e)
	}
	uncovers, err := t.uncovers(ctx, e)
	if err != nil {
		return err
	}
	if err := t.Emit(e.record()); err != nil {
		return err
	}
	t.status.passed(e)
	if uncovers {
		t.schedule.soon()
	}
	if len(e.files) > 0 {
		return t.addErrand(e)
	}
	return nil
}
