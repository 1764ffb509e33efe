package message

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
