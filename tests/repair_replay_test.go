package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/failure"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

const repairReasons = `SELECT iif(resolved_at IS NULL, 'pending', resolution_reason) FROM failure_ledger ORDER BY failure_id`

func repairEvent(event stream.EventType, g *discordtest.Guild, raw string) string {
	return wholeRun(stream.FromRepair, &stream.Record{Kind: stream.Event, Event: event, GuildID: g.ID, Raw: raw})
}

// repairFail puts failures in the ledger.
func repairFail(e *pipetest.Env, cause string, works ...failure.Work) {
	var records []*stream.Record
	for _, work := range works {
		records = append(records, &stream.Record{Kind: stream.Failure, Failure: &failure.Failure{Work: work, Class: "test", Message: cause}})
	}
	e.Feed(wholeRun(stream.FromRepair, records...), pipetest.Cmd("load"))
}

func repairOfMessage(m *discordtest.Message, event string) failure.Work {
	return failure.Work{Operation: failure.TailMessage, Source: failure.Discord, GuildID: m.Channel.Guild.ID, ChannelID: m.Channel.ID,
		MessageID: m.ID, RelatedKind: failure.MessageEvent, RelatedID: event}
}

func repairOfEvent(event stream.EventType, g *discordtest.Guild, channel, user snowflake.ID) failure.Work {
	return failure.Work{Operation: failure.TailMetadata, Source: failure.Discord, GuildID: g.ID, ChannelID: channel,
		RelatedKind: failure.GatewayEvent, RelatedID: fmt.Sprint(event, ":", user)}
}

func repairExpect(e *pipetest.Env, reasons ...string) {
	e.T.Helper()
	e.Expect(strings.Join(reasons, "\n"), repairReasons)
}

func TestRepairWithNothingToDoAsksNothing(t *testing.T) {
	e, _ := crawlEnv(t, discordtest.Options{})
	e.Repair().OK().Quiet()
	crawlEqual(t, "requests", e.Discord.Stats().Requests, 0)
}

func TestRepairRecoversAMessageWithoutAdvancingCoverage(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general := g.Text("general")
	crawlHistory(general, 2)
	e.Sync().OK()
	general.Post("in the gap")
	lost := general.Attach("lost", discordtest.TextFile("a.txt", "text"))
	lost.Edit("lost, and edited")
	repairFail(e, "timeout", repairOfMessage(lost, "create"))
	const frontier = `SELECT low, high FROM guildpipe_coverage UNION ALL SELECT scope, cursor FROM sync_state WHERE scope LIKE 'channel:%'`
	before := e.Value(frontier)

	e.Repair().OK().Quiet()
	repairExpect(e, "exact_message_reconciled")
	e.Expect(before, frontier)
	e.Expect("succeeded||text", repairText, lost.ID)
	e.Expect("snapshot|1", `SELECT event_type, event_at > edited_at FROM message_events JOIN messages ON id = message_id`)

	repairFail(e, "timeout", repairOfMessage(lost, "update"))
	e.Repair().OK()
	e.Expect("1", `SELECT count(*) FROM message_events`)
	e.Sync("--recheck", "0").OK()
	e.AssertTruth()
}

func TestRepairSettlesMessagesThatItCannotFetch(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general, excluded, vanished, hidden := g.Text("general"), g.Text("excluded"), g.Text("vanished"), g.Text("hidden")
	gone, reported, flaky := general.Post("gone"), general.Post("reported"), general.Post("flaky")
	works := []failure.Work{
		repairOfMessage(gone, "update"), repairOfMessage(reported, "delete"), repairOfMessage(flaky, "update"),
		repairOfMessage(excluded.Post("x"), "create"), repairOfMessage(vanished.Post("x"), "create"), repairOfMessage(hidden.Post("x"), "update"),
		{Operation: failure.TailMessage, Source: failure.Discord, RelatedKind: failure.MessageEvent, RelatedID: "create"},
	}
	e.Sync().OK()
	hidden.SetReadable(false)
	e.Sync().OK()
	repairFail(e, "timeout", works...)
	e.Run("admit", "policy", "exclude", string(excluded.ID)).OK()
	gone.Delete()
	reported.Delete()
	vanished.Delete()
	e.Discord.Inject(discordtest.Fault{Path: string(flaky.ID), Status: 500})

	stats := crawlRequests(e, func() { e.Repair().Exit(3) })
	repairExpect(e, "provider_unavailable_404", "exact_message_reconciled", "pending", "excluded_by_collection_policy",
		"provider_unavailable_404", "provider_access_refused", "nothing_to_replay")
	crawlEqual(t, "requests in the excluded channel", stats.MessageRequests[excluded.ID], 0)
	e.Expect("reported", `SELECT content FROM messages WHERE deleted_at IS NOT NULL`)
	e.Expect("0", `SELECT count(deleted_at) FROM channels`)
}

