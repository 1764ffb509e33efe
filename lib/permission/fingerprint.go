package permission

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// Fingerprint changes whenever m's roles, their permissions or the channel's
// overwrites do. The order in which Discord lists them plays no part.
func (g Guild) Fingerprint(m Member, channelRaw string) string {
	facts := []string{fmt.Sprint(m.ID == g.owner, g.roles[g.id])}
	for _, role := range m.Roles {
		facts = append(facts, fmt.Sprintf("%s=%d", role, g.roles[role]))
	}
	for _, entry := range gjson.Get(channelRaw, "permission_overwrites").Array() {
		facts = append(facts, fmt.Sprintf("%s+%s-%s", idOf(entry, "id"), entry.Get("allow"), entry.Get("deny")))
	}
	slices.Sort(facts)
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, facts) // A hash never fails.
	return strconv.FormatUint(hash.Sum64(), 16)
}
