package find

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"modernc.org/sqlite"

	"guildpipe/lib/archive/db"
)

// Pragmas that only report. The first kind takes the name of what to report on;
// the second would be a setting if it were given a value.
const (
	describingPragmas = `table_info table_xinfo table_list index_info index_xinfo index_list foreign_key_list
		foreign_key_check integrity_check quick_check`
	reportingPragmas = `application_id auto_vacuum collation_list compile_options data_version database_list encoding
		freelist_count function_list journal_mode module_list page_count page_size pragma_list schema_version user_version`
)

// ErrNotReadOnly reports a statement that does more than read the archive.
var ErrNotReadOnly = errors.New("only statements that read are allowed: SELECT, WITH, VALUES, EXPLAIN and pragmas that report")

// reads reports whether an action leaves every file and setting as it is. A
// read-only connection alone would still let ATTACH and VACUUM INTO make files.
func reads(action sqlite.AuthorizerActionCode, name, argument string) bool {
	switch action { //nolint:exhaustive // All else is refused.
	case sqlite.AuthSelect, sqlite.AuthRead, sqlite.AuthRecursive, sqlite.AuthFunction:
		return true
	case sqlite.AuthPragma:
		name = strings.ToLower(name)
		return slices.Contains(strings.Fields(describingPragmas), name) ||
			argument == "" && slices.Contains(strings.Fields(reportingPragmas), name)
	default:
		return false
	}
}

// Statement runs one SQL statement that a person wrote, if it only reads, and
// hands its rows to fn. The connection is good for nothing else afterwards.
func Statement(ctx context.Context, d *db.DB, statement string, values []string, fn func(*sql.Rows) error) error {
	statement, err := single(statement)
	if err != nil {
		return err
	}
	refused := false
	err = d.Conn().Raw(func(conn any) error {
		registerer, ok := conn.(sqlite.AuthorizerRegisterer)
		if !ok {
			return errors.New("the SQLite driver has no authorizer")
		}
		return registerer.RegisterAuthorizer(func(action sqlite.AuthorizerActionCode, name, argument, _, _ string) sqlite.AuthorizerReturnCode {
			if reads(action, name, argument) {
				return sqlite.AuthorizerOK
			}
			refused = true
			return sqlite.AuthorizerDeny
		})
	})
	if err == nil {
		err = run(ctx, d, statement, values, fn)
	}
	if err != nil && refused {
		return ErrNotReadOnly
	}
	return err
}

func run(ctx context.Context, d *db.DB, statement string, values []string, fn func(*sql.Rows) error) error {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	rows, err := d.Conn().QueryContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := fn(rows); err != nil {
		return err
	}
	return rows.Err()
}

// single returns the one statement in text. The driver would run several, and
// show the rows of only one. This is for clarity: safety rests on the authorizer.
func single(text string) (string, error) {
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
