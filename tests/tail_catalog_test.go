package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/snowflake"
)

const tailChannel = `SELECT name, deleted_at IS NOT NULL, collection_scope FROM channels WHERE id = ?`

func TestTailKeepsTheLastMessageBeforeAChannelsDeletion(t *testing.T) {
	r := tailRunning(t)
	doomed := r.guild.Text("doomed")
	thread := r.general.Thread("short-lived")
	for _, c := range []*discordtest.Channel{doomed, thread} {
		last := c.Post("last words")
		c.Delete()
		r.flush()
		r.Expect("last words|NULL", `SELECT content, deleted_at FROM messages WHERE id = ?`, last.ID)
	}
	r.Expect("doomed|1|excluded", tailChannel, doomed.ID)
	r.Expect("short-lived|1|excluded", tailChannel, thread.ID)
	r.finish()
}

func TestTailLetsNoDeletionOvertakeALookup(t *testing.T) {
	r := tailRunning(t)
	parent := r.guild.Text("parent")
	var thread *discordtest.Channel
	r.Discord.Silently(func() { thread = parent.Thread("unannounced") })
	asked, release := r.hold(discordtest.RouteChannel, thread.ID)
	first := thread.Post("first")
	asked()
	first.Edit("last words")
	parent.Delete()
	r.flush() // Other channels do not wait.
	release()
	r.await("1", `SELECT deleted_at IS NOT NULL FROM channels WHERE id = ?`, parent.ID)
	r.Expect("create update", tailEvents, first.ID)
	r.Expect("unannounced|0|excluded", tailChannel, thread.ID)
}

func TestTailGoesOnCollectingTheChannelsOfADeletedCategory(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	announced, silent := r.guild.Category("announced"), r.guild.Category("silent")
	first, second := announced.Text("first"), silent.Text("second")
	thread := second.Thread("below")
	r.start()
	r.noHistory()
	announced.Delete()
	r.Discord.Silently(silent.Delete)
	r.Discord.Dispatch("CHANNEL_DELETE", fmt.Sprintf(`{"id":%q,"guild_id":%q,"type":4}`, silent.ID, r.guild.ID))
	for _, c := range []*discordtest.Channel{first, thread, second} {
		r.await("create", tailEvents, c.Post("still here").ID)
	}
	r.Expect("second|0|allowed", tailChannel, second.ID)
	r.finish()
}

func TestTailCollectsNewChannelsUnderThePolicy(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	open, staff := r.guild.Category("open"), r.guild.Category("staff")
	r.Run("admit", "policy", "exclude", string(staff.ID)).OK()
	r.start()
	welcome, secret := open.Text("welcome"), staff.Text("secret")
	var known, hidden *discordtest.Channel
	r.Discord.Silently(func() { known, hidden = open.Text("parent").Thread("known"), staff.Text("parent").Thread("hidden") })
	hidden.Post("denied")
	secret.Attach("denied", discordtest.TextFile("a.txt", "denied")).UpdatePartially(tailPreview)
	for _, c := range []*discordtest.Channel{welcome, known} {
		r.await("create", tailEvents, c.Post("admitted").ID)
	}
	r.flush()
	r.Expect("hidden|0|excluded", tailChannel, hidden.ID)
	r.Expect("0|0|0", `SELECT (SELECT count(*) FROM messages WHERE content = 'denied'),
		(SELECT count(*) FROM message_events WHERE channel_id IN (?, ?)), (SELECT count(*) FROM failure_ledger)`, secret.ID, hidden.ID)
	if stats := r.Discord.Stats(); stats.CDNRequests+stats.MessageRequests[secret.ID] > 0 {
		t.Errorf("excluded content was requested: %v", stats.Log)
	}

	secret.Move(open) // Its history follows with no restart.
	r.finish(staff)
}

func TestTailFollowsAPolicyThatChangesUnderIt(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	other := r.guild.Text("other")
	r.start()
	r.Run("admit", "policy", "exclude", string(other.ID)).OK()
	denied := other.Post("denied")
	r.flush()
	r.Expect("", tailEvents, denied.ID)
	r.Run("admit", "policy", "remove", string(other.ID)).OK()
	r.await("create", tailEvents, other.Post("admitted").ID)
}

