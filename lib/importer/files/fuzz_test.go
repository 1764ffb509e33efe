package files_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"guildpipe/lib/cmdline"
	"guildpipe/lib/importer"
	"guildpipe/lib/importer/files"
	"guildpipe/lib/message"
	"guildpipe/lib/snowflake"
	"guildpipe/lib/stream"
)

// FuzzFiles gives the same bytes to every parser: as an export or API JSON, and
// as each file of a data package. Whatever they are, the output is a whole run
// of imported records whose messages can be stored.
func FuzzFiles(f *testing.F) {
	f.Add(`{"guild":{"id":"1","name":"g"},"channel":{"id":"2","type":"GuildTextChat","categoryId":"3"},"messages":[
{"id":"4","type":"Reply","timestamp":"2020-01-01T00:00:00+02:00","timestampEdited":null,"isPinned":false,"content":"c",
"author":{"id":"5","name":"n"},"attachments":[{"id":"6","url":"https://a.test/x","fileName":"x"}],"mentions":[{"id":"5"}],
"embeds":[{"title":"t","author":{"name":"a"},"fields":[{"name":"n","value":"v"}]}],"reactions":[{"emoji":{"id":""},"count":1}],
"reference":{"messageId":"7"},"forwardedMessage":{"content":"f","stickers":[{"id":"8"}]}}]}`)
	f.Add("{\"id\":\"4\",\"channel_id\":\"2\",\"content\":\"c\"}\n{\"messages\":[[{\"id\":\"2\",\"type\":1,\"recipients\":[]}]]}\n")
	f.Add(`[{"ID":4,"Timestamp":"2020-01-01 00:00:00","Contents":"c","Attachments":"https://a.test/2/6/x"}]`)
	f.Add("ID,Timestamp,Contents,Attachments\n4,2020-01-01 00:00:00+00:00,\"a\nb\",\n")
	f.Add(`{"id":"2","username":"u","type":"DM","guild":{"id":"1"}}`)

	dir := f.TempDir()
	options := importer.Options{AssumeGuild: "1", Catalog: func(context.Context, snowflake.ID) (snowflake.ID, error) { return "", nil }}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"m/c2/channel.json", "m/c2/messages.json", "m/c3/messages.csv", "m/index.json", "a/user.json"} {
			path := filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		var out strings.Builder
		if err := files.Run(t.Context(), []string{dir, "-"}, strings.NewReader(content), &out, options); err != nil && !errors.Is(err, cmdline.ErrDegraded) {
			t.Fatal(err)
		}
		var last stream.Kind
		for line := range strings.Lines(out.String()) {
			r, err := stream.Decode(strings.TrimSpace(line))
			if err != nil || r.Covers != nil || (r.Raw != "" && r.Import == "") {
				t.Fatalf("%s: %v", line, err)
			}
			for _, raw := range r.Messages() {
				if m, err := message.ParseValue(raw); err != nil || m.ChannelID != r.ChannelID || r.GuildID == "" {
					t.Fatalf("%s: %v", line, err)
				}
			}
			last = r.Kind
		}
		if last != stream.End {
			t.Fatal("the run has no end")
		}
	})
}
