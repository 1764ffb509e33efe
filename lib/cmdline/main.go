// Package cmdline is the runner that all commands share. It owns signals, the
// printing of errors and exit codes.
package cmdline

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
)

// Version is what --version prints. A release sets it with the linker's -X.
var Version = "0.1.0"

// Main runs app and exits. The first SIGINT or SIGTERM cancels the action's
// context; a second kills the process.
func Main(app *cli.App) {
	tuneProcess()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(int(Run(ctx, app, os.Args)))
}

// MainOfStage is Main for a command that runs beside others in a pipeline.
func MainOfStage(app *cli.App) {
	relaxTimers()
	Main(app)
}

// Run runs app with args, prints its error if any, and returns the exit code.
func Run(ctx context.Context, app *cli.App, args []string) Code {
	prepare(app)
	chosen := app.Name
	eachCommand(app.Commands, func(command *cli.Command) { noteChoice(command, &chosen) })
	err := dispatch(ctx, app, args)
	if ctx.Err() != nil {
		return Interrupted
	}
	code := codeOf(err)
	log := &Log{name: app.Name, out: app.ErrWriter}
	switch {
	case code == Usage:
		log.Warnf("%v (see %s --help)", err, chosen)
	case err != nil && err != ErrDegraded: //nolint:errorlint // Only the bare value has nothing to add.
		log.Warnf("%v", err)
	}
	return code
}

// dispatch answers a shell's request for completions, or else runs the command.
func dispatch(ctx context.Context, app *cli.App, args []string) (err error) {
	if args[len(args)-1] != completionRequest {
		if args, err = gatherFlags(app, args); err != nil {
			return err
		}
	} else if slices.Contains(args, "--") {
		return nil // Only files can follow, and urfave/cli would run the action.
	}
	return app.RunContext(ctx, args)
}

// prepare stops urfave/cli from printing usage errors on stdout and from
// exiting by itself, and adds what every command has.
func prepare(app *cli.App) {
	if app.ErrWriter == nil {
		app.ErrWriter = os.Stderr
	}
	app.Version = Version
	app.HelpName = app.Name
	app.HideHelpCommand = true
	app.EnableBashCompletion = true
	app.ExitErrHandler = func(*cli.Context, error) {}
	app.OnUsageError = usageError
	app.Description += "\n\n" + exitCodes
	app.Flags = append(app.Flags, completionFlag(), manualFlag())
	app.Action = describeOr(app, orUsage(app.Action))
	cli.HelpPrinter = printHelp
	cli.VersionFlag = Switch("version", "print the version")
	cli.VersionPrinter = func(c *cli.Context) { _, _ = fmt.Fprintf(c.App.Writer, "%s (guildpipe) %s\n", c.App.Name, Version) }
	eachCommand(app.Commands, func(command *cli.Command) {
		command.HideHelpCommand = true
		command.Action = orUsage(command.Action)
	})
}

// noteChoice makes a subcommand leave its full name in chosen when it runs or
// its flags are wrong, so that a mistake points to the help that explains it.
func noteChoice(command *cli.Command, chosen *string) {
	action := command.Action
	command.Action = func(c *cli.Context) error {
		*chosen = command.HelpName
		return action(c)
	}
	command.OnUsageError = func(c *cli.Context, err error, sub bool) error {
		*chosen = command.HelpName
		return usageError(c, err, sub)
	}
}

func eachCommand(commands []*cli.Command, fn func(*cli.Command)) {
	for _, command := range commands {
		fn(command)
		eachCommand(command.Subcommands, fn)
	}
}

func usageError(_ *cli.Context, err error, _ bool) error { return WithCode(err, Usage) }

// orUsage supplies the action of a command that only groups others.
func orUsage(action cli.ActionFunc) cli.ActionFunc {
	if action != nil {
		return action
	}
	return func(c *cli.Context) error {
		var names []string
		for _, command := range c.Command.VisibleCommands() {
			names = append(names, command.Name)
		}
		if c.NArg() > 0 {
			return Usagef("%q is not a subcommand; choose from %s", c.Args().First(), strings.Join(names, ", "))
		}
		return Usagef("name a subcommand: %s", strings.Join(names, ", "))
	}
}

// tuneProcess suits the runtime to a filter: much short-lived garbage and a
// small live heap, which by default would be collected hundreds of times a second.
func tuneProcess() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(600)
		debug.SetMemoryLimit(64 << 20)
	}
	widenPipe(os.Stdin)
	widenPipe(os.Stdout)
}
