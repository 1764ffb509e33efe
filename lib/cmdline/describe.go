package cmdline

import (
	"io"
	"strings"

	"github.com/urfave/cli/v2"
)

// completionRequest, as the last argument, asks what may come next.
const completionRequest = "--generate-bash-completion"

// The shell asks the command itself, so these never go out of date. It does so by
// name: the line's first word may be another program, such as scripts/repair.
const (
	bashCompletion = `_guildpipe_NAME() {
  local word=${COMP_WORDS[COMP_CWORD]} asked=(NAME "${COMP_WORDS[@]:1:COMP_CWORD-1}")
  [[ $word == -* ]] && asked+=(-)
  COMPREPLY=($(compgen -W "$("${asked[@]}" --generate-bash-completion 2>/dev/null </dev/null)" -- "$word"))
}
complete -o default -F _guildpipe_NAME NAME
`
	zshCompletion = `#compdef NAME
_guildpipe_NAME() {
  local -a asked offers
  asked=(NAME "${(@)words[2,CURRENT-1]}")
  [[ $words[CURRENT] == -* ]] && asked+=(-)
  offers=(${(f)"$(SHELL=zsh "${asked[@]}" --generate-bash-completion 2>/dev/null </dev/null)"})
  _describe NAME offers || _files
}
compdef _guildpipe_NAME NAME
[[ $funcstack[1] == _NAME ]] && _guildpipe_NAME "$@"
`
)

func completionFlag() cli.Flag {
	return &cli.StringFlag{Name: "completion", Usage: "print the completion script for `SHELL`: bash, zsh or fish"}
}

// manualFlag serves the build: --manual man or --manual markdown.
func manualFlag() cli.Flag { return &cli.StringFlag{Name: "manual", Hidden: true} }

// describeOr returns an action that prints what --completion or --manual asks
// for, and otherwise runs action.
func describeOr(app *cli.App, action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) (err error) {
		var text string
		switch asked := c.String("completion") + c.String("manual"); asked {
		case "":
			return action(c)
		case "bash":
			text = strings.ReplaceAll(bashCompletion, "NAME", app.Name)
		case "zsh":
			text = strings.ReplaceAll(zshCompletion, "NAME", app.Name)
		case "fish":
			text, err = app.ToFishCompletion()
		case "man":
			text = manPage(app)
		case "markdown":
			text = markdownManual(app)
		default:
			return Usagef("there is no completion for %q; choose bash, zsh or fish", asked)
		}
		if err == nil {
			_, err = io.WriteString(c.App.Writer, text)
		}
		return err
	}
}
