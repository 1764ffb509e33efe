// Package desktop imports the messages that Discord's desktop client has cached.
//
// It reads the HTTP cache alone. The rest of the profile, above all Local
// Storage with the user's login token, is never opened.
package desktop

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"guildpipe/lib/importer"
	"guildpipe/lib/importer/apijson"
	"guildpipe/lib/importer/httpcache"
	"guildpipe/lib/jsontext"
	"guildpipe/lib/message"
	"guildpipe/lib/stream"
)

// maxDepth leaves room for the record that a message is nested in.
const maxDepth = jsontext.MaxDepth - 2

// Run imports the caches that Locate found, as one run. apiHost, if not empty, is
// a host that counts as Discord besides Discord's own.
//
// A page of messages does not name its guild, so the caches are read twice: for
// what they say about channels, and then for messages.
func Run(ctx context.Context, caches []string, apiHost string, out io.Writer, options importer.Options) error {
	return importer.Do(ctx, out, stream.FromDesktop, options, func(run *importer.Run) {
		known := newEvidence()
		for _, dir := range caches {
			eachReply(run, dir, apiHost, known.learn, func(error) {})
		}
		for _, dir := range caches {
			damaged := 0
			var first error
			skip := func(err error) {
				if damaged++; first == nil {
					first = err
				}
			}
			eachReply(run, dir, apiHost, func(r reply) { importMessages(run, known, r) }, skip)
			if damaged > 0 {
				run.Rejectf("%s: skipped %d of its entries, the first because of this: %v; quit Discord and run again", dir, damaged, first)
			}
		}
		if len(run.Unplaced) > 0 {
			run.Log.Warnf("%v; crawl that guild first, or name it with --channel ID --assume-guild ID", run.Unplaced)
		}
	})
}

// reply is a cached answer of Discord's. For a route of the client it has no body.
type reply struct {
	request
	at   time.Time
	body gjson.Result
}

func eachReply(run *importer.Run, dir, apiHost string, use func(reply), skip func(error)) {
	for entry, err := range httpcache.Entries(dir) {
		if run.Err() != nil {
			return
		}
		if err != nil {
			skip(err)
		} else if request, wanted := parseRequest(entry.URL, apiHost); wanted {
			if r, ok, err := readReply(entry, request); err != nil {
				skip(fmt.Errorf("%s: %w", request.path, err))
			} else if ok {
				use(r)
			}
		}
	}
}

func readReply(entry httpcache.Entry, request request) (r reply, ok bool, err error) {
	if request.route {
		return reply{request: request}, true, nil
	}
	response, err := entry.Read()
	if err != nil || response.Status != 200 {
		return r, false, err
	}
	body := string(response.Body)
	if err := jsontext.CheckDepth(body, maxDepth); err != nil {
		return r, false, err
	}
	return reply{request, response.At, gjson.Parse(jsontext.OneLine(body))}, true, nil
}

func importMessages(run *importer.Run, known *evidence, r reply) {
	apijson.Walk(r.body, func(shape apijson.Shape, object gjson.Result) {
		if shape != apijson.Message {
			return
		}
		m, err := message.Parse(object.Raw)
		if err != nil {
			run.Rejectf("%s: %v", r.path, err)
			return
		}
		if guild := run.Place(m.ChannelID, known.guildOf(m.ChannelID)); guild != "" {
			if run.Selected(guild, m.ChannelID) {
				known.introduce(run, guild, m.ChannelID)
			}
			run.Message(importer.Origin{Format: message.Desktop, At: r.at}, guild, m.ChannelID, object.Raw)
		}
	})
}
