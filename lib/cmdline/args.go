package cmdline

import (
	"slices"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"
)

// Words is the ArgsUsage of a command in which -word, after an argument, is an
// argument too. Only one-letter flags take a single dash there.
const Words = "WORD..."

// level is a command on the path to the one that runs, with the flags given to it.
type level struct {
	name     string
	flags    []cli.Flag
	commands []*cli.Command
	words    bool // its arguments are Words
	given    []string
}

// gatherFlags rewrites a command line so that flags work wherever they stand:
// urfave/cli would take those after the first argument for more arguments.
// Each flag moves to the command that runs, unless that inherits it, so one that
// only a parent reads is refused. After "--" nothing is a flag.
func gatherFlags(app *cli.App, args []string) ([]string, error) {
	known := slices.Clone(app.Flags)
	eachCommand(app.Commands, func(command *cli.Command) { known = append(known, command.Flags...) })
	path := []*level{{name: args[0], flags: append(slices.Clip(app.Flags), cli.VersionFlag), commands: app.Commands}}
	var flags [][]string
	var operands []string
	for i := 1; i < len(args); i++ {
		arg, last := args[i], path[len(path)-1]
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		flag := flagNamed(slices.Concat(last.flags, known, []cli.Flag{cli.HelpFlag}), name)
		switch {
		case arg == "--":
			operands, i = append(operands, args[i+1:]...), len(args)
		case last.takesForFlag(arg, flag, len(operands) > 0):
			given := []string{name, arg}
			if valued, ok := flag.(cli.DocGenerationFlag); ok && valued.TakesValue() && !hasValue {
				if i++; i == len(args) {
					return nil, Usagef("%s needs a value", arg)
				}
				given, value = append(given, args[i]), args[i]
			}
			// An unset variable in --db "$FILE" must not choose the default.
			if file, ok := flag.(*cli.StringFlag); ok && file.TakesFile && value == "" {
				return nil, Usagef("--%s needs a file", name)
			}
			flags = append(flags, given)
		default:
			n := slices.IndexFunc(last.commands, func(command *cli.Command) bool { return command.HasName(arg) })
			if n >= 0 && len(operands) == 0 {
				sub := last.commands[n]
				path = append(path, &level{name: arg, flags: sub.Flags, commands: sub.Subcommands, words: sub.ArgsUsage == Words})
			} else {
				operands = append(operands, arg)
			}
		}
	}
	return joinLine(path, flags, operands), nil
}

// takesForFlag reports whether arg is a flag, known or not. named is the one that it names, if any.
func (l *level) takesForFlag(arg string, named cli.Flag, afterArgument bool) bool {
	switch {
	case len(arg) < 2 || arg[0] != '-':
		return false
	case arg[1] == '-' || !afterArgument:
		return true
	case l.words:
		return named != nil && (len(arg) == 2 || arg[2] == '=')
	}
	return unicode.IsLetter(rune(arg[1])) // -5 is a value.
}

// inherited reports whether every subcommand reads a parent's flag.
func inherited(flag string) bool {
	return flag == "db" || flag == "verbose" || flag == "version"
}

// joinLine puts a command line together. Each of flags is a name, then its words.
func joinLine(path []*level, flags [][]string, operands []string) []string {
	last := path[len(path)-1]
	for _, flag := range flags {
		owner := last
		if flagNamed([]cli.Flag{cli.HelpFlag}, flag[0]) != nil {
			operands = nil // They would be taken for a help topic.
		}
		for _, l := range path {
			if flagNamed(l.flags, flag[0]) != nil && inherited(flag[0]) {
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