func TestTailKeepsAFailedLookupAsWork(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	r.Run("admit", "policy", "exclude", "voice").OK()
	r.start()
	mend := r.Discord.Inject(discordtest.Fault{Path: "/channels", Status: http.StatusInternalServerError})
	var unknown *discordtest.Channel
	r.Discord.Silently(func() { unknown = r.guild.Text("unannounced") })
	m := unknown.Post("wait for me")
	const failed = `SELECT related_id || ' ' || resolution_reason FROM failure_ledger WHERE message_id = ?`
	r.await("create ", failed, m.ID)
	r.Expect("0", `SELECT count(*) FROM messages WHERE id = ?`, m.ID)
	r.Run("query", "status").Exit(3)
	mend()
	r.await("create exact_message_reconciled", failed, m.ID)
	r.finish()
}

func TestTailKeepsMetadataOverAnObfuscatedStub(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	plans := r.guild.AddChannel(discordtest.ChannelSpec{Name: "plans", Topic: "next year"})
	r.start()
	plans.SetReadable(false)
	plans.Post("unseen")
	r.flush()
	r.Expect("plans|next year|0", `SELECT name, topic, raw_json LIKE '%hidden___%' FROM channels WHERE id = ?`, plans.ID)
	const marked = `SELECT count(*) FROM sync_state WHERE scope = 'channel:' || ? || ':unavailable'`
	r.Expect("1", marked, plans.ID)

	plans.SetReadable(true)
	r.await("0", marked, plans.ID)
	r.finish()
}

func TestTailKeepsTombstonesAcrossARestart(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	doomed, member := r.guild.Text("doomed"), r.guild.AddMember("passer")
	thread := doomed.Thread("under it")
	r.start()
	doomed.Delete()
	member.Leave()
	r.flush()
	const tombstones = `SELECT deleted_at FROM channels WHERE id = ?1 UNION ALL SELECT deleted_at FROM members WHERE user_id = ?2`
	before := r.Value(tombstones, doomed.ID, member.ID)
	r.tail.Stop()
	r.start()
	if r.Expect(before, tombstones, doomed.ID, member.ID); strings.Contains(before, "NULL") {
		t.Errorf("the tombstones are %q", before)
	}
	r.Expect("under it|0|excluded", tailChannel, thread.ID)
}

func TestTailFollowsThreads(t *testing.T) {
	r := tailRunning(t)
	renamed, unlisted := r.general.Thread("old name"), r.general.Thread("unlisted")
	renamed.Rename("new name")
	renamed.SetArchived(true)
	r.flush()
	r.Expect("new name|1", `SELECT name, is_archived FROM channels WHERE id = ?`, renamed.ID)

	r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteActiveThreads, Status: http.StatusBadGateway})
	var listed *discordtest.Channel
	r.Discord.Silently(func() { listed = r.general.Thread("listed") })
	r.Discord.Dispatch("THREAD_LIST_SYNC", fmt.Sprintf(`{"guild_id":%q,"threads":[%s],"members":[]}`, r.guild.ID, listed.JSON()))
	r.flush()
	r.Expect("listed|0|allowed", tailChannel, listed.ID)
	r.Expect("unlisted|0|allowed", tailChannel, unlisted.ID)
}

const tailGuild = `SELECT name || ' ' || coalesce(deletion_reason, 'live') FROM guilds WHERE id = ?`

func TestTailTellsAnOutageFromARemoval(t *testing.T) {
	r := tailRunning(t)
	other := r.Discord.AddGuild("Other")
	lobby := other.Text("lobby")
	other.Rename("Renamed")
	r.await("Renamed live", tailGuild, other.ID)

	other.BeginOutage()
	lobby.Post("during the outage")
	r.flush()
	r.Expect("Renamed live", tailGuild, other.ID)
	other.Restore()
	r.AwaitTruth()

	other.RemoveBot()
	r.await("Renamed guild-delete-event", tailGuild, other.ID)
	other.Restore()
	r.await("Renamed live", tailGuild, other.ID)
	r.finish()
}

