package tests

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"guildpipe/lib/discordtest"
	"guildpipe/lib/pipetest"
	"guildpipe/lib/snowflake"
)

// modelWorld is a guild with a random history, and what ought to become of it.
// Every text in it is a word of its own, which modelWord finds in any output.
type modelWorld struct {
	*pipetest.Env
	rng *rand.Rand
	// deep allows changes that only `--recheck all` can find without a tail.
	deep bool

	guild    *discordtest.Guild
	authors  []*discordtest.Member
	channels []*modelChannel
	messages []*modelMessage
	words    map[string]modelOwner
	policy   map[[2]string]bool // a rule and its value
	history  []string           // for the report of a failure
	// misled says that Discord has called a channel unknown that exists.
	misled bool
}

type modelChannel struct {
	*discordtest.Channel
	firstParent                                  snowflake.ID
	moved, everPublic, everAllowed, everArchived bool
}

type modelMessage struct {
	*discordtest.Message
	channel        *modelChannel
	author         snowflake.ID
	text, fileText string
	pinned, old    bool
}

// modelOwner is the channel whose name a word is, or the message that held it.
type modelOwner struct {
	channel *modelChannel
	message *modelMessage
}

func modelPick[T any](w *modelWorld, from []T, fits func(T) bool) (choice T, found bool) {
	from = slices.DeleteFunc(slices.Clone(from), func(v T) bool { return !fits(v) })
	if len(from) == 0 {
		return choice, false
	}
	return from[w.rng.IntN(len(from))], true
}

func modelOneOf[T any](w *modelWorld, from ...T) T { return from[w.rng.IntN(len(from))] }

func (w *modelWorld) oneIn(n int) bool { return w.rng.IntN(n) == 0 }

func (w *modelWorld) notef(format string, args ...any) {
	w.history = append(w.history, time.Now().UTC().Format("05.000 ")+fmt.Sprintf(format, args...))
}

func (w *modelWorld) word(owner modelOwner) string {
	word := fmt.Sprintf("zq%dqz", len(w.words))
	w.words[word] = owner
	return word
}

func (w *modelWorld) populate() {
	w.guild = w.Discord.AddGuild("Model")
	w.guild.BotRole.SetPermissions(discordtest.Read | discordtest.ManageThreads)
	for _, name := range []string{"ada", "brook", "cyd"} {
		w.authors = append(w.authors, w.guild.AddMember(name))
	}
	for _, kind := range []discordtest.ChannelType{discordtest.Category, discordtest.Category, discordtest.Text, discordtest.Text, discordtest.Forum} {
		w.addChannel(kind)
	}
	for range 3 {
		w.addThread()
	}
	for i := range 30 + w.rng.IntN(20) {
		var at time.Time
		if i < 25 { // No recheck reads these again, so a hole in their coverage shows.
			at = time.Now().AddDate(0, 0, -2-w.rng.IntN(900))
		}
		w.post(at)
	}
}

func (c *modelChannel) live() bool { return !c.Truth().Deleted }
func (c *modelChannel) isThread() bool {
	return c.Type >= discordtest.AnnouncementThread && c.Type <= discordtest.PrivateThread
}
func (c *modelChannel) isCategory() bool { return c.live() && c.Type == discordtest.Category }
func (c *modelChannel) isPlain() bool {
	return c.live() && !c.isThread() && c.Type != discordtest.Category
}
func (c *modelChannel) takesPosts() bool {
	return c.live() && c.Type != discordtest.Category && c.Type != discordtest.Forum
}

func (m *modelMessage) live() bool {
	now, _ := m.Channel.Holds(m.ID)
	return now && m.channel.live()
}

func (w *modelWorld) category() *discordtest.Channel {
	if c, found := modelPick(w, w.channels, (*modelChannel).isCategory); found && !w.oneIn(4) {
		return c.Channel
	}
	return nil
}

func (w *modelWorld) addChannel(kind discordtest.ChannelType) {
	c := new(modelChannel)
	spec := discordtest.ChannelSpec{Type: kind, Name: w.word(modelOwner{channel: c}), Private: w.oneIn(4)}
	if kind != discordtest.Category {
		spec.Parent = w.category()
	}
	c.Channel, c.everPublic = w.guild.AddChannel(spec), !spec.Private
	c.firstParent = c.Truth().ParentID
	w.channels = append(w.channels, c)
	w.notef("channel %s: %+v", c.ID, c.Truth())
}

