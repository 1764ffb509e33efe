package message

// Origin says how a stored row came to be known. The values are stored.
type Origin int64

// The origins. Only Collected proves anything about Discord.
const (
	Collected    Origin = 0 // from Discord's API, by this archive's bot
	Imported     Origin = 1 // from a cache, an export or bare data
	MergedPublic Origin = 2 // from a public-only publication
	MergedFull   Origin = 3 // from a full publication
)

// Merged reports whether a publication supplied the row.
func (o Origin) Merged() bool { return o == MergedPublic || o == MergedFull }
