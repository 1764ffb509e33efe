package embed

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/cmdline"
)

// KeyVariable names the environment variable that holds the endpoint's key. It
// is ours alone, so that a key meant for one service is never sent to another.
const KeyVariable = "GUILDPIPE_EMBED_KEY"

// Flags returns the flags that name an endpoint and a model.
func Flags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{
			Name: "url", EnvVars: []string{"GUILDPIPE_EMBED_URL"},
			Usage: "send text to the OpenAI-compatible embeddings endpoint at `URL`; its key, if any, is $" + KeyVariable,
		},
		&cli.StringFlag{Name: "model", EnvVars: []string{"GUILDPIPE_EMBED_MODEL"}, Usage: "the embedding model's `NAME`"},
		&cli.StringFlag{
			Name: "provider", EnvVars: []string{"GUILDPIPE_EMBED_PROVIDER"}, Value: "openai_compatible",
			Usage: "the `LABEL` under which the model's vectors are stored",
		},
	}
}

// FromFlags returns the client that Flags describe, or a usage error. There is
// no default endpoint: text goes only where the user says.
func FromFlags(c *cli.Context) (*Client, error) {
	model := vectors.Model{Provider: strings.TrimSpace(c.String("provider")), Name: strings.TrimSpace(c.String("model"))}
	address := strings.TrimSpace(c.String("url"))
	if address == "" || model.Name == "" || model.Provider == "" {
		return nil, cmdline.Usagef("name an embeddings endpoint and a model; for a local Ollama, " +
			"--url http://localhost:11434 --model nomic-embed-text")
	}
	client, err := New(address, model, strings.TrimSpace(os.Getenv(KeyVariable)))
	if err != nil {
		return nil, cmdline.Usagef("--url: %w", err)
	}
	return client, nil
}
