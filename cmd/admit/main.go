// Admit applies the collection policy to a stream, and shows and edits that policy.
package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"guildpipe/lib/admit"
	"guildpipe/lib/cmdline"
	"guildpipe/lib/gate"
	"guildpipe/lib/stream"
)

func main() {
	cmdline.MainOfStage(&cli.App{
		Name:      "admit",
		Usage:     "keep content that is out of scope from going down the pipe",
		ArgsUsage: "[FILE...]",
		Description: `Passes on metadata, and the content of channels that the archive's policy admits.
Denied content becomes an outcome record that holds ids only.

Examples:
  crawl | admit | project | load
  admit policy exclude CHANNEL_ID voice`,
		Flags:    []cli.Flag{cmdline.DBFlag(), cmdline.VerboseFlag()},
		Commands: []*cli.Command{policyCommand()},
		Action: func(c *cli.Context) error {
			scope := gate.New(cmdline.DBPath(c))
			in := stream.Input{Files: c.Args().Slice(), Stdin: cmdline.Stdin(c), Warnf: cmdline.NewLog(c).Warnf}
			bad, err := admit.Run(c.Context, scope, in, c.App.Writer)
			return cmdline.Finish(bad > 0, errors.Join(err, scope.Close()))
		},
	})
}
