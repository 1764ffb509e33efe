package snapshot

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/export"
	"guildpipe/lib/display"
	"guildpipe/lib/public"
	"guildpipe/lib/snowflake"
)

// tally is what becomes of a channel's stored messages.
type tally struct{ live, tombstones, leftOut int64 }

// Preview writes what Run would publish of each channel, and why not, changing
// nothing. It makes the same refusals, and counts by the same rules.
func Preview(ctx context.Context, o Options, out display.Output) (err error) {
	d, err := archive.OpenReadOnly(ctx, o.Archive)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	var (
		catalog *public.Catalog
		rules   *public.Rules
		tallies map[snowflake.ID]tally
	)
	err = d.Read(ctx, func(tx *db.Tx) error {
		p, err := makePlan(tx, o, d.Path())
		if err != nil {
			return err
		}
		if catalog, err = export.Catalog(tx); err != nil {
			return err
		}
		rules = public.NewRules(catalog, p.Filter)
		tallies, err = count(tx, rules)
		return err
	})
	if err != nil {
		return err
	}
	return list(o, out, catalog, rules, tallies)
}

func count(tx *db.Tx, rules *public.Rules) (map[snowflake.ID]tally, error) {
	tallies := map[snowflake.ID]tally{}
	return tallies, export.Bundles(tx, export.Selection{All: true}, rules.ReadsSources(), func(b *public.Bundle) error {
		if b.Message == nil {
			return nil
		}
		channel := b.Message.ChannelID
		t := tallies[channel]
		switch rules.Cut(b); {
		case b.Message == nil:
			t.leftOut++
		case b.Message.DeletedAt != "":
			t.tombstones++
		default:
			t.live++
		}
		tallies[channel] = t
		return nil
	})
}

// list writes the published channels first.
func list(o Options, out display.Output, catalog *public.Catalog, rules *public.Rules, tallies map[snowflake.ID]tally) error {
	standings := rules.Standings()
	ids := slices.AppendSeq(slices.Collect(maps.Keys(standings)), maps.Keys(tallies))
	rank := func(id snowflake.ID) int {
		if standings[id].Open() {
			return 0
		}
		return 1
	}
	slices.SortFunc(ids, func(a, b snowflake.ID) int { return cmp.Or(rank(a)-rank(b), snowflake.Compare(a, b)) })

	rows := out.Rows("id", "kind", "name", "published", "messages", "tombstones", "left_out", "reason")
	var channels, messages int64
	for _, id := range slices.Compact(ids) {
		var kind, name display.Value
		t, reason := tallies[id], string(rules.Reason(id))
		if ch := catalog.Channels[id]; ch != nil {
			kind, name = display.Text(ch.Kind), display.Text(ch.Name)
		}
		switch standings[id] {
		case public.Stub:
			reason += "; goes as a nameless stub"
		case public.Nameless:
			reason = "goes without its name, which came from a message that does not"
		default:
		}
		err := rows.Write(display.Text(id), kind, name, display.Bool(standings[id].Open()),
			display.Int(t.live), display.Int(t.tombstones), display.Int(t.leftOut), display.Optional(reason))
		if err != nil {
			return err
		}
		channels, messages = channels+int64(1-rank(id)), messages+t.live+t.tombstones
	}
	if err := rows.Close(); err != nil {
		return err
	}
	if o.Filter.PublicOnly && messages == 0 {
		o.Log.Warnf("nothing is public, so the publication would have no messages")
	}
	o.Log.Infof("would publish %s in %s", display.Plural(messages, "message"), display.Plural(channels, "channel"))
	return nil
}
