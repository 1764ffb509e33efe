package snapshot

import (
	"context"

	"golang.org/x/sync/errgroup"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/export"
	"guildpipe/lib/public"
	"guildpipe/lib/publication"
)

// bundleTables are the tables that are sharded by message id, in the order of batch.ends.
var bundleTables = [...]*publication.Table{publication.Messages, publication.Events, publication.Attachments, publication.Mentions}

// batchBytes is about how much stored text a batch holds.
const batchBytes = 256 << 10

// batch is consecutive bundles, cut and encoded by one worker.
type batch struct {
	bundles []*public.Bundle
	weight  int
	// text has each bundle's lines, table by table, and ends says where each such run ends.
	text []byte
	ends []int
	done chan struct{}
}

// eachBatch reads the selected bundles on this goroutine, cuts and encodes them
// on others, and calls fn with them in order.
func eachBatch(ctx context.Context, tx *db.Tx, selection export.Selection, rules *public.Rules, fn func(*batch) error) error {
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan *batch, 2*workers())
	group.Go(func() error {
		for b := range queue {
			<-b.done
			if err := fn(b); err != nil {
				return err
			}
			recycle(b.text)
		}
		return nil
	})
	next := &batch{}
	send := func() error {
		b := next
		next, b.done = &batch{}, make(chan struct{})
		go b.encode(rules)
		select {
		case queue <- b:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	err := export.Bundles(tx, selection, rules.ReadsSources(), func(bundle *public.Bundle) error {
		if next.add(bundle); next.weight < batchBytes {
			return nil
		}
		return send()
	})
	if err == nil {
		err = send()
	}
	close(queue)
	if failed := group.Wait(); failed != nil {
		return failed
	}
	return err
}

func (b *batch) add(bundle *public.Bundle) {
	const overhead = 512
	b.bundles, b.weight = append(b.bundles, bundle), b.weight+overhead
	if m := bundle.Message; m != nil {
		b.weight += len(m.Raw) + len(m.Parts) + len(m.Normalized)
	}
	for _, row := range bundle.Events {
		b.weight += overhead + len(row.Text("payload_json"))
	}
	b.weight += overhead * (len(bundle.Attachments) + len(bundle.Mentions))
}

func (b *batch) encode(rules *public.Rules) {
	defer close(b.done)
	b.text, b.ends = buffer(), make([]int, 0, len(b.bundles)*len(bundleTables))
	for _, bundle := range b.bundles {
		rules.Cut(bundle)
		if bundle.Message != nil {
			b.text = append(bundle.Message.AppendJSON(b.text), '\n')
		}
		b.ends = append(b.ends, len(b.text))
		for _, rows := range [...][]publication.Row{bundle.Events, bundle.Attachments, bundle.Mentions} {
			for _, row := range rows {
				b.text = append(row.AppendJSON(b.text), '\n')
			}
			b.ends = append(b.ends, len(b.text))
		}
	}
}

// lines returns a bundle's lines in one of bundleTables.
func (b *batch) lines(bundle, table int) []byte {
	i, start := bundle*len(bundleTables)+table, 0
	if i > 0 {
		start = b.ends[i-1]
	}
	return b.text[start:b.ends[i]]
}