func TestRepairResolvesOnlyTheGenerationThatItReconciled(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	m := g.Text("general").Post("hello")
	e.Sync().OK()
	work := repairOfMessage(m, "update")
	repairFail(e, "timeout", work)
	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMessage, Count: 1, After: func(*http.Request) { repairFail(e, "again", work) }})
	e.Repair()
	repairExpect(e, "pending")
	e.Repair().OK()
	repairExpect(e, "exact_message_reconciled")
}

func TestRepairNeverOverwritesWhatHappenedMeanwhile(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	general, renamed := g.Text("general"), g.Text("renamed")
	pinned, deleted, member := general.Post("pinned"), general.Post("deleted"), g.AddMember("ada")
	e.Sync().OK()
	repairFail(e, "timeout", repairOfMessage(pinned, "update"), repairOfMessage(deleted, "update"),
		repairOfEvent(stream.ChannelUpdate, g, renamed.ID, ""), repairOfEvent(stream.MemberUpdate, g, "", member.ID))
	late := e.Run("repair").OK().Stdout

	pinned.Update(`{"pinned":true}`)
	e.Load(repairEvent(stream.MessageUpdate, g, pinned.EventJSON()) + repairEvent(stream.MessageDelete, g, deleted.EventJSON()) +
		repairEvent(stream.ChannelDelete, g, renamed.JSON()) +
		repairEvent(stream.MemberRemove, g, fmt.Sprintf(`{"guild_id":%q,"user":{"id":%q}}`, g.ID, member.ID))).OK()
	e.Load(late).OK()
	e.Expect("deleted|0|1\npinned|1|0", `SELECT content, pinned, deleted_at IS NOT NULL FROM messages ORDER BY content`)
	e.Expect("1|1", `SELECT (SELECT count(deleted_at) FROM channels), count(deleted_at) FROM members`)
}

func TestRepairSettlesEarlierChannelFailures(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	parent, excluded, gone, present, transient := g.Text("parent"), g.Text("excluded"), g.Text("gone"), g.Text("present"), g.Text("transient")
	thread := parent.Thread("thread")
	e.Sync().OK()
	repairFail(e, "HTTP 500", failure.History(g.ID, thread.ID), failure.History(g.ID, excluded.ID), failure.History(g.ID, transient.ID))
	e.Load(repairEvent(stream.ChannelDelete, g, parent.JSON())).OK()
	e.Run("admit", "policy", "exclude", string(excluded.ID)).OK()
	repairFail(e, `HTTP 404 Not Found, {"message": "Unknown Channel", "code": 10003}`, failure.History(g.ID, gone.ID), failure.History(g.ID, present.ID))
	e.Exec(`INSERT INTO sync_state VALUES ('channel:' || ? || ':unavailable', 'unknown_channel', '2020-01-01T00:00:00Z')`, present.ID)
	gone.Delete()

	stats := crawlRequests(e, func() { e.Repair().OK() })
	repairExpect(e, "superseded_by_deletion", "excluded_by_collection_policy", "pending", "provider_unavailable_404", "pending")
	crawlEqual(t, "requests, which are the two lookups", stats.Requests, 2)
	e.Expect("unknown_channel", crawlMark, gone.ID)
	e.Expect("", crawlMark, present.ID)
	e.Sync().OK()
	e.Expect("0", crawlPending)
}

func TestRepairCursorWrapsSoThatNothingStarves(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	messages := g.Text("general").PostMany(5)
	e.Sync().OK()
	var works []failure.Work
	for i, m := range messages {
		works = append(works, repairOfMessage(m, "update"))
		if i < 3 {
			e.Discord.Inject(discordtest.Fault{Path: string(m.ID), Status: 400})
		}
	}
	repairFail(e, "timeout", works...)
	for _, want := range []string{"5", "4", "3"} {
		crawlEqual(t, "requests", crawlRequests(e, func() { e.Repair("--limit", "2") }).ByRoute[discordtest.RouteMessage], 2)
		e.Expect(want, crawlPending)
	}
	e.Expect("2\n1\n1\n0\n0", `SELECT retry_count FROM failure_ledger ORDER BY failure_id`)
	e.Discord.ClearFaults()
	e.Repair().OK()
	e.Expect("0", crawlPending)
}