func TestTailFollowsRoles(t *testing.T) {
	r := tailRunning(t)
	r.Discord.Inject(discordtest.Fault{Route: discordtest.RouteGuild, Status: http.StatusBadGateway})
	const permissions = `SELECT value ->> 'permissions' FROM guilds, json_each(raw_json, '$.roles') WHERE value ->> 'id' = ?`
	role := r.guild.AddRole("helpers", discordtest.View)
	r.await(discordtest.View.String(), permissions, role.ID)
	role.SetPermissions(discordtest.Read)
	r.await(discordtest.Read.String(), permissions, role.ID)
	role.Delete()
	r.flush()
	r.Expect("", permissions, role.ID)
	r.Expect(discordtest.Read.String(), permissions, r.guild.ID)
}

const tailMember = `SELECT display_name || ' ' || coalesce(deletion_reason, 'live') FROM members WHERE user_id = ?`

func TestTailFollowsMembers(t *testing.T) {
	r := tailRunning(t)
	m := r.guild.AddMember("ada")
	m.SetNick("Countess")
	r.await("Countess live", tailMember, m.ID)
	// An update may leave the nickname out, which does not clear it.
	r.Discord.Dispatch("GUILD_MEMBER_UPDATE", fmt.Sprintf(`{"guild_id":%q,"roles":[],"user":{"id":%q,"username":"lovelace"}}`, r.guild.ID, m.ID))
	r.flush()
	r.Expect("lovelace|Countess", `SELECT username, nick FROM members WHERE user_id = ?`, m.ID)
	m.Leave()
	r.await("Countess member-remove-event", tailMember, m.ID)
	m.Rejoin()
	r.await("1", `SELECT deleted_at IS NULL FROM members WHERE user_id = ?`, m.ID)
}

func TestTailReplaysFailedMetadataEvents(t *testing.T) {
	r := tailWorld(t, discordtest.Options{})
	deleted, vanished := r.guild.Text("deleted"), r.guild.Text("vanished")
	left, rejoined, gone := r.guild.AddMember("left"), r.guild.AddMember("rejoined"), r.guild.AddMember("gone")
	lost, returned := r.Discord.AddGuild("Lost"), r.Discord.AddGuild("Returned")
	r.start()
	deleted.Delete()
	r.flush()
	r.tail.Stop()
	vanished.Delete()
	left.Leave()
	gone.Leave()
	lost.RemoveBot()
	returned.Rename("Back")

	cases := []struct {
		event                string
		guild, channel, user snowflake.ID
		reason               string
	}{
		{"CHANNEL_UPDATE", r.guild.ID, deleted.ID, "", "superseded_by_deletion"},
		{"CHANNEL_UPDATE", r.guild.ID, vanished.ID, "", "provider_unavailable_404"},
		{"GUILD_MEMBER_UPDATE", r.guild.ID, "", gone.ID, "provider_unavailable_404"},
		{"GUILD_MEMBER_REMOVE", r.guild.ID, "", left.ID, "metadata_reconciled"},
		{"GUILD_MEMBER_REMOVE", r.guild.ID, "", rejoined.ID, "metadata_reconciled"},
		{"GUILD_DELETE", lost.ID, "", "", "metadata_reconciled"},
		{"GUILD_DELETE", returned.ID, "", "", "metadata_reconciled"},
	}
	for _, c := range cases {
		r.Exec(`INSERT INTO failure_ledger (operation, source, guild_id, channel_id, related_kind, related_id, error_class, error_message,
			first_seen_at, last_seen_at) VALUES ('tail_metadata', 'discord', ?1, ?2, 'gateway_event', ?3, 'sqlite', 'busy', ?4, ?4)`,
			c.guild, c.channel, c.event+":"+string(c.user), time.Now().UTC().Add(-time.Hour).Format(time.RFC3339Nano))
	}
	r.start()
	for _, c := range cases {
		r.Expect(c.reason, `SELECT resolution_reason FROM failure_ledger WHERE guild_id = ? AND channel_id = ? AND related_id = ?`,
			c.guild, c.channel, c.event+":"+string(c.user))
	}
	r.Expect("vanished|0|allowed", tailChannel, vanished.ID)
	r.Expect("left member-remove-event-replay", tailMember, left.ID)
	r.Expect("rejoined live", tailMember, rejoined.ID)
	r.Expect("gone live", tailMember, gone.ID)
	r.Expect("Lost guild-delete-event-replay", tailGuild, lost.ID)
	r.Expect("Back live", tailGuild, returned.ID)
}