func (w *modelWorld) addThread() {
	parent, found := modelPick(w, w.channels, func(c *modelChannel) bool { return c.isPlain() && c.Type != discordtest.Voice })
	if !found {
		return
	}
	c := &modelChannel{firstParent: parent.ID, everArchived: w.oneIn(3)}
	c.Channel = parent.AddThread(discordtest.ThreadSpec{
		Name: w.word(modelOwner{channel: c}), Private: parent.Type == discordtest.Text && w.oneIn(3), Archived: c.everArchived})
	w.channels = append(w.channels, c)
	w.notef("thread %s: %+v", c.ID, c.Truth())
}

func (w *modelWorld) post(at time.Time) {
	c, found := modelPick(w, w.channels, (*modelChannel).takesPosts)
	if !found {
		return
	}
	author := modelOneOf(w, w.authors...)
	m := &modelMessage{channel: c, author: author.ID, old: !at.IsZero()}
	m.text = w.word(modelOwner{c, m})
	spec := discordtest.MessageSpec{Content: m.text, Author: author, At: at}
	switch quoted, found := modelPick(w, w.messages, (*modelMessage).live); {
	case w.oneIn(6):
		m.fileText = w.word(modelOwner{c, m})
		spec.Files = []discordtest.File{discordtest.TextFile("notes.txt", m.fileText)}
	case !found || m.old:
	case quoted.channel == c:
		spec.ReplyTo = quoted.Message
	case w.oneIn(4):
		spec.Forward = quoted.Message
	}
	m.Message = c.Send(spec)
	w.messages = append(w.messages, m)
	w.notef("post %s %s in %s", m.ID, m.text, c.ID)
}

// change makes one random change, of which the Gateway may say nothing.
func (w *modelWorld) change() {
	change := modelOneOf(w, w.changeMessage, w.changeMessage, w.changeMessage, w.changeChannel, w.changeChannel, w.changeGuild,
		func() { w.post(time.Time{}) }, func() { w.post(time.Time{}) }, func() { w.post(time.Time{}) })
	if w.oneIn(8) {
		w.notef("silently:")
		w.Discord.Silently(change)
	} else {
		change()
	}
	w.remember()
}

func (w *modelWorld) changeMessage() {
	changeable := func(m *modelMessage) bool { return m.live() && (w.deep || !m.old) }
	m, found := modelPick(w, w.messages, changeable)
	if !found {
		return
	}
	switch w.rng.IntN(7) {
	case 0, 1, 2:
		m.text = w.word(modelOwner{m.channel, m})
		m.Edit(m.text)
		w.notef("edit %s to %s", m.ID, m.text)
	case 3:
		m.pinned = !m.pinned
		modelOneOf(w, m.Update, m.UpdatePartially)(fmt.Sprintf(`{"pinned":%t}`, m.pinned))
		w.notef("pin %s: %t", m.ID, m.pinned)
	case 4:
		other, _ := modelPick(w, w.messages, func(o *modelMessage) bool { return o.channel == m.channel && changeable(o) })
		m.Channel.BulkDelete(slices.Compact([]*discordtest.Message{m.Message, other.Message})...)
		w.notef("bulk delete %s, %s", m.ID, other.ID)
	default:
		m.Delete()
		w.notef("delete %s", m.ID)
	}
}

func (w *modelWorld) changeChannel() {
	c, found := modelPick(w, w.channels, (*modelChannel).live)
	if !found {
		return
	}
	switch n := w.rng.IntN(12); {
	case n == 0 && (w.deep || !c.everArchived): // A plain run does not list long-archived threads again.
		c.Delete()
	case c.isThread():
		c.everArchived = true
		c.SetArchived(!c.Truth().Archived)
	case n < 5 || !c.isPlain():
		public := w.oneIn(2)
		c.everPublic = c.everPublic || public
		c.SetPublic(public)
	case n < 8:
		c.Move(w.category())
	case n < 10:
		c.SetReadable(!c.Truth().Readable)
	case n < 11:
		c.DenyHistory()
	default:
		c.SetNSFW(w.oneIn(2))
	}
	w.notef("change %s: %+v", c.ID, c.Truth())
}

