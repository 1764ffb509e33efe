package cmdline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/snowflake"
)

// DBFlag returns the flag that names the archive.
func DBFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "db", Usage: "the archive `FILE`", EnvVars: []string{"GUILDPIPE_DB"}, TakesFile: true,
		DefaultText: "$XDG_DATA_HOME/guildpipe/archive.db",
	}
}

// DBPath returns the path of the archive.
func DBPath(c *cli.Context) string {
	if path := c.String("db"); path != "" {
		return path
	}
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = filepath.Join(os.Getenv("HOME"), ".local", "share")
	}
	return filepath.Join(data, "guildpipe", "archive.db")
}

// Switch returns a flag that is off unless it is given.
func Switch(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// VerboseFlag returns the flag that makes a command report as it does on a terminal.
func VerboseFlag() cli.Flag {
	return Switch("verbose", "report on stderr even if it is not a terminal")
}

// IDs returns the ids given to a string slice flag, each once.
func IDs(c *cli.Context, name string) ([]snowflake.ID, error) {
	var ids []snowflake.ID
	for _, value := range c.StringSlice(name) {
		id, err := snowflake.Parse(strings.TrimSpace(value))
		if err != nil {
			return nil, Usagef("--%s: %w", name, err)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// NoArguments is a usage error if the command was given any.
func NoArguments(c *cli.Context) error {
	if c.NArg() > 0 {
		return Usagef("unexpected argument %q", c.Args().First())
	}
	return nil
}
