package audit

import (
	"maps"
	"slices"

	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/coverage"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/state"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/statekey"
)

func checkScope(tx *db.Tx, r *Result) error {
	channels, err := catalog.Channels(tx)
	if err != nil {
		return err
	}
	rule := catalog.NewScope(tx)
	policy := rule.Policy.Hash()
	for _, c := range channels {
		verdict, err := rule.Decide(c.ID)
		switch {
		case err != nil:
			return err
		case verdict.Decision != c.Scope:
			r.faultf("channel %s is stored as %s, but its ancestry and the policy make it %s", c.ID, c.Scope, verdict.Decision)
		case c.Policy != policy:
			r.faultf("channel %s was decided under another policy", c.ID)
		}
	}
	return nil
}

// checkCoverage also returns the channels that are at fault.
func checkCoverage(tx *db.Tx, r *Result) ([]snowflake.ID, error) {
	faulty, err := db.Column[snowflake.ID](tx.Get(`SELECT DISTINCT channel_id FROM (
			SELECT *, lag(high) OVER (PARTITION BY channel_id ORDER BY low) previous FROM guildpipe_coverage)
		WHERE low < 0 OR high < low OR low <= previous`))
	if err != nil {
		return nil, err
	}
	for _, id := range faulty {
		r.faultf("channel %s has ranges that overlap or run backwards", id)
	}
	covered, err := coverage.All(tx)
	if err != nil {
		return nil, err
	}
	cursors, err := state.List(tx, statekey.Channel("*", "*"))
	for _, key := range slices.Sorted(maps.Keys(cursors)) {
		id, topic := key.Channel()
		if topic != statekey.HistoryComplete {
			continue
		}
		latest := snowflake.ID(cursors[statekey.Channel(id, statekey.LatestMessage)].Value)
		if latest.Valid() && len(snowflake.Range{High: latest.Int()}.Without(covered[id])) > 0 {
			r.faultf("channel %s is marked complete up to %s, but its coverage has gaps", id, latest)
			faulty = append(faulty, id)
		}
	}
	return faulty, err
}
