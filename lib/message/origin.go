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

// Format names where imported data came from.
type Format string

// The import formats. An imported message that is not API JSON is stored in
// the API's shape, with its format under "source" and the source's own object
// under "original".
const (
	DataPackage  Format = "discord_data_package"
	ChatExporter Format = "discord_chat_exporter"
	Desktop      Format = "discord_desktop" // API JSON in the stream, a receipt in the archive
	SavedAPI     Format = "discord_api_json"
)
