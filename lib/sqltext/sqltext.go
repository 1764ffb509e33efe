// Package sqltext reads an SQL statement as text, by SQLite's rules.
package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Parameters returns how many values a statement takes. The driver drops any more.
func Parameters(statement string) (count int) {
	var bare strings.Builder
	for rest := statement; rest != ""; {
		n, _ := lexeme(rest)
		if n > 1 {
			bare.WriteByte(' ')
		} else {
			bare.WriteByte(rest[0])
		}
		rest = rest[n:]
	}
	named := map[string]bool{}
	for _, token := range regexp.MustCompile(`[:@]?[\w$[:^ascii:]]+|\?\d*`).FindAllString(bare.String(), -1) {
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

// Single returns the one statement in text. The driver would run several, and
// show the rows of only one.
func Single(text string) (string, error) {
	if strings.Contains(text, "\x00") {
		return "", errors.New("the statement holds a NUL byte; if it is from a file, save that as UTF-8")
	}
	var statements []string
	start, blank := 0, true
	for i := 0; i <= len(text); {
		if i == len(text) || text[i] == ';' {
			if !blank {
				statements = append(statements, text[start:i])
			}
			i, start, blank = i+1, i+1, true
			continue
		}
		n, comment := lexeme(text[i:])
		i, blank = i+n, blank && (comment || text[i] <= ' ')
	}
	switch len(statements) {
	case 0:
		return "", errors.New("there is no SQL statement to run")
	case 1:
		return statements[0], nil
	}
	return "", fmt.Errorf("there are %d statements; run one at a time", len(statements))
}

// lexeme returns the length of the quotation or comment that s starts with, or else 1.
func lexeme(s string) (length int, comment bool) {
	for _, pair := range [][2]string{{"--", "\n"}, {"/*", "*/"}, {"'", "'"}, {`"`, `"`}, {"`", "`"}, {"[", "]"}} {
		if rest, ok := strings.CutPrefix(s, pair[0]); ok {
			_, after, _ := strings.Cut(rest, pair[1])
			return len(s) - len(after), len(pair[0]) == 2
		}
	}
	return 1, false
}
