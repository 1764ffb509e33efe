package admit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/channel"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/display"
	"guildpipe/lib/gate"
	"guildpipe/lib/scope"
	"guildpipe/lib/snowflake"
)

// ParseEntries reads what a person typed after a rule's name. The rule ExcludeID
// takes kinds as well as ids.
func ParseEntries(rule scope.Rule, words []string) ([]scope.Entry, error) {
	var entries []scope.Entry
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(words, " "), ",", " ")) {
		id, err := snowflake.Parse(strings.Trim(word, "<#@!>")) // A pasted mention will do.
		kind, isKind := channel.ParseKind(word)
		switch {
		case err == nil:
			entries = append(entries, scope.Entry{Rule: rule, Value: string(id)})
		case rule != scope.ExcludeID:
			return nil, err
		case isKind:
			entries = append(entries, scope.Entry{Rule: scope.ExcludeKind, Value: string(kind)})
		default:
			return nil, fmt.Errorf("%q is neither a Discord id nor a kind of channel (text, voice, stage, announcement, forum, media, "+
				"thread_public, thread_private, thread_announcement, dm, group_dm)", word)
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("name at least one id")
	}
	return entries, nil
}

// Add adds entries to the policy, and decides every channel again.
func Add(ctx context.Context, path string, entries []scope.Entry, log *cmdline.Log) error {
	return edit(ctx, archive.Open, path, log, func(tx *db.Tx) error {
		for _, e := range entries {
			if err := check(tx, e, log); err != nil {
				return err
			}
		}
		return catalog.EditPolicy(tx, entries, nil, time.Now())
	})
}

// check refuses an entry that would look as if it worked and do nothing. An id
// that is not in the catalog may be one that the next crawl will find.
func check(tx *db.Tx, e scope.Entry, log *cmdline.Log) error {
	if e.Rule == scope.ExcludeKind {
		return nil
	}
	id := snowflake.ID(e.Value)
	known, err := catalog.GetChannel(tx, id)
	if err != nil {
		return err
	}
	guilds, err := catalog.Guilds(tx)
	switch {
	case err != nil:
		return err
	case known == nil && slices.ContainsFunc(guilds, func(g catalog.Guild) bool { return g.ID == id }):
		return cmdline.Usagef("%s is a guild; choose guilds with --guild on crawl and snapshot", id)
	case known != nil && known.ParentID != "" && e.Rule == scope.IncludeCategory:
		return cmdline.Usagef("%s lies inside %s; include that, and exclude what you do not want of it", id, known.ParentID)
	case known == nil && len(guilds) > 0 && e.Rule != scope.Withhold:
		log.Warnf("%s is not a channel or category in the archive; the rule applies if one appears (query channels lists the ids)", id)
	}
	return nil
}

// Remove takes entries out of the policy. One with an empty rule stands for
// whichever entry has its value.
func Remove(ctx context.Context, path string, entries []scope.Entry, log *cmdline.Log) error {
	return edit(ctx, archive.OpenExisting, path, log, func(tx *db.Tx) error {
		current, err := catalog.PolicyEntries(tx)
		if err != nil {
			return err
		}
		var doomed []scope.Entry
		for _, e := range entries {
			matches := slices.DeleteFunc(slices.Clone(current), func(c scope.Entry) bool {
				return c.Value != e.Value || e.Rule != "" && c.Rule != e.Rule
			})
			if len(matches) == 0 {
				return fmt.Errorf("%s is not in the policy; admit policy shows what is", e.Value)
			} else if len(matches) > 1 {
				return cmdline.Usagef("%s is in more than one rule; name the one to remove, as in: admit policy remove withhold %[1]s", e.Value)
			}
			doomed = append(doomed, matches...)
		}
		return catalog.EditPolicy(tx, nil, doomed, time.Now())
	})
}

func edit(ctx context.Context, open func(context.Context, string) (*db.DB, error), path string, log *cmdline.Log, change func(*db.Tx) error) error {
	d, err := open(ctx, path)
	if err != nil {
		return err
	}
	d.Notef = log.Warnf
	counts := map[scope.Decision]int{}
	err = d.Write(ctx, func(tx *db.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		channels, err := catalog.Channels(tx)
		for _, c := range channels {
			counts[c.Scope]++
		}
		return err
	})
	if err == nil {
		log.Infof("channels: %d allowed, %d excluded, %d unknown", counts[scope.Allowed], counts[scope.Excluded], counts[scope.Unknown])
	}
	return errors.Join(err, d.Close())
}

// Show lists the policy, with the names of the channels in it.
func Show(ctx context.Context, path string, out display.Output, log *cmdline.Log) error {
	view := gate.New(path)
	rows, empty := out.Rows("rule", "value", "name"), true
	err := view.Read(ctx, func(tx *db.Tx) error {
		entries, err := catalog.PolicyEntries(tx)
		for _, e := range entries {
			known, err := catalog.GetChannel(tx, snowflake.ID(e.Value))
			if known == nil {
				known = &catalog.Channel{}
			}
			if err == nil {
				err = rows.Write(display.Text(e.Rule), display.Text(e.Value), display.Optional(known.Name))
			}
			if empty = false; err != nil {
				return err
			}
		}
		return err
	})
	if err == nil && empty {
		log.Infof("no policy: every channel that the bot can read is collected")
	} else if err == nil {
		err = rows.Close()
	}
	return errors.Join(err, view.Close())
}
