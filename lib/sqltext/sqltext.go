// Package sqltext reads an SQL statement as text, by SQLite's rules.
package sqltext

import (
	"regexp"
	"strconv"
)

// Parameters returns how many values a statement takes. The driver drops any more.
func Parameters(statement string) (count int) {
	const (
		comment   = `--[^\n]*|(?s:/\*.*?(?:\*/|$))`
		quotation = `'[^']*'|"[^"]*"|\[[^\]]*\]|` + "`[^`]*`"
		word      = `[:@]?[\w$[:^ascii:]]+`
	)
	named := map[string]bool{}
	for _, token := range regexp.MustCompile(comment+"|"+quotation+"|"+word+`|\?\d*`).FindAllString(statement, -1) {
		switch token[0] {
		case '?':
			if n, err := strconv.Atoi(token[1:]); err == nil {
				count = max(count, n)
			} else {
				count++
			}
		case ':', '@', '$':
			if !named[token] {
				named[token], count = true, count+1
			}
		}
	}
	return count
}
