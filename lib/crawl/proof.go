package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"guildpipe/lib/discord"
	"guildpipe/lib/permission"
)

var errHistoryLost = errors.New("the bot lost Read Message History or Connect during the run")

// proveEmpty checks that a page is empty because its messages are gone. A bot that
// has lost its history permission since the pass began gets the same answer, so
// the permission is worked out again, from what Discord says after the page.
func (w *walk) proveEmpty(ctx context.Context) error {
	governor := w.job.id
	if w.job.kind.IsThread() {
		governor = w.job.parent
	}
	var guild, member discord.Reply
	channel, err := w.Client.Channel(ctx, governor)
	if err == nil {
		guild, err = w.Client.Guild(ctx, w.job.guild)
	}
	if err == nil {
		member, err = w.Client.Member(ctx, w.job.guild, w.bot.ID)
	}
	if err != nil {
		// Not wrapped: a refusal or a 404 here is no answer about the channel's messages.
		return cmp.Or(EndsRun(ctx, err), fmt.Errorf("checking the bot's permissions after an empty page: %s", err.Error()))
	}
	if !permission.ParseGuild(guild.Raw).Access(permission.ParseMember(w.bot.ID, member.Raw), channel.Raw).Reads() {
		return errHistoryLost
	}
	return nil
}