func TestRepairReplaysChannelEvents(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	staff := g.Category("staff")
	moved, tombstoned, gone, reported, flaky := g.Text("moved"), g.Text("tombstoned"), g.Text("gone"), g.Text("reported"), g.Text("flaky")
	e.Sync().OK()
	e.Run("admit", "policy", "exclude", string(staff.ID)).OK()
	e.Load(repairEvent(stream.ChannelDelete, g, tombstoned.JSON())).OK()
	for _, c := range []*discordtest.Channel{moved, tombstoned, gone, flaky} {
		repairFail(e, "timeout", repairOfEvent(stream.ChannelUpdate, g, c.ID, ""))
	}
	repairFail(e, "timeout", repairOfEvent(stream.ChannelDelete, g, reported.ID, ""), repairOfEvent(stream.ThreadListSync, g, "", ""))
	moved.Move(staff)
	moved.Thread("thread")
	gone.Delete()
	reported.Delete()
	e.Discord.Inject(discordtest.Fault{Path: string(flaky.ID), Status: 502})

	stats := crawlRequests(e, func() { e.Repair().Exit(3) })
	repairExpect(e, "metadata_reconciled", "superseded_by_deletion", "provider_unavailable_404", "pending", "metadata_reconciled", "metadata_reconciled")
	e.Expect("flaky|allowed|0\ngone|allowed|0\nmoved|excluded|0\nreported|excluded|1\nstaff|excluded|0\nthread|excluded|0\ntombstoned|excluded|1",
		`SELECT name, collection_scope, deleted_at IS NOT NULL FROM channels ORDER BY name`)
	crawlEqual(t, "active thread requests", stats.ByRoute[discordtest.RouteActiveThreads], 1)
	crawlEqual(t, "guild requests", stats.ByRoute[discordtest.RouteGuild], 0)
}

func TestRepairReplaysGuildEvents(t *testing.T) {
	e, returned := crawlEnv(t, discordtest.Options{})
	lost := e.Discord.AddGuild("Lost")
	e.Sync().OK()
	joined := e.Discord.AddGuild("Joined")
	joined.Text("general")
	repairFail(e, "timeout", repairOfEvent(stream.GuildDelete, returned, "", ""), repairOfEvent(stream.GuildDelete, lost, "", ""),
		repairOfEvent(stream.RoleUpdate, lost, "", ""), repairOfEvent(stream.GuildCreate, joined, "", ""))
	returned.Rename("Returned")
	lost.RemoveBot()
	e.Repair().OK()
	repairExpect(e, "metadata_reconciled", "metadata_reconciled", "provider_unavailable_404", "metadata_reconciled")
	e.Expect("Joined|NULL\nLost|guild-delete-event-replay\nReturned|NULL", `SELECT name, deletion_reason FROM guilds ORDER BY name`)
	e.Expect("general", `SELECT name FROM channels`)
}

func TestRepairReplaysMemberEvents(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	left, rejoined, updated, vanished := g.AddMember("m-left"), g.AddMember("m-rejoined"), g.AddMember("m-updated"), g.AddMember("m-vanished")
	repairFail(e, "timeout", repairOfEvent(stream.MemberRemove, g, "", left.ID), repairOfEvent(stream.MemberRemove, g, "", rejoined.ID),
		repairOfEvent(stream.MemberUpdate, g, "", updated.ID), repairOfEvent(stream.MemberUpdate, g, "", vanished.ID))
	e.Sync().OK() // A list from after the removal still has the member.
	left.Leave()
	vanished.Leave()
	rejoined.SetNick("back")
	updated.SetNick("new")
	e.Repair().OK()
	repairExpect(e, "metadata_reconciled", "metadata_reconciled", "metadata_reconciled", "provider_unavailable_404")
	e.Expect("m-left|NULL|member-remove-event-replay\nm-rejoined|back|NULL\nm-updated|new|NULL\nm-vanished|NULL|NULL",
		`SELECT username, nick, deletion_reason FROM members WHERE username LIKE 'm-%' ORDER BY username`)
}

func TestRepairFencesARemovalByItsTimeWithoutALookup(t *testing.T) {
	e, g := crawlEnv(t, discordtest.Options{})
	seenBefore := g.AddMember("m-before")
	e.Sync().OK()
	seenBefore.Leave()
	seenAfter := g.AddMember("m-after")
	repairFail(e, "timeout", repairOfEvent(stream.MemberRemove, g, "", seenBefore.ID), repairOfEvent(stream.MemberRemove, g, "", seenAfter.ID))
	e.Sync("--recheck", "all").OK()
	const times = `SELECT last_seen_at FROM failure_ledger`
	removedAt := e.Value(times)

	clearFault := e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMember, RetryAfter: time.Hour})
	e.Repair().Exit(3)
	repairExpect(e, "pending", "pending")
	e.Expect(removedAt, times)
	clearFault()

	e.Discord.Inject(discordtest.Fault{Route: discordtest.RouteMember, Status: 403, Code: discordtest.CodeMissingAccess})
	e.Repair().OK()
	e.Expect("m-before", `SELECT username FROM members WHERE deleted_at IS NOT NULL`)
}
