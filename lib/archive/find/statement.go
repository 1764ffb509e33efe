package find

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"modernc.org/sqlite"

	"guildpipe/lib/archive/db"
	"guildpipe/lib/sqltext"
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
	statement, err := sqltext.Single(statement) // For clarity: safety rests on the authorizer.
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
