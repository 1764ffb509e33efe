package discord

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"guildpipe/lib/cmdline"
)

const (
	tokenVariable = "DISCORD_BOT_TOKEN" //nolint:gosec // The variable's name, not a token.
	maxTokenFile  = 4 << 10
	maxRate       = 10_000
)

// Flags returns the flags of a command that talks to Discord.
func Flags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "token-file", Category: category, TakesFile: true, EnvVars: []string{"GUILDPIPE_TOKEN_FILE"},
			Usage: "read the bot token from `FILE` instead of $" + tokenVariable},
		APIFlag(),
		&cli.Float64Flag{Name: "rate", Category: category, Value: 50, EnvVars: []string{"GUILDPIPE_RATE"},
			Usage: "send at most `N` requests a second; 0 leaves only Discord's own limits"},
		&cli.StringFlag{Name: "timeout", Category: category, Value: "15s", EnvVars: []string{"GUILDPIPE_TIMEOUT"},
			Usage: "give up on an answer that stalls for `DURATION`"},
		&cli.StringFlag{Name: "retry-wait", Category: category, Value: "500ms", EnvVars: []string{"GUILDPIPE_RETRY_WAIT"},
			Usage: "wait `DURATION` before the first of three retries, and twice as long each time after"},
		&cli.StringFlag{Name: "max-wait", Category: category, Value: "2m", EnvVars: []string{"GUILDPIPE_MAX_WAIT"},
			Usage: "leave work for a later run if a rate limit lasts over `DURATION`"},
	}
}

// FromFlags returns the client that Flags describe. Its errors are usage errors.
func FromFlags(c *cli.Context) (*Client, error) {
	config := Config{Rate: c.Float64("rate")}
	if !(config.Rate == 0 || config.Rate >= 0.001 && config.Rate <= maxRate) {
		return nil, cmdline.Usagef("--rate must be 0, or from 0.001 to %d requests a second", maxRate)
	}
	api, err := url.Parse(strings.TrimSpace(c.String("api-url")))
	if err != nil || api.Scheme != "https" && api.Scheme != "http" || api.Host == "" || api.User != nil || api.RawQuery != "" || api.Fragment != "" {
		return nil, cmdline.Usagef("--api-url must be a plain http or https URL, such as https://discord.com/api/v10")
	}
	config.API = api
	for name, d := range map[string]*time.Duration{"timeout": &config.Timeout, "retry-wait": &config.RetryWait, "max-wait": &config.MaxWait} {
		if *d, err = cmdline.ParseDuration(c.String(name)); err != nil {
			return nil, cmdline.Usagef("--%s: %w", name, err)
		}
		if *d <= 0 || *d > 24*time.Hour {
			return nil, cmdline.Usagef("--%s must be above 0 and at most 24h", name)
		}
	}
	if config.Token, err = token(c.String("token-file")); err != nil {
		return nil, cmdline.WithCode(err, cmdline.Usage)
	}
	return New(config), nil
}

// token never repeats what it was given: even the path may be a misplaced token.
func token(path string) (string, error) {
	text, origin := os.Getenv(tokenVariable), tokenVariable
	if path != "" {
		var err error
		if text, err = readTokenFile(path); err != nil {
			if named, ok := errors.AsType[*fs.PathError](err); ok {
				err = named.Err
			}
			return "", fmt.Errorf("cannot read the file that --token-file or GUILDPIPE_TOKEN_FILE names: %w", err)
		}
		origin = "the token file"
	}
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), "Bot "))
	switch {
	case text == "" && path == "":
		return "", errors.New("no bot token; set " + tokenVariable + ", or name a file by --token-file or GUILDPIPE_TOKEN_FILE")
	case text == "":
		return "", errors.New("the token file is empty; put the bot token in it")
	case strings.HasPrefix(text, "Bearer "):
		return "", fmt.Errorf("%s holds an OAuth2 token; only bot tokens work", origin)
	case len(text) >= maxTokenFile/2 || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }):
		return "", fmt.Errorf("%s must hold the bot token alone: one line, with no spaces or quotes", origin)
	}
	return text, nil
}

func readTokenFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxTokenFile), unicode.BOMOverride(transform.Nop)))
	return string(text), err
}

const category = "Network:"

// APIFlag returns the one of Flags that says where Discord is.
func APIFlag() cli.Flag {
	return &cli.StringFlag{Name: "api-url", Category: category, Value: "https://discord.com/api/v10", EnvVars: []string{"GUILDPIPE_API_URL"},
		Usage: "the `URL` of Discord's API"}
}
