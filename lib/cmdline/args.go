package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// level is a command on the path to the one that runs, with the flags given to it.
type level struct {
	name     string
	flags    []cli.Flag
	commands []*cli.Command
	given    []string
}

// gatherFlags rewrites a command line so that flags work wherever they stand:
// urfave/cli would take those after the first argument for more arguments.
// Each flag moves to the deepest command that has it. After "--", and for a
// single-dash word such as -spam after an argument, nothing is a flag.
func gatherFlags(app *cli.App, args []string) ([]string, error) {
	known := slices.Clone(app.Flags)
	eachCommand(app.Commands, func(command *cli.Command) { known = append(known, command.Flags...) })
	path := []*level{{name: args[0], flags: append(slices.Clip(app.Flags), cli.VersionFlag), commands: app.Commands}}
	var flags [][]string
	var operands []string
	for i := 1; i < len(args); i++ {
		arg, last := args[i], path[len(path)-1]
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		flag := flagNamed(slices.Concat(last.flags, known, []cli.Flag{cli.HelpFlag}), name)
		switch {
		case arg == "--":
			operands, i = append(operands, args[i+1:]...), len(args)
		case strings.HasPrefix(arg, "--") || len(arg) > 1 && arg[0] == '-' && (len(operands) == 0 || len(name) == 1 && flag != nil):
			if valued, ok := flag.(cli.DocGenerationFlag); ok && valued.TakesValue() && !hasValue {
				if i++; i == len(args) {
					return nil, Usagef("%s needs a value", arg)
				}
				flags = append(flags, []string{name, arg, args[i]})
			} else {
				flags = append(flags, []string{name, arg})
			}
		default:
			n := slices.IndexFunc(last.commands, func(command *cli.Command) bool { return command.HasName(arg) })
			if n >= 0 && len(operands) == 0 {
				path = append(path, &level{name: arg, flags: last.commands[n].Flags, commands: last.commands[n].Subcommands})
			} else {
				operands = append(operands, arg)
			}
		}
	}
	return joinLine(path, flags, operands), nil
}

// joinLine puts a command line together. Each of flags is a name, then its words.
func joinLine(path []*level, flags [][]string, operands []string) []string {
	for _, flag := range flags {
		owner := path[len(path)-1]
		if flagNamed([]cli.Flag{cli.HelpFlag}, flag[0]) != nil {
			operands = nil // They would be taken for a help topic.
		}
		for _, l := range path {
			if flagNamed(l.flags, flag[0]) != nil {
				owner = l
			}
		}
		owner.given = append(owner.given, flag[1:]...)
	}
	var line []string
	for _, l := range path {
		line = append(append(line, l.name), l.given...)
	}
	if len(operands) > 0 {
		line = append(append(line, "--"), operands...)
	}
	return line
}

func flagNamed(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}
