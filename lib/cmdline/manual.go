package cmdline

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/urfave/cli/v2"
)

// urfave/cli has manuals of its own, but they leave out the descriptions of
// subcommands and read the examples as Markdown, which eats a glob's stars.

// markdownManual returns a command's section of the command reference.
func markdownManual(app *cli.App) string {
	var b strings.Builder
	describeCommand(&b, "##", app.Name, rootOf(app))
	return b.String()
}

// manPage returns a command's manual in roff.
func manPage(app *cli.App) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%% %s 1 \"\" \"guildpipe %s\" \"guildpipe manual\"\n\n", strings.ToUpper(app.Name), Version)
	fmt.Fprintf(&b, "# NAME\n\n%s - %s\n\n# DESCRIPTION\n\n", app.Name, escapeMarkdown(app.Usage))
	describeCommand(&b, "###", app.Name, rootOf(app))
	fmt.Fprintf(&b, "# EXIT STATUS\n\n%s\n", escapeMarkdown(strings.TrimPrefix(exitCodes, "Exit status: ")))
	return string(md2man.Render([]byte(b.String())))
}

func rootOf(app *cli.App) *cli.Command {
	return &cli.Command{
		Usage: app.Usage, UsageText: app.UsageText, ArgsUsage: app.ArgsUsage, Flags: app.Flags, Subcommands: app.Commands,
		Description: strings.TrimSuffix(app.Description, exitCodes),
	}
}

func describeCommand(b *strings.Builder, heading, name string, command *cli.Command) {
	synopsis := cmp.Or(command.UsageText, name+" [FLAG...] "+command.ArgsUsage)
	fmt.Fprintf(b, "%s %s\n\n", heading, name)
	if command.Usage != "" {
		fmt.Fprintf(b, "%s.\n\n", escapeMarkdown(strings.ToUpper(command.Usage[:1])+command.Usage[1:]))
	}
	fmt.Fprintf(b, "```\n%s\n```\n\n", strings.TrimSpace(synopsis))
	describeProse(b, command.Description)
	describeFlags(b, command.VisibleFlags())
	for _, sub := range command.VisibleCommands() {
		describeCommand(b, "###", name+" "+sub.Name, sub)
	}
}

// describeProse writes help text, in which indented lines are examples or tables.
func describeProse(b *strings.Builder, text string) {
	if text = strings.Trim(text, "\n"); text == "" {
		return
	}
	inCode := false
	for line := range strings.SplitSeq(text+"\n", "\n") {
		code, indented := strings.CutPrefix(line, "  ")
		switch {
		case indented && !inCode:
			b.WriteString("\n```\n")
		case !indented && inCode:
			b.WriteString("```\n")
		}
		if inCode = indented; !inCode {
			code = escapeMarkdown(line)
		}
		b.WriteString(code + "\n")
	}
}

func describeFlags(b *strings.Builder, flags []cli.Flag) {
	listed := false
	for _, flag := range flags {
		if flag == cli.HelpFlag || flag == cli.VersionFlag || flag.Names()[0] == "completion" {
			continue
		}
		names, usage, _ := strings.Cut(flag.String(), "\t")
		names, _, repeats := strings.Cut(names, " [")
		if usage = strings.Replace(usage, " (default: false)", "", 1); repeats && !strings.Contains(usage, "repeat") {
			usage += "; may be repeated"
		}
		fmt.Fprintf(b, "- `%s`: %s\n", names, escapeMarkdown(usage))
		listed = true
	}
	if listed {
		b.WriteString("\n")
	}
}

func escapeMarkdown(text string) string {
	return regexp.MustCompile("[\\\\`*<]").ReplaceAllString(text, `\$0`)
}
