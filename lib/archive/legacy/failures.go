package legacy

import (
	"time"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/scope"
)

// settleFailures settles the pending work that no command of ours would take up,
// which would leave the archive degraded for ever.
func settleFailures(tx *db.Tx, now time.Time) error {
	histories := map[failure.Work]bool{} // those that a crawl asks for even if no list names the channel
	err := catalog.EachChannel(tx, func(c *catalog.Channel) {
		histories[failure.History(c.GuildID, c.ID)] = c.Kind.HoldsMessages() && c.Origin == message.Collected && c.Scope != scope.Unknown
	})
	if err != nil {
		return err
	}
	pending, err := ledger.Pending(tx, 0, -1)
	for _, e := range pending {
		switch w := e.Work; {
		case err != nil:
		case !w.Operation.Supported():
			err = ledger.Resolve(tx, w, e.LastSeen, failure.Unsupported, now)
		case w.Operation == failure.SyncMessages && w.MessageID == "" && !histories[w]:
			// Nothing is lost by this: a crawl reads whatever is not covered.
			err = ledger.Resolve(tx, w, e.LastSeen, failure.NothingToReplay, now)
		}
	}
	return err
}
