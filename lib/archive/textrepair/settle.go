package textrepair

import (
	"time"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/ledger"
	"guildpipe/lib/archive/messages"
	"guildpipe/lib/failure"
	"guildpipe/lib/message"
	"guildpipe/lib/text"
)

func workOf(row *message.Row) failure.Work {
	return failure.Work{
		Operation: failure.DeriveText, Source: failure.Local, GuildID: row.GuildID, ChannelID: row.ChannelID, MessageID: row.ID,
	}
}

// settleMessages resolves the recorded failures of those messages that are now
// projected, gone, or known to be receipts. A true mismatch stays pending.
func settleMessages(tx *db.Tx, pending []ledger.Entry, now time.Time) error {
	w := messages.NewWriter(tx, now)
	for _, e := range pending {
		m, err := w.Get(e.Work.MessageID)
		var reason failure.Reason
		switch {
		case err != nil:
			return err
		case m == nil:
			reason = failure.Superseded
		case message.FormatOf(&m.Row) != "":
			reason = failure.ReceiptRetained
		case m.TextVersion >= text.Version:
			reason = failure.TextRepairCompleted
		default:
			continue
		}
		if err := ledger.Resolve(tx, e.Work, e.LastSeen, reason, now); err != nil {
			return err
		}
	}
	return nil
}

// settle runs when nothing is left to repair.
func settle(tx *db.Tx) error {
	now := time.Now()
	pending, err := ledger.PendingOf(tx, failure.DeriveText)
	if err == nil {
		err = settleMessages(tx, pending, now)
	}
	if err != nil {
		return err
	}
	return ledger.Resolve(tx, passWork, now, failure.TextRepairCompleted, now)
}