func (w *modelWorld) changeGuild() {
	switch w.rng.IntN(8) {
	case 0:
		open := w.rng.IntN(3) > 0
		w.guild.Everyone.SetPermissions(map[bool]discordtest.Permission{true: discordtest.Read}[open])
		w.notef("@everyone may read: %t", open)
	case 1:
		w.notef("the guild is away for one change")
		modelOneOf(w, w.guild.BeginOutage, w.guild.RemoveBot)()
		w.changeMessage()
		w.guild.Restore()
	case 2, 3:
		w.addChannel(modelOneOf(w, discordtest.Text, discordtest.Announcement, discordtest.Voice, discordtest.Category))
	case 4:
		modelOneOf(w, w.authors...).SetNick(fmt.Sprint("nick", w.rng.IntN(9)))
	default:
		w.addThread()
	}
}

// misbehave has a few of the next requests fail.
func (w *modelWorld) misbehave() {
	fault := modelOneOf(w,
		discordtest.Fault{Status: http.StatusInternalServerError}, discordtest.Fault{Status: http.StatusBadGateway, Body: discordtest.HTMLPage},
		discordtest.Fault{Status: http.StatusNotFound, Body: "not found"}, discordtest.Fault{Body: "{"},
		discordtest.Fault{Cut: true}, discordtest.Fault{RetryAfter: time.Millisecond})
	fault.Route = modelOneOf(w, "", discordtest.RouteMessages, discordtest.RouteMessages, discordtest.RouteMessage, discordtest.RouteChannel,
		discordtest.RouteChannels, discordtest.RouteActiveThreads, discordtest.RoutePublicThreads, discordtest.RouteCDN)
	fault.Skip, fault.Count = w.rng.IntN(6), 1+w.rng.IntN(12)
	if fault.Route == discordtest.RouteCDN || fault.Route == "" {
		fault.Body = "" // The CDN's word on a file's bytes is final.
		fault.Status = http.StatusServiceUnavailable
	}
	if w.oneIn(8) {
		fault = discordtest.Fault{Route: discordtest.RouteMessages, Count: 1, Status: http.StatusNotFound, Code: discordtest.CodeUnknownChannel}
		w.misled = true
	}
	w.Discord.Inject(fault)
	w.notef("fault %+v", fault)
}

func (w *modelWorld) editPolicy() {
	c := modelOneOf(w, w.channels...)
	entry := modelOneOf(w, [2]string{"exclude", string(c.ID)}, [2]string{"exclude", string(c.ID)}, [2]string{"exclude", "thread_private"},
		[2]string{"include-category", string(w.channels[0].ID)}, [2]string{"withhold", string(c.ID)},
		[2]string{"withhold", string(modelOneOf(w, w.authors...).ID)})
	known := false
	for other := range w.policy {
		known = known || other[1] == entry[1]
	}
	if known {
		entry[0] = "remove"
		for _, rule := range []string{"exclude", "include-category", "withhold"} {
			delete(w.policy, [2]string{rule, entry[1]})
		}
	} else {
		w.policy[entry] = true
	}
	w.notef("policy %v", entry)
	w.Run("admit", "policy", entry[0], entry[1]).OK()
	w.remember()
}

// under reports whether a rule names the channel or one of its ancestors.
func (w *modelWorld) under(rule string, c *discordtest.Channel) bool {
	return c != nil && (w.policy[[2]string{rule, string(c.ID)}] || w.under(rule, w.Discord.Channel(c.Truth().ParentID)))
}

func (w *modelWorld) allowed(c *modelChannel) bool {
	inclusions := w.policy[[2]string{"include-category", string(w.channels[0].ID)}]
	return !w.under("exclude", c.Channel) && (!inclusions || w.under("include-category", c.Channel)) &&
		(c.Type != discordtest.PrivateThread || !w.policy[[2]string{"exclude", "thread_private"}])
}

// remember notes what each channel has been. News of a channel, of its parent,
// of roles and of the policy comes apart, so a run may act on any mix of past
// and present; it may never act on what has not been.
func (w *modelWorld) remember() {
	byID := map[snowflake.ID]*modelChannel{}
	for _, c := range w.channels {
		byID[c.ID] = c
		parentID := c.Truth().ParentID
		c.moved = c.moved || parentID != c.firstParent
		placeInDoubt := c.moved
		if parent := byID[parentID]; c.isThread() {
			c.everPublic, placeInDoubt = parent.everPublic && c.Type != discordtest.PrivateThread, parent.moved
		}
		c.everAllowed = c.everAllowed || w.allowed(c) || placeInDoubt && !w.policy[[2]string{"exclude", string(c.ID)}]
	}
}
