package channel

import (
	"strconv"
	"strings"
)

// Kind is a value of channels.kind.
type Kind string

// The kinds that have a name or a rule. Any other type n is "type_n".
const (
	Text               Kind = "text"
	Voice              Kind = "voice"
	Category           Kind = "category"
	Announcement       Kind = "announcement"
	AnnouncementThread Kind = "thread_announcement"
	PublicThread       Kind = "thread_public"
	PrivateThread      Kind = "thread_private"
	Stage              Kind = "type_13"
	Directory          Kind = "type_14"
	Forum              Kind = "forum"
	Media              Kind = "type_16"
	DM                 Kind = "dm"
	GroupDM            Kind = "group_dm"
	Unknown            Kind = "unknown"
)

var named = map[int64]Kind{0: Text, 1: DM, 2: Voice, 3: GroupDM, 4: Category, 5: Announcement,
	10: AnnouncementThread, 11: PublicThread, 12: PrivateThread, 15: Forum}

// KindOf returns the kind of one of Discord's channel types.
func KindOf(channelType int64) Kind {
	if kind, ok := named[channelType]; ok {
		return kind
	}
	return Kind("type_" + strconv.FormatInt(channelType, 10))
}

// ParseKind reads a kind that a person typed.
func ParseKind(s string) (Kind, bool) {
	kind := Kind(strings.ToLower(strings.TrimSpace(s))).Canonical()
	if kind == "media" {
		return Media, true
	}
	if digits, ok := strings.CutPrefix(string(kind), "type_"); ok {
		n, err := strconv.ParseUint(digits, 10, 16)
		return KindOf(int64(n)), err == nil
	}
	for _, known := range named {
		if kind == known {
			return kind, true
		}
	}
	return "", false
}

// Canonical returns the spelling that we write: older archives say "stage".
func (k Kind) Canonical() Kind {
	if k == "stage" {
		return Stage
	}
	return k
}

// Known reports whether the kind says what the channel is.
func (k Kind) Known() bool { return k != "" && k != Unknown && k != "desktop" }

// IsThread reports whether the channel's parent is a channel, not a category.
func (k Kind) IsThread() bool {
	return k == PublicThread || k == PrivateThread || k == AnnouncementThread
}

// IsDirect reports whether the channel holds direct messages, and so has no guild.
func (k Kind) IsDirect() bool { return k == DM || k == GroupDM }

// IsVoice reports whether reading the channel also takes the Connect permission.
func (k Kind) IsVoice() bool { return k == Voice || k.Canonical() == Stage }

// HoldsMessages reports whether the channel may have a history. A type that
// Discord adds later is assumed to.
func (k Kind) HoldsMessages() bool {
	return k != Category && k != Forum && k != Media && k != Directory
}

// HoldsThreads reports whether the channel can have threads.
func (k Kind) HoldsThreads() bool { return k == Text || k == Announcement || k == Forum || k == Media }

// Novel reports whether the kind is a type that Discord added after this program was written.
func (k Kind) Novel() bool {
	return strings.HasPrefix(string(k), "type_") && k != Stage && k != Directory && k != Media
}
